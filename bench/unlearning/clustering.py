"""Balanced clustering of units into shards."""

from collections.abc import Callable

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats, Ints


def squared_distances(vectors: Floats, anchors: Floats) -> Floats:
    """Of shape (vectors, anchors). BLAS is left out, as a last bit could move a unit."""
    cross = np.einsum("nd,kd->nk", vectors, anchors)
    lengths = np.einsum("nd,nd->n", vectors, vectors)[:, None] + np.square(anchors).sum(axis=1)
    distances: Floats = np.maximum(lengths - 2 * cross, 0)
    return distances


def place_greedily(costs: Floats, capacity: int) -> Ints:
    """Walk all (unit, shard) costs upward, placing a unit where there is room.

    This needs no sort: every unit is assigned to its cheapest shard, and a full shard evicts its
    highest-cost units, which are then reassigned. Both ways give the same stable matching.
    """
    costs = costs.copy()
    labels: Ints = costs.argmin(axis=1)
    while len(full := np.flatnonzero(np.bincount(labels) > capacity)):
        for shard in full:
            units = np.flatnonzero(labels == shard)
            asked = costs[units, shard]
            limit = np.partition(asked, capacity - 1)[capacity - 1]
            level = units[asked == limit][capacity - np.count_nonzero(asked < limit) :]
            away = np.append(units[asked > limit], level)
            costs[away, shard] = np.inf
            labels[away] = costs[away].argmin(axis=1)
    return labels


def cluster(
    sides: list[tuple[Floats, Ints]],
    count: int,
    rounds: int,
    assign: Callable[[Floats], Ints],
    purpose: np.uint64,
) -> Ints:
    """A shard for each unit, by alternating `assign` with moving anchors to their shard's mean.

    A side is a table of vectors and each unit's row in it. A unit's cost against an anchor is the
    product of its squared distances on all sides. The first anchors are random units.
    """
    from scipy.sparse import coo_array

    units = len(sides[0][1])
    first = np.argsort(hashing.draw(purpose, np.arange(units)))[:count]
    anchors = [np.array(table[rows[first]]) for table, rows in sides]
    labels: Ints = np.full(units, -1)
    for _ in range(rounds):
        costs = np.ones((units, count), np.float32)
        for (table, rows), anchor in zip(sides, anchors, strict=True):
            costs *= squared_distances(table, anchor)[rows]
        earlier, labels = labels, assign(costs)
        if np.array_equal(earlier, labels):
            break
        sizes = np.bincount(labels, minlength=count)
        for (table, rows), anchor in zip(sides, anchors, strict=True):
            sums = coo_array((np.ones(units), (labels, rows)), (count, len(table))).tocsr() @ table
            anchor[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return labels.astype(np.min_scalar_type(count))
