"""The state and the base class that item-to-item models share."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bench.core.arrays import Arrays, Floats, Ints, frozen
from bench.core.plugin import OptionsT
from bench.data.histories import Histories
from bench.data.interactions import Interactions
from bench.models.fitted import SCORES_PER_CHUNK, Fitted
from bench.models.given import HistoryState
from bench.models.model import Model


class ItemWeights(HistoryState):
    """Item j scores the sum of `weights[i, j]` over the items i of the history.

    `weights` is items × items, and a dense or a CSR array.
    """

    history = "set"

    def __init__(self, weights: Any, n_users: int) -> None:
        self.weights = frozen(weights) if isinstance(weights, np.ndarray) else weights
        self._n_users = n_users

    @classmethod
    def restore(cls, arrays: Arrays) -> "ItemWeights":
        weights: Any = arrays["weights"]
        if "starts" in arrays:
            size = len(arrays["starts"]) - 1
            weights = csr_array((weights, arrays["columns"], arrays["starts"]), (size, size))
        return cls(weights, int(arrays["n_users"][0]))

    @property
    def shape(self) -> tuple[int, int]:
        return self._n_users, self.weights.shape[0]

    def arrays(self) -> Arrays:
        w, arrays = self.weights, {"n_users": np.array([self._n_users])}
        if isinstance(w, np.ndarray):
            return arrays | {"weights": w}
        index = {"columns": w.indices.astype(np.int32), "starts": w.indptr.astype(np.int64)}
        return arrays | {"weights": w.data, **index}

    def scores_given(self, histories: Histories) -> Floats:
        items = histories.items[histories.positions()]
        lengths = histories.stops - histories.starts
        counted = (items != np.repeat(histories.left_out, lengths)).astype(np.float32)
        shape = len(histories), self.shape[1]
        sums = csr_array((counted, items, np.append(0, np.cumsum(lengths))), shape) @ self.weights
        scores: Floats = sums if isinstance(sums, np.ndarray) else sums.toarray()
        return scores

    def candidates_given(self, histories: Histories, items: Ints) -> tuple[Floats, Floats]:
        # Queries that share their items are summed once, and each one's left-out item taken off.
        codes = histories.starts.astype(np.int64) * (len(histories.items) + 1) + histories.stops
        _, firsts, shared = np.unique(codes, return_index=True, return_inverse=True)
        distinct = histories.take(firsts)
        distinct.left_out[:] = -1
        order, step = np.argsort(shared), max(1, SCORES_PER_CHUNK // self.shape[1])
        scores, means = np.empty(items.shape), np.empty(len(items))
        for start in range(0, len(firsts), step):
            sums = self.scores_given(distinct.take(slice(start, start + step)))
            at = order[slice(*np.searchsorted(shared, [start, start + step], sorter=order))]
            scores[at] = sums[shared[at, None] - start, items[at]]
            means[at] = sums.mean(axis=1, dtype=np.float64)[shared[at] - start]
        if len(at := np.flatnonzero(histories.left_out >= 0)) and items.size:
            rows = np.repeat(histories.left_out[at], items.shape[1])
            scores[at] -= self.weights[rows, items[at].ravel()].reshape(len(at), -1)
        means[at] -= self._row_means[histories.left_out[at]]
        return scores, means

    @cached_property
    def _row_means(self) -> Floats:
        return np.asarray(self.weights.sum(axis=1, dtype=np.float64) / self.shape[1])


class ItemToItemModel(Model[OptionsT]):
    """A model whose state is `ItemWeights`, and that draws nothing at random."""

    history = "set"

    def restore(self, arrays: Arrays) -> Fitted:
        return ItemWeights.restore(arrays)

    def select_rows(self, fitted: Fitted, users: Ints, items: Ints) -> Fitted:
        assert isinstance(fitted, ItemWeights)
        return ItemWeights(fitted.weights[items][:, items], len(users))

    def with_rows(self, fitted: Fitted, data: Interactions, users: Ints, items: Ints) -> Fitted:
        assert isinstance(fitted, ItemWeights)
        old, shape = fitted.weights, (data.n_items, data.n_items)
        if isinstance(old, np.ndarray):
            weights = np.zeros(shape, old.dtype)
            weights[np.ix_(items, items)] = old
            return ItemWeights(weights, data.n_users)
        cells = old.tocoo()
        moved = csr_array((cells.data, (items[cells.row], items[cells.col])), shape)
        return ItemWeights(moved, data.n_users)
