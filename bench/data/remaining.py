"""The data that a queue of requests leaves, at a cost that follows the requests."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from bench.core.arrays import Ints, Mask, frozen, spans
from bench.data.interactions import Interactions

#: With more removed pairs than this times the root of all pairs, a new base is cheaper.
_MOST_REMOVED = 32


def _of_whole(name: str) -> Any:
    return property(lambda self: getattr(self.whole, name))


class Remaining(Interactions):
    """Indexed interactions, the `base`, less the pairs at the positions `removed`.

    It equals `base.without(removed)` in every respect. Looking up, taking or removing a few pairs
    does not pass over the data. The whole columns are built when they are first read, so a method
    that reads them pays for them. The base stays in memory, removed pairs included.
    """

    users, items = map(_of_whole, ("users", "items"))
    ratings, times, baskets = map(_of_whole, ("ratings", "times", "baskets"))
    repeats, user_starts, item_order = map(_of_whole, ("repeats", "user_starts", "item_order"))
    from_rows = Interactions.from_rows

    def __new__(cls, *parts: Any, **columns: Any) -> Any:
        # `dataclasses.replace` passes whole columns, which make plain interactions.
        return Interactions(**columns) if columns else super().__new__(cls)

    def __init__(
        self, base: Interactions, removed: Ints, removed_by_item: Ints, item_starts: Ints, /
    ) -> None:
        self.base = base
        #: Ascending positions in the base, and ascending indices into its `item_order`.
        self.removed, self.removed_by_item = frozen(removed), frozen(removed_by_item)
        ids = {"user_ids": base.user_ids, "item_ids": base.item_ids}
        vars(self).update(ids, item_starts=frozen(item_starts))

    @classmethod
    def of(cls, data: Interactions) -> Remaining:
        """`data` in this form. Plain interactions are indexed, once."""
        if isinstance(data, Remaining):
            return data
        none = np.empty(0, np.int64)
        start = cls(data.indexed(), none, none, data.item_starts)
        start.whole = data
        return start

    @cached_property
    def whole(self) -> Interactions:
        """The same pairs as plain interactions."""
        return self.base.without(self.removed)

    def __len__(self) -> int:
        return len(self.base) - len(self.removed)

    def indexed(self) -> Interactions:
        return self

    def unindexed(self) -> Interactions:
        return Remaining(self.base, self.removed, self.removed_by_item, self.item_starts)

    def take(self, which: Ints | Mask) -> Interactions:
        positions: Any = np.asarray(which)
        if positions.dtype == bool or "whole" in vars(self):
            return self.whole.take(which)
        return self.base.take(self._in_base(positions))

    def without(self, positions: Ints) -> Remaining:
        crowded = len(self.removed) > _MOST_REMOVED * math.sqrt(len(self.base))
        if len(self.removed) and (crowded or "whole" in vars(self)):
            return Remaining.of(self.whole).without(positions)
        base, gone = self.base, self._in_base(np.unique(positions).astype(np.int64))
        items = base.items[gone]
        by_item = _first_from(base.item_order, base.item_starts, items, gone)
        lost = np.bincount(items + 1, minlength=self.n_items + 1).cumsum()
        removed = _merged(self.removed, gone), _merged(self.removed_by_item, np.sort(by_item))
        return Remaining(base, *removed, self.item_starts - lost)

    def of_users(self, users: Ints) -> Ints:
        return self._from_base(spans(self.base.user_starts, users))[0]

    def of_items(self, items: Ints) -> Ints:
        return self._from_base(self.base.of_items(items))[0]

    def items_of(self, user: int) -> Ints:
        start, stop = self.base.user_starts[user : user + 2]
        gone = self.removed[slice(*self.removed.searchsorted([start, stop]))]
        return np.delete(self.base.items[start:stop], gone - start)

    def degrees_of_users(self, users: Ints) -> Ints:
        starts = self.base.user_starts
        low, high = starts[users], starts[np.asarray(users) + 1]
        degrees: Ints = (
            high - low - self.removed.searchsorted(high) + self.removed.searchsorted(low)
        )
        return degrees

    def find(self, users: Ints, items: Ints) -> Ints:
        base, (users, items) = self.base, np.broadcast_arrays(users, items)
        if users.ndim != 1 or not 0 < len(users) < len(base) // 64:
            return self.whole.find(users, items) if users.size else np.empty(0, np.int64)
        at = _first_from(base.items, base.user_starts, users, items).clip(max=len(base) - 1)
        there = np.flatnonzero((base.users[at] == users) & (base.items[at] == items))
        positions, kept = self._from_base(at[there])
        found = np.full(len(users), -1)
        found[there[kept]] = positions
        return found

    def _in_base(self, positions: Ints) -> Ints:
        return positions + self._kept_before.searchsorted(positions, "right")

    def _from_base(self, positions: Ints) -> tuple[Ints, Mask]:
        """The positions of those that remain, and which those are."""
        before = self.removed.searchsorted(positions)
        kept = before == self.removed.searchsorted(positions, "right")
        return (positions - before)[kept], kept

    @cached_property
    def _kept_before(self) -> Ints:
        return self.removed - np.arange(len(self.removed))


def _merged(ascending: Ints, more: Ints) -> Ints:
    return np.insert(ascending, ascending.searchsorted(more), more)


def _first_from(values: Ints, starts: Ints, rows: Ints, wanted: Ints) -> Ints:
    """A binary search for each wanted value, in `values[starts[row]:starts[row + 1]]`."""
    low, sizes = starts[rows], starts[rows + 1] - starts[rows]
    for bit in reversed(range(int(sizes.max(initial=0)).bit_length())):
        step = 1 << bit
        passed = step * ((sizes >= step) & (values.take(low + step - 1, mode="clip") < wanted))
        low, sizes = low + passed, sizes - passed
    return low
