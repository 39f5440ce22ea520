"""Item-based nearest neighbours, by the cosine c_ij / (√(n_i n_j) + shrink) of integer counts.

There is no TF-IDF or BM25 weighting, since with either a deletion would change every weight.

A neighbour is one integer, its *key*: the bits of its float32 cosine, and then the complement of
its row. The better neighbour has the larger key, a tie goes to the earlier id, and 0 is none.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from bench.core.arrays import Array, Ints
from bench.core.options import Range, option
from bench.data.interactions import Interactions
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.models.fitted import Fitted
from bench.models.itemwise.counting import HANDS, Pairs, add_counts
from bench.models.itemwise.weights import ItemToItemModel, ItemWeights

ROW_BITS = 0x7FFFFFFF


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
    statistic = "counts"
    memory_advice = "Lower item_knn.k."

    def memory(self, train: Interactions) -> int:
        return 16 * train.n_items * min(self.options.k, train.n_items)

    def fit(self, train: Interactions) -> Fitted:
        return ItemWeights(weights_of(self.neighbours(train)), train.n_users)

    def neighbours(self, train: Interactions) -> Ints:
        """Each item's keys, best first, of shape (items, k)."""
        lists = np.zeros((train.n_items, min(self.options.k, train.n_items)), np.int64)
        _nearest(Pairs.of(train), train.item_degrees, self.options.shrink, lists)
        return lists


def weights_of(lists: Ints) -> Any:
    """The CSR matrix that has item j's neighbours in column j."""
    keys, size = lists[lists > 0], len(lists)
    cosines = (keys >> 32).astype(np.int32).view(np.float32)
    starts = np.append(0, np.cumsum(np.count_nonzero(lists, axis=1)))
    return csc_array((cosines, (~keys & ROW_BITS).astype(np.int32), starts), (size, size)).tocsr()


@inlined
def key_of(count: int, degree: int, other_degree: int, shrink: float, other: int) -> int:
    cosine = np.float32(count / (np.sqrt(degree * other_degree) + shrink))
    return int(np.int64(cosine.view(np.int32)) << 32 | ~np.int64(other) & ROW_BITS)


@inlined
def row_of(key: int) -> int:
    return ~key & ROW_BITS


@kernel
def keep_best(keys: Ints, best: Ints) -> None:
    """Fill `best` with the largest `keys` in descending order, and then with zeros."""
    size = min(len(keys), len(best))
    if len(keys) > size:
        keys = np.partition(keys, len(keys) - size)[len(keys) - size :]
    keys.sort()
    for at in range(len(best)):
        best[at] = keys[size - 1 - at] if at < size else 0


@threaded
def _nearest(pairs: Pairs, degrees: Ints, shrink: float, lists: Ints) -> None:
    for hand in prange(HANDS):
        _nearest_in_hand(int(np.int64(hand)), pairs, degrees, shrink, lists)


@kernel
def _nearest_in_hand(hand: int, pairs: Pairs, degrees: Ints, shrink: float, lists: Ints) -> None:
    n_items, starts = len(lists), pairs.user_starts
    counts, met = np.zeros(n_items, np.int32), np.empty(n_items + 1, np.int64)
    for item in range(hand, n_items, HANDS):
        holders, work = pairs.holders[pairs.item_starts[item] : pairs.item_starts[item + 1]], 0
        for user in holders:
            work += starts[user + 1] - starts[user]
        # Noting each new item slows the count, so after much counting all items are looked at.
        if work > n_items:
            add_counts(pairs, item, False, counts)
            size = _counted(counts, met)
        else:
            size = _count_and_note(pairs, holders, counts, met)
        found = 0
        for other in met[:size]:
            key = key_of(counts[other], degrees[item], degrees[other], shrink, other)
            met[found], counts[other], found = key, 0, found + (other != item)
        keep_best(met[:found], lists[item])


@inlined
def _counted(counts: Array, met: Ints) -> int:
    size = np.uint64(0)
    for other in range(len(counts)):
        met[size] = other
        size += np.uint64(counts[other] > 0)
    return int(np.int64(size))


@inlined
def _count_and_note(pairs: Pairs, holders: Ints, counts: Array, met: Ints) -> int:
    size = np.uint64(0)
    for user in holders:
        for at in range(np.uint64(pairs.user_starts[user]), np.uint64(pairs.user_starts[user + 1])):
            met[size] = other = np.uint32(pairs.items[at])
            size += np.uint64(counts[other] == 0)
            counts[other] += 1
    return int(np.int64(size))
