"""The baseline of next-basket recommendation: what the user has bought most often."""

import numpy as np

from bench.core.arrays import Arrays, Floats, Ints, frozen
from bench.core.options import NoOptions
from bench.data.histories import Histories
from bench.data.interactions import Interactions
from bench.models.basket.by_user import ByUserModel
from bench.models.basket.contents import Contents
from bench.models.fitted import Fitted
from bench.models.given import HistoryState


class Frequencies(HistoryState):
    """`counts` has the number of baskets that hold each item."""

    history = "baskets"

    def __init__(self, counts: Ints, n_users: int) -> None:
        self.counts, self._n_users = frozen(counts, np.int64), n_users

    @property
    def shape(self) -> tuple[int, int]:
        return self._n_users, len(self.counts)

    def arrays(self) -> Arrays:
        return {"counts": self.counts, "n_users": np.array([self._n_users])}

    def scores_given(self, histories: Histories) -> Floats:
        overall, own = self.counts / (self.counts.max() + 1), Contents.of(histories)
        scores = np.tile(overall, (len(histories), 1))
        np.add.at(scores, (own.queries, own.items), 1)
        return scores


class TopFrequency(ByUserModel[NoOptions]):
    """The user's items by their number of baskets; ties, and all others, by that of everyone."""

    name = "top_frequency"
    label = "Top frequency"
    supports_id_draws = True
    statistic = "users"

    def fit(self, train: Interactions) -> Fitted:
        return Frequencies(_counts(train, np.arange(train.n_users)), train.n_users)

    def refreshed(
        self, fitted: Fitted, users: Ints, before: Interactions, after: Interactions
    ) -> Fitted:
        change = _counts(after, users) - _counts(before, users)
        return Frequencies(fitted.arrays()["counts"] + change, after.n_users)

    def restore(self, arrays: Arrays) -> Fitted:
        return Frequencies(arrays["counts"], int(arrays["n_users"][0]))

    def select_rows(self, fitted: Fitted, users: Ints, items: Ints) -> Fitted:
        return Frequencies(fitted.arrays()["counts"][items], len(users))

    def with_rows(self, fitted: Fitted, data: Interactions, users: Ints, items: Ints) -> Fitted:
        counts = np.zeros(data.n_items, np.int64)
        counts[items] = fitted.arrays()["counts"]
        return Frequencies(counts, data.n_users)


def _counts(data: Interactions, users: Ints) -> Ints:
    return np.bincount(Contents.of_users(data, users).items, minlength=data.n_items)
