"""The data before a request, as Local Newton's kernels read it.

Along a queue the data is a base less some removed pairs (`bench.data.remaining`). These functions
answer as the whole columns would, so a step has the same bits either way.
"""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Ints
from bench.data.interactions import Interactions
from bench.data.remaining import Remaining
from bench.kernels.compiling import inlined, kernel

from .search import contains


class Graph(NamedTuple):
    """The base with its indexes, and what is removed from it."""

    users: Ints
    items: Ints
    user_starts: Ints
    item_starts: Ints
    item_order: Ints
    removed: Ints
    removed_by_item: Ints

    @classmethod
    def of(cls, data: Interactions) -> "Graph":
        remaining = Remaining.of(data)
        base = remaining.base
        indexes = base.user_starts, base.item_starts, base.item_order
        return cls(base.users, base.items, *indexes, remaining.removed, remaining.removed_by_item)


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
def degree(graph: Graph, user: int) -> int:
    starts, removed = graph.user_starts, graph.removed
    return kept_before(removed, starts[user + 1]) - kept_before(removed, starts[user])


@kernel
def items_of(graph: Graph, user: int) -> Ints:
    first = kept_before(graph.removed, graph.user_starts[user])
    own = np.empty(degree(graph, user), np.int32)
    for at in range(len(own)):
        own[at] = graph.items[nth_kept(graph.removed, first + at)]
    return own


@kernel
def was_removed(graph: Graph, user: int, item: int) -> bool:
    """For a pair of the base."""
    start, stop = graph.user_starts[user], graph.user_starts[user + 1]
    position = start + np.searchsorted(graph.items[start:stop], item)
    return contains(graph.removed, 0, len(graph.removed), position, position)
