"""TIFU-KNN (Hu et al., arXiv 2006.00556), as the Next Basket Reality Check defines it.

A history of t baskets is cut into g = min(m, t) runs, of which the last t mod g are one longer.
Its vector is v = (1/g) Σᵢ r_g^(m−i) × the mean over run i of r_b^(t−j) bⱼ, with i and j from 1.
The scores are α v + (1 − α) × the mean vector of the k nearest other users.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bench.core.arrays import Arrays, Floats, Ints
from bench.core.options import Range, option
from bench.data.histories import Histories
from bench.data.interactions import Interactions
from bench.models.basket.by_user import ByUserModel
from bench.models.basket.contents import Contents
from bench.models.fitted import Fitted
from bench.models.given import HistoryState


@dataclass(frozen=True)
class TifuOptions:
    k: int = option(300, "nearest users", at_least=1, tune=Range(50, 1500, log=True))
    groups: int = option(7, "m: most runs that a history is cut into", at_least=1)
    basket_decay: float = option(0.9, "r_b: a basket's weight over the next", above=0, at_most=1)
    group_decay: float = option(0.7, "r_g: a run's weight over the next", above=0, at_most=1)
    alpha: float = option(0.7, "weight of the user's own vector", at_least=0, at_most=1)


class UserVectors(HistoryState):
    """`rows` is the CSR matrix of the training users' vectors."""

    history = "baskets"

    def __init__(self, rows: Any, options: TifuOptions) -> None:
        self.rows, self._options = rows, options

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.rows.shape[0]), int(self.rows.shape[1])

    def arrays(self) -> Arrays:
        rows = self.rows
        index = {"columns": rows.indices.astype(np.int32), "starts": rows.indptr.astype(np.int64)}
        return {"values": rows.data, "n_items": np.array([self.shape[1]]), **index}

    def scores_given(self, histories: Histories) -> Floats:
        from bench.models.basket.nearest import mix_with_nearest

        options = self._options
        own = _parts(vectors_of(Contents.of(histories), self.shape[1], options))
        scores = np.zeros((len(histories), self.shape[1]), np.float32)
        users = np.array(histories.users, np.int64)
        mix_with_nearest(own, users, *self._index, options.k, options.alpha, scores)
        return scores

    @cached_property
    def _index(self) -> tuple[Any, Any, Floats]:
        """The vectors by user and by item, and their squared lengths."""
        squares = np.asarray(self.rows.astype(np.float64).power(2).sum(axis=1))
        squares[np.diff(self.rows.indptr) == 0] = np.inf  # Such a user is nobody's neighbour.
        return _parts(self.rows), _parts(self.rows.tocsc()), squares


class TifuKNN(ByUserModel[TifuOptions]):
    """TIFU-KNN: a user's decayed item frequencies, mixed with those of the nearest users."""

    name = "tifu_knn"
    label = "TIFU-KNN"
    Options = TifuOptions
    supports_id_draws = True
    statistic = "users"

    def memory(self, train: Interactions) -> int:
        return 32 * len(train)

    def fit(self, train: Interactions) -> Fitted:
        contents = Contents.of_users(train, np.arange(train.n_users))
        return UserVectors(vectors_of(contents, train.n_items, self.options), self.options)

    def refreshed(
        self, fitted: Fitted, users: Ints, before: Interactions, after: Interactions
    ) -> Fitted:
        assert isinstance(fitted, UserVectors)
        old, sizes = fitted.rows, np.diff(fitted.rows.indptr)
        new = vectors_of(Contents.of_users(after, users), after.n_items, self.options)
        gone = np.concatenate([np.arange(*old.indptr[user : user + 2]) for user in users])
        sizes[users] = 0
        at = np.repeat(np.cumsum(sizes)[users], np.diff(new.indptr))
        sizes[users] = np.diff(new.indptr)
        columns = (
            np.insert(np.delete(getattr(old, name), gone), at, getattr(new, name))
            for name in ("data", "indices")
        )
        rows = csr_array((*columns, np.append(0, np.cumsum(sizes))), old.shape)
        return UserVectors(rows, self.options)

    def restore(self, arrays: Arrays) -> Fitted:
        shape = len(arrays["starts"]) - 1, int(arrays["n_items"][0])
        rows = csr_array((arrays["values"], arrays["columns"], arrays["starts"]), shape)
        return UserVectors(rows, self.options)

    def select_rows(self, fitted: Fitted, users: Ints, items: Ints) -> Fitted:
        assert isinstance(fitted, UserVectors)
        return UserVectors(fitted.rows[users][:, items], self.options)

    def with_rows(self, fitted: Fitted, data: Interactions, users: Ints, items: Ints) -> Fitted:
        assert isinstance(fitted, UserVectors)
        cells, shape = fitted.rows.tocoo(), (data.n_users, data.n_items)
        rows = csr_array((cells.data, (users[cells.row], items[cells.col])), shape)
        return UserVectors(rows, self.options)


def vectors_of(contents: Contents, n_items: int, options: TifuOptions) -> Any:
    """Each query's vector, as a row of a CSR matrix."""
    count, place = contents.lengths[contents.queries], contents.places
    runs = np.minimum(options.groups, count)
    size, longer = np.divmod(count, runs)
    in_short = (runs - longer) * size
    late = place >= in_short
    run = np.where(late, runs - longer + (place - in_short) // (size + 1), place // size)
    # Tables of powers, since a vector unit may round the same power in two ways.
    powers = [
        np.cumprod(np.append(1.0, np.full(most, decay)))
        for decay, most in (
            (options.group_decay, options.groups),
            (options.basket_decay, count.max(initial=0)),
        )
    ]
    weights = powers[0][options.groups - 1 - run] * powers[1][count - 1 - place]
    codes, cells = np.unique(contents.queries * n_items + contents.items, return_inverse=True)
    values = np.bincount(cells, weights / (runs * (size + late))).astype(np.float32)
    starts = np.searchsorted(codes, np.arange(len(contents.lengths) + 1) * n_items)
    return csr_array((values, codes % n_items, starts), (len(contents.lengths), n_items))


def _parts(matrix: Any) -> tuple[Ints, Ints, Floats]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), np.array(matrix.data)
