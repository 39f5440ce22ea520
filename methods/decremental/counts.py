"""Item-kNN's counts of shared users, lowered, and its lists, repaired (Schelter et al.).

Only the cosines of an item that lost pairs can change. Its own list is made again. Every other
list takes in the new cosines, and is made again only if it was full and its last entry got worse.
"""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from bench import Compaction, Interactions, Request
from bench.core.arrays import Array, Arrays, Ints, frozen
from bench.data.compaction import renumbering
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.models.itemwise.counting import HANDS
from bench.models.itemwise.knn import ROW_BITS, ItemKNN, keep_best, key_of, row_of, weights_of

from .state import Updatable, changed_rows

#: The most counts of touched items that are held at once.
_MOST_CELLS = 1 << 26
#: More pending rows than this are applied, as they would slow every later request.
_MOST_PENDING = 1024


class Tally(NamedTuple):
    """The counts as compiled code reads them: a CSR matrix, and the pending rows with signs."""

    starts: Ints
    others: Ints
    counts: Ints
    row_starts: Ints
    row_items: Ints
    #: Item i is in the pending rows `holders[holder_starts[i]:holder_starts[i + 1]]`.
    holder_starts: Ints
    holders: Ints
    signs: Ints


class Cooccurrences(Updatable):
    """XᵀX is `base` + Uᵀ diag(S) U. `lists` has each item's neighbours, and is never behind."""

    same_bits = True
    _model: ItemKNN

    def __init__(self, model: ItemKNN, n_users: int, base: Any, lists: Ints) -> None:
        super().__init__(model, (n_users, len(lists)))
        self._base, self._lists = base, frozen(lists)
        self._rows: Any = csr_array((0, len(lists)), dtype=np.int32)
        self._signs: Array = np.empty(0, np.int64)

    @classmethod
    def fit(cls, model: ItemKNN, train: Interactions) -> Self:
        x = train.matrix(np.ones(len(train), np.int32))
        return cls(model, train.n_users, (x.T @ x).tocsr(), model.neighbours(train))

    @classmethod
    def restore_for(cls, model: ItemKNN, arrays: Arrays) -> Self:
        shape = (len(arrays["lists"]),) * 2
        base = csr_array((arrays["counts"], arrays["others"], arrays["starts"]), shape)
        return cls(model, int(arrays["n_users"][0]), base, arrays["lists"])

    @classmethod
    def memory(cls, train: Interactions) -> int:
        return 8 * min(train.n_items**2, int(np.square(train.user_degrees).sum()))

    def arrays(self) -> Arrays:
        counts, arrays = self._applied, {"lists": self._lists, "n_users": np.array(self.shape[:1])}
        index = {"others": counts.indices.astype(np.int32), "starts": counts.indptr.astype(int)}
        return arrays | index | {"counts": counts.data}

    def weights(self) -> Any:
        return weights_of(self._lists)

    def without(self, request: Request) -> Self | None:
        touched, lost = np.unique(request.pairs.items, return_counts=True)
        n_items, shrink = self.shape[1], self._model.options.shrink
        if len(touched) * n_items > _MOST_CELLS:
            return None
        pending = len(self._signs) <= _MOST_PENDING
        lists, degrees = self._lists.copy(), request.train.item_degrees
        degrees[touched] -= lost
        state = type(self)(
            self._model, self.shape[0], self._base if pending else self._applied, lists
        )
        state._rows, state._signs = changed_rows(request, touched[:0])
        if pending:
            state._rows = vstack([self._rows, state._rows], "csr")
            state._signs = np.append(self._signs, state._signs)
        cosines = np.empty((len(touched), n_items), np.int32)
        _repair(state._tally(), touched, degrees, shrink, cosines, lists)
        return state

    def select_rows(self, kept: Compaction) -> Self:
        lists = self._lists[kept.items, : len(kept.items)]
        rows = ~lists & ROW_BITS
        numbers = renumbering(kept.items, self.shape[1])[np.where(lists > 0, rows, 0)]
        lists = np.where(lists > 0, lists + rows - numbers, 0)
        counts = self._applied[kept.items][:, kept.items]
        return type(self)(self._model, len(kept.users), counts, lists)

    def _tally(self) -> Tally:
        base, rows, by_item = self._base, self._rows, self._rows.tocsc()
        indexes = rows.indptr, rows.indices, by_item.indptr, by_item.indices
        own = frozen(base.indptr, np.int64), frozen(base.indices), frozen(base.data)
        return Tally(*own, *(index.astype(np.int64) for index in indexes), self._signs)  # type: ignore[call-arg]

    @cached_property
    def _applied(self) -> Any:
        if not len(self._signs):
            return self._base
        signed = self._rows.multiply(self._signs.astype(np.int32)[:, None]).tocsr()
        return self._base + (self._rows.T @ signed).tocsr()


@threaded
def _repair(
    tally: Tally, touched: Ints, degrees: Ints, shrink: float, cosines: Ints, lists: Ints
) -> None:
    """`cosines` is room for the bits of each touched item's cosines with all items."""
    numbers = np.full(len(lists), -1, np.int32)
    for number, item in enumerate(touched):
        numbers[item] = number
    for hand in prange(HANDS):
        _remake_touched(int(np.int64(hand)), tally, touched, degrees, shrink, cosines, lists)
    for hand in prange(HANDS):
        _mend_others(int(np.int64(hand)), tally, touched, numbers, degrees, shrink, cosines, lists)


@kernel
def _remake_touched(
    hand: int, tally: Tally, touched: Ints, degrees: Ints, shrink: float, cosines: Ints, lists: Ints
) -> None:
    keys = np.empty(len(lists) + 1, np.int64)
    for number in range(hand, len(touched), HANDS):
        _remake(tally, touched[number], degrees, shrink, cosines[number], keys, lists)


@kernel
def _remake(
    tally: Tally, item: int, degrees: Ints, shrink: float, row: Ints, keys: Ints, lists: Ints
) -> None:
    """Make an item's list from its counts, and leave the bits of its cosines in `row`."""
    for other in range(len(row)):
        row[other] = 0
    for at in range(np.uint64(tally.starts[item]), np.uint64(tally.starts[item + 1])):
        row[np.uint32(tally.others[at])] = tally.counts[at]
    for holder in tally.holders[tally.holder_starts[item] : tally.holder_starts[item + 1]]:
        for other in tally.row_items[tally.row_starts[holder] : tally.row_starts[holder + 1]]:
            row[other] += tally.signs[holder]
    row[item], degree = 0, degrees[item]
    for other in range(len(row)):
        key = key_of(row[other], max(degree, 1), max(degrees[other], 1), shrink, other)
        row[other], keys[other] = key >> 32, key
    # Nearly always, the old neighbours' worst new key is a bar that few others pass.
    bar, found = keys[row_of(lists[item, -1])] if lists[item, -1] else 0, 0
    for key in lists[item]:
        bar = min(bar, keys[row_of(key)]) if bar else 0
    bar = max(bar, 1 << 32)
    for other in range(len(row)):
        keys[found] = key = keys[other]
        found += key >= bar
    keep_best(keys[:found], lists[item])


@kernel
def _mend_others(
    hand: int,
    tally: Tally,
    touched: Ints,
    numbers: Ints,
    degrees: Ints,
    shrink: float,
    cosines: Ints,
    lists: Ints,
) -> None:
    first, last = len(lists) * hand // HANDS, len(lists) * (hand + 1) // HANDS
    row, keys = np.empty(len(lists), np.int32), np.empty(len(lists) + 1, np.int64)
    for item in range(first, last):
        own = lists[item]
        worst = own[-1]
        if numbers[item] < 0 and _take_in(own, item, touched, numbers, cosines) < worst:
            _remake(tally, item, degrees, shrink, row, keys, lists)


@inlined
def _take_in(own: Ints, item: int, touched: Ints, numbers: Ints, cosines: Ints) -> int:
    """Give a list the touched items' new cosines, and return its last key."""
    size = 0
    for at in range(len(own)):
        key, own[at] = own[at], 0
        number = numbers[row_of(key)] if key else -1
        if number >= 0:
            cosine, cosines[number, item] = np.int64(cosines[number, item]), 0
            key = (cosine << 32 | key & 0xFFFFFFFF) * (cosine > 0)
        if key:
            size = _insert(own, size, key)
    for number, other in enumerate(touched):
        key = int(np.int64(cosines[number, item])) << 32 | row_of(int(np.int64(other)))
        if key > max(own[-1], 1 << 32):
            size = _insert(own, size, key)
    return int(own[-1])


@inlined
def _insert(own: Ints, size: int, key: int) -> int:
    """Put a key in its place in a descending list, whose last entry may drop out."""
    at = min(size, len(own) - 1)
    while at and own[at - 1] < key:
        own[at], at = own[at - 1], at - 1
    own[at] = key
    return min(size + 1, len(own))
