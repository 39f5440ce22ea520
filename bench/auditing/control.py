"""The control: doing nothing, but for blanking the users and items that have no pairs left.

A method can pass only where the same attacks catch this. Otherwise it might pass merely because
no attack applies to it.
"""

import numpy as np

from bench.core.arrays import Arrays, Floats, Ints
from bench.core.options import NoOptions
from bench.data.histories import Histories
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Factors, Fitted
from bench.models.model import IterativeModel
from bench.unlearning.method import Method


class Control(Method[NoOptions]):
    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        if isinstance(self.model, IterativeModel):
            return self.model.without_idle(fitted, retained)
        if not (len(request.emptied_users) * (not fitted.history) or len(request.emptied_items)):
            return fitted
        users, items = retained.user_degrees > 0, retained.item_degrees > 0
        if fitted.dot_scores:
            return Factors(
                fitted.vectors()[0] * users[:, None], fitted.vectors()[1] * items[:, None]
            )
        return _Blanked(fitted, users.astype(np.float32), items.astype(np.float32))


class _Blanked(Fitted):
    def __init__(self, state: Fitted, users: Floats, items: Floats) -> None:
        self._state, self._users, self._items, self.history = state, users, items, state.history

    @property
    def shape(self) -> tuple[int, int]:
        return self._state.shape

    def arrays(self) -> Arrays:
        return {}

    def scores(self, users: Ints) -> Floats:
        return self._state.scores(users) * self._users[users, None] * self._items

    def scores_given(self, histories: Histories) -> Floats:
        return self._state.scores_given(histories) * self._items
