"""Item-based nearest neighbours, by the cosine c_ij / (√(n_i n_j) + shrink) of integer counts.

There is no TF-IDF or BM25 weighting, since with either a deletion would change every weight.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from bench.core.arrays import Floats, Ints, frozen
from bench.core.options import Range, option
from bench.data.interactions import Interactions
from bench.kernels.compiling import kernel, prange, threaded
from bench.models.fitted import Fitted
from bench.models.itemwise.weights import ItemToItemModel, ItemWeights

_LANES = 16


@dataclass(frozen=True)
class KnnOptions:
    k: int = option(100, "neighbours of each item", at_least=1, tune=Range(5, 1000, log=True))
    shrink: float = option(0.0, "added to the cosine's divisor", at_least=0, tune=Range(0, 1000))


class ItemKNN(ItemToItemModel[KnnOptions]):
    """Item-kNN: an item scores the summed cosines of those of its neighbours that a user has."""

    name = "item_knn"
    label = "Item-kNN"
    Options = KnnOptions
    supports_id_draws = True
    memory_advice = "Lower item_knn.k."

    def memory(self, train: Interactions) -> int:
        return 16 * train.n_items * min(self.options.k, train.n_items)

    def fit(self, train: Interactions) -> Fitted:
        n, k = train.n_items, min(self.options.k, train.n_items)
        neighbours, cosines = np.zeros((n, k), np.int32), np.zeros((n, k), np.float32)
        holders = frozen(train.users[train.item_order])
        graph = train.user_starts, train.items, train.item_starts, holders
        _nearest(*graph, self.options.shrink, neighbours, cosines)
        found = cosines > 0
        starts = np.append(0, np.cumsum(found.sum(axis=1)))
        weights = csc_array((cosines[found], neighbours[found], starts), (n, n))
        return ItemWeights(weights.tocsr(), train.n_users)


@threaded
def _nearest(
    user_starts: Ints,
    items: Ints,
    item_starts: Ints,
    holders: Ints,
    shrink: float,
    neighbours: Ints,
    cosines: Floats,
) -> None:
    for lane in prange(_LANES):
        _nearest_in_lane(
            np.int64(lane), user_starts, items, item_starts, holders, shrink, neighbours, cosines
        )


@kernel
def _nearest_in_lane(
    lane: np.int64,
    user_starts: Ints,
    items: Ints,
    item_starts: Ints,
    holders: Ints,
    shrink: float,
    neighbours: Ints,
    cosines: Floats,
) -> None:
    """Each item's nearest, best first and kept by insertion. A tie goes to the earlier id."""
    n_items, k = neighbours.shape
    counts, met = np.zeros(n_items, np.int32), np.empty(n_items + 1, np.int32)
    for item in range(lane, n_items, _LANES):
        n_met, degree = 0, item_starts[item + 1] - item_starts[item]
        for user in holders[item_starts[item] : item_starts[item + 1]]:
            for other in items[user_starts[user] : user_starts[user + 1]]:
                met[n_met] = other
                n_met += counts[np.uint32(other)] == 0
                counts[np.uint32(other)] += 1
        best, whose, filled = cosines[item], neighbours[item], 0
        for other in met[:n_met]:
            size = np.sqrt(degree * (item_starts[other + 1] - item_starts[other])) + shrink
            cosine, counts[other], at = np.float32(counts[other] / size), 0, filled
            if other == item:
                continue
            while at and (cosine, -other) > (best[at - 1], -whose[at - 1]):
                if at < k:
                    best[at], whose[at] = best[at - 1], whose[at - 1]
                at -= 1
            if at < k:
                best[at], whose[at], filled = cosine, other, min(filled + 1, k)
