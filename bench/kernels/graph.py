"""Interactions as compiled code reads them.

Along a queue the data is a base less some removed pairs (`bench.data.remaining`). These functions
answer as the whole columns would, so a step has the same bits either way.
"""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Ints
from bench.data.interactions import Interactions
from bench.data.remaining import Remaining
from bench.kernels.compiling import inlined, kernel


class PairIndex(NamedTuple):
    """The base with its indexes, and what is removed from it."""

    users: Ints
    items: Ints
    user_starts: Ints
    item_starts: Ints
    item_order: Ints
    removed: Ints
    removed_by_item: Ints

    @classmethod
    def of(cls, data: Interactions) -> "PairIndex":
        remaining = Remaining.of(data)
        base = remaining.base
        indexes = base.user_starts, base.item_starts, base.item_order
        return cls(base.users, base.items, *indexes, remaining.removed, remaining.removed_by_item)


@inlined
def contains(ascending: Ints, start: int, stop: int, low: int, high: int) -> bool:
    """Whether `ascending[start:stop]` has a value from `low` to `high`: a binary search."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (ascending[np.uint64(start + half)] <= high)
        size -= half
    return bool(size == 1 and low <= ascending[start] <= high)


@inlined
def kept_before(removed: Ints, index: int) -> int:
    """How many indices below `index` are not removed."""
    low, high = 0, len(removed)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if removed[middle] < index else (low, middle)
    return index - low


@inlined
def nth_kept(removed: Ints, n: int) -> int:
    """The index that is not removed, and has `n` such indices below it."""
    low, high = 0, len(removed)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if removed[middle] - middle <= n else (low, middle)
    return n + low


@inlined
def degree(graph: PairIndex, user: int) -> int:
    starts, removed = graph.user_starts, graph.removed
    return kept_before(removed, starts[user + 1]) - kept_before(removed, starts[user])


@kernel
def items_of(graph: PairIndex, user: int) -> Ints:
    positions = _kept(graph.removed, graph.user_starts[user], graph.user_starts[user + 1])
    own = np.empty(len(positions), np.int32)
    for at, position in enumerate(positions):
        own[at] = graph.items[position]
    return own


@kernel
def users_of(graph: PairIndex, item: int) -> Ints:
    indices = _kept(graph.removed_by_item, graph.item_starts[item], graph.item_starts[item + 1])
    own = np.empty(len(indices), np.int32)
    for at, index in enumerate(indices):
        own[at] = graph.users[graph.item_order[index]]
    return own


@kernel
def _kept(removed: Ints, start: int, stop: int) -> Ints:
    """The indices from `start` to `stop` − 1 that are not removed."""
    kept, size, skip = np.empty(stop - start, np.int64), 0, start - kept_before(removed, start)
    for index in range(start, stop):
        gone = skip < len(removed) and removed[skip] == index
        kept[size], size, skip = index, size + 1 - gone, skip + gone
    return kept[:size]


@inlined
def find_pairs(graph: PairIndex, searches: Ints, count: int) -> None:
    """Look up the (user, item) in each of the first lines of `searches`, which has four columns.

    The users must have pairs. The third column becomes 1 if the pair is there, and 0 if not.
    The binary searches advance together, so that their cache misses overlap.
    """
    longest, items, starts = 0, graph.items, graph.user_starts
    for at in range(count):
        user = np.uint32(searches[at, 0])
        searches[at, 2], searches[at, 3] = starts[user], starts[user + 1] - starts[user]
        longest = max(longest, searches[at, 3])
    while longest > 1:
        longest -= longest >> 1
        for at in range(count):
            half = searches[at, 3] >> 1
            searches[at, 2] += half * (items[np.uint64(searches[at, 2] + half)] <= searches[at, 1])
            searches[at, 3] -= half
    for at in range(count):
        position = searches[at, 2]
        found = items[np.uint64(position)] == searches[at, 1]
        searches[at, 2] = found and not contains(
            graph.removed, 0, len(graph.removed), position, position
        )


@kernel
def was_removed(graph: PairIndex, user: int, item: int) -> bool:
    """For a pair of the base."""
    start, stop = graph.user_starts[user], graph.user_starts[user + 1]
    position = start + np.searchsorted(graph.items[start:stop], item)
    return contains(graph.removed, 0, len(graph.removed), position, position)
