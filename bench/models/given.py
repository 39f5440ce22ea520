"""States that score a history, and how they are given one."""

from abc import abstractmethod

import numpy as np

from bench.core.arrays import Arrays, Floats, Ints
from bench.core.errors import Unsupported
from bench.data.histories import Histories, Inputs
from bench.models.fitted import Fitted


class HistoryState(Fitted):
    """A state without a row per user. It holds no training data: see `given`."""

    @abstractmethod
    def scores_given(self, histories: Histories) -> Floats:
        """Scores of shape (len(histories), items); higher is better."""

    def scores(self, users: Ints) -> Floats:
        raise Unsupported("the model scores a history and not a user; use bench.given")


def given(state: Fitted, inputs: Inputs) -> Fitted:
    """`state` with each user's history filled in, so that it scores users as any state does.

    A state that reads no history is returned as it is.
    """
    return state if state.history is None else _Given(state, inputs)


class _Given(Fitted):
    quick_means = True

    def __init__(self, state: Fitted, inputs: Inputs) -> None:
        self._state, self._inputs, self.notes = state, inputs, state.notes

    @property
    def shape(self) -> tuple[int, int]:
        return self._state.shape

    def arrays(self) -> Arrays:
        return self._state.arrays()

    def scores(self, users: Ints) -> Floats:
        return self._state.scores_given(self._of_users(users))

    def pair_scores(self, users: Ints, items: Ints) -> Floats:
        return self._state.candidates_given(self._of_users(users), items[:, None])[0][:, 0]

    def mean_scores(self, users: Ints) -> Floats:
        return self._state.candidates_given(self._of_users(users), np.empty((len(users), 0), int))[
            1
        ]

    def centred_scores(self, users: Ints, items: Ints) -> Floats:
        scores, means = self._at_pairs(users, items[:, None])
        centred: Floats = scores[:, 0] - means
        return centred

    def rival_scores(self, users: Ints, items: Ints) -> Floats:
        return self._at_pairs(users, items)[0]

    def space_of(self, user: int) -> tuple[Floats, Floats]:
        return self._state.space_given(self._of_users(np.array([user])))

    def _of_users(self, users: Ints) -> Histories:
        return self._inputs.of_users(users, self._state.history)

    def _at_pairs(self, users: Ints, items: Ints) -> tuple[Floats, Floats]:
        histories = self._inputs.of_pairs(users, items[:, 0], self._state.history)
        return self._state.candidates_given(histories, items)
