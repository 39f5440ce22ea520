"""A recommender that is a few of the user's functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError, Unsupported
from bench.core.options import NoOptions
from bench.data.histories import Histories
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.external.contract import ExternalModel, OnOurLoss
from bench.models.external.forms import Matrices
from bench.models.external.states import OwnVectors, Scored, ScoredByHistory
from bench.models.fitted import Fitted
from bench.models.model import IterativeModel

#: How many items `recommend` is asked for.
LIST_LENGTH = 100


@dataclass(frozen=True)
class Functions:
    """Exactly one of `scores`, `vectors` and `recommend` is given."""

    fit: Callable[..., Any]
    scores: Callable[..., Any] | None
    vectors: Callable[..., Any] | None
    recommend: Callable[..., Any] | None
    unlearn: Mapping[str, Callable[..., Any]]
    copy: Callable[[Any], Any]
    form: Matrices
    #: Whether `scores` is given histories in place of users.
    by_history: bool

    def fitted(self, data: Interactions, seed: int) -> Fitted:
        return self._state(self.fit(self.form.data(data), seed), data, "fit")

    def deleted(self, name: str, own: Any, request: Request, retained: Interactions) -> Fitted:
        given = self.form.data(request.pairs), self.form.data(retained)
        return self._state(self.unlearn[name](own, *given), retained, "unlearn")

    def _state(self, own: Any, data: Interactions, maker: str) -> Fitted:
        if own is None:
            raise InputError(f"{maker} returned None, and must return the model.")
        if self.vectors:
            return OwnVectors(own, data, self.form.vectors(self.vectors(own), data))
        if self.recommend:
            return Scored(own, data, partial(self._places, own, data))
        if self.by_history:
            return ScoredByHistory(own, data, partial(self._scores, own, data), self.form.history)
        return Scored(own, data, partial(self._scores, own, data))

    def _scores(self, own: Any, data: Interactions, asked: Ints | Histories) -> Any:
        assert self.scores is not None
        if isinstance(asked, Histories):
            question = self.form.histories(asked, data.item_ids)
        else:
            question = self.form.users(asked, data.user_ids)
        return self.form.scores(self.scores(own, question), data.item_ids)

    def _places(self, own: Any, data: Interactions, users: Ints) -> Floats:
        """Scores that give the same lists. Users without pairs are not asked about."""
        assert self.recommend is not None
        scores, length = (
            np.zeros((len(users), data.n_items), np.float32),
            min(LIST_LENGTH, data.n_items),
        )
        known = np.flatnonzero(data.user_degrees[users])
        asked = self.form.users(users[known], data.user_ids)
        if len(lists := list(self.recommend(own, asked, length)) if len(known) else []) != len(
            known
        ):
            raise InputError(f"recommend gave {len(lists)} lists for {len(known)} users.")
        for at, items in zip(known, lists, strict=True):
            rows = self.form.listed(items, data.item_ids)[:length]
            scores[at, rows] = length - np.arange(len(rows))
        return scores


class FunctionModel(ExternalModel[NoOptions]):
    """`bench.audit` makes a subclass that sets these."""

    functions: ClassVar[Functions]
    #: The number of users in the log, which a matrix always has.
    n_users: ClassVar[int]
    repeats: ClassVar[bool]
    live = True

    def has_twin(self, train: Interactions) -> bool:
        return self.repeats

    def fit(self, train: Interactions) -> Fitted:
        if train.n_users < self.n_users and type(self.functions.form) is Matrices:
            raise Unsupported(
                "your fit is promised matrices of one shape, and a shard has fewer rows"
            )
        return self.functions.fitted(train, self.small_seed)

    def copied(self, fitted: Fitted) -> Any:
        return self.functions.copy(vars(fitted)["own"])

    def deleted(self, procedure: str, own: Any, request: Request, retained: Interactions) -> Fitted:
        return self.functions.deleted(procedure, own, request, retained)


class EditableFunctionModel(FunctionModel, OnOurLoss[NoOptions]):
    #: Our model of the loss that the user's vectors are trained on.
    loss: ClassVar[IterativeModel[Any]]

    @property
    def ours(self) -> IterativeModel[Any]:
        return self.loss.reseeded(self.seed)

    def fit_epochs(self, data: Interactions, epochs: int) -> Fitted:
        if epochs != self.epochs:
            raise Unsupported("the number of epochs of your fit cannot be set")
        return self.fit(data)
