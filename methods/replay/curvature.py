"""How a row's retained triples pull a change in it back, estimated from samples.

With all other rows fixed, a triple's margin is x + a·δ, where δ is the row's change. The triple
then pushes the row by σ(−x − a·δ) · a, in place of σ(−x) · a.
"""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Array, Floats, Ints
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel
from bench.kernels.draws import below
from bench.kernels.graph import PairIndex, find_pairs
from bench.kernels.simd import LANES, fma, lane, load, splat, store, widen

from .pool import SIZE, Pool
from .snapshots import Snapshots, ask_for, locate

#: A triple with a larger margin exerts too little force for it to matter whether it exists.
_IDLE_MARGIN = 2.5
#: Four triples together take back at most this multiple of the change that they see.
_MOST_GAIN = 1.5


class MovingRow(NamedTuple):
    """A user or an item. Its partners are the user's retained items, or the item's users."""

    number: int
    is_user: bool
    partners: Ints
    #: 1 for each row of the other side that samples must not pair with this one.
    marks: Array


class Sample(NamedTuple):
    """Triples of one row: each one's other two rows, a, x, and how many triples it stands for."""

    rows: Ints
    features: Floats
    margins: Floats
    weights: Floats
    #: Room for the row itself, for a list of triples, and for looking up their pairs.
    own: Floats
    doubtful: Ints
    searches: Ints


@kernel
def new_sample(capacity: int, width: int) -> Sample:
    numbers, room = np.zeros((2, capacity + 2 * LANES), np.float32), capacity + 4
    features, own = np.empty((room, width), np.float32), np.empty(width, np.float32)
    rows, doubtful = np.empty((room, 2), np.uint32), np.empty(room, np.uint32)
    return Sample(
        rows, features, numbers[0], numbers[1], own, doubtful, np.empty((room, 4), np.int64)
    )


@inlined
def sample_for_user(
    row: MovingRow,
    tables: tuple[Snapshots, Snapshots],
    snapshot: int,
    pool: Pool,
    key: np.uint64,
    count: int,
    width: int,
    sample: Sample,
) -> int:
    """Pair the user's items with negatives from the pool. Give the number of triples."""
    (users, items), (rows, features, margins, weights, own, _, _) = tables, sample
    each = np.float32(pool.chances[row.number] * len(row.partners) / count)
    first, size = np.uint64(below(key, SIZE - count)), np.uint64(0)
    place, stride = _stride(key, count, len(row.partners))
    for at in range(first, first + np.uint64(count)):
        positive, negative = row.partners[place >> np.uint64(32)], pool.negatives[at]
        rows[size, 0], rows[size, 1], weights[size] = positive, negative, each * pool.weights[at]
        ask_for(items, positive, snapshot, width)
        ask_for(items, negative, snapshot, width)
        size, place = size + np.uint64(1 - row.marks[np.uint32(negative)]), place + stride
    _read(users, row.number, snapshot, width, own)
    scale = splat(items.scales[snapshot])
    for at in range(size):
        positives, i = locate(items, rows[at, 0], snapshot, width)
        negatives, j = locate(items, rows[at, 1], snapshot, width)
        margin = splat(0)
        for k in range(0, width, LANES):
            feature = (widen(positives, i + k) - widen(negatives, j + k)) * scale
            store(features, np.int64(at) * width + k, feature)
            margin = fma(feature, load(own, k), margin)
        margins[at] = simd.total(margin)
    return int(np.int64(size))


@inlined
def sample_for_item(
    row: MovingRow,
    graph: PairIndex,
    tables: tuple[Snapshots, Snapshots],
    snapshot: int,
    pool: Pool,
    key: np.uint64,
    count: int,
    width: int,
    sample: Sample,
) -> int:
    """Sample, in turns, triples that have the item as their positive and as their negative."""
    (users, items), (rows, features, margins, weights, own, doubtful, searches) = tables, sample
    half, size, one = count // 2, np.uint64(0), np.uint64(1)
    first, second = np.uint64(below(key, SIZE - half)), np.uint64(below(~key, SIZE - half))
    place, stride = _stride(key, half, len(row.partners))
    each = np.float32(len(row.partners) / half)
    for at in range(np.uint64(half)):
        if len(row.partners):
            user = np.uint32(row.partners[place >> np.uint64(32)])
            rows[size, 0], rows[size, 1] = user, pool.negatives[first + at]
            weights[size] = each * pool.chances[user] * pool.weights[first + at]
            size, place = size + one, place + stride
        # For now, a weight below zero marks the item as the negative.
        rows[size, 0], rows[size, 1] = pool.users[second + at], pool.items[second + at]
        weights[size] = pool.meetings[second + at] * np.float32(-1 / half)
        size += np.uint64(1 - row.marks[rows[size, 0]])
    for at in range(size):
        ask_for(users, rows[at, 0], snapshot, width)
        ask_for(items, rows[at, 1], snapshot, width)
    _read(items, row.number, snapshot, width, own)
    scale, doubts = splat(-items.scales[snapshot]), np.uint64(0)
    for at in range(size):
        holders, u = locate(users, rows[at, 0], snapshot, width)
        rivals, j = locate(items, rows[at, 1], snapshot, width)
        margin, signed = splat(0), splat(np.copysign(users.scales[snapshot], weights[at]))
        for k in range(0, width, LANES):
            feature = widen(holders, u + k) * signed
            store(features, np.int64(at) * width + k, feature)
            margin = fma(feature, fma(widen(rivals, j + k), scale, load(own, k)), margin)
        margins[at], doubtful[doubts] = simd.total(margin), at
        doubts += np.uint64((weights[at] > 0) & (margins[at] < _IDLE_MARGIN))
        weights[at] = abs(weights[at])
    for number in range(doubts):
        searches[number, 0], searches[number, 1] = (
            rows[doubtful[number], 0],
            rows[doubtful[number], 1],
        )
    find_pairs(graph, searches, int(np.int64(doubts)))
    for number in range(doubts):
        weights[doubtful[number]] *= np.float32(1 - searches[number, 2])
    return int(np.int64(size))


@inlined
def _read(snapshots: Snapshots, row: int, snapshot: int, width: int, into: Floats) -> None:
    source, start = locate(snapshots, row, snapshot, width)
    for k in range(0, width, LANES):
        store(into, k, widen(source, start + k) * splat(snapshots.scales[snapshot]))


@inlined
def _stride(key: np.uint64, count: int, size: int) -> tuple[np.uint64, np.uint64]:
    """The first of `count` evenly spaced places below `size`, and their spacing, times 2³²."""
    stride = np.uint64((size << 32) // count)
    return (key & np.uint64(0xFFFF)) * stride >> np.uint64(16), stride


@inlined
def pull_back(
    change: Floats, sample: Sample, size: int, rate: float, ridge: float, give: float, width: int
) -> None:
    """Descend the change in the sample's loss and in the regulariser, four triples a step.

    The row's partners give way by `give` times the force on them. That weakens a triple by
    1 + give · σ'(x) · ‖a‖², and the regulariser by 1 + give · Σ σ(−x)² / ridge.
    """
    features, steps, squares = sample.features, max(1, -(-size // 4)), splat(0)
    for at in range(size, size + LANES):
        sample.weights[at] = sample.margins[at] = 0
    for at in range(0, size, LANES):
        force = simd.sigmoid_of_minus(load(sample.margins, at))
        squares = fma(force * force, load(sample.weights, at), squares)
    ridge = ridge * ridge / max(ridge + give * simd.total(squares), 1e-30)
    keep = splat(np.exp(np.float32(-rate * ridge / steps)))
    for at in range(size, 4 * steps):
        for k in range(0, width, LANES):
            store(features, at * width + k, splat(0))
    withheld, length = splat(0), simd.dot(change, 0, change, 0, width)
    for step in range(steps):
        a = 4 * step * width
        b, c, d = a + width, a + 2 * width, a + 3 * width
        w = x = y = z = ww = xx = yy = zz = splat(0)
        for k in range(0, width, LANES):
            v, fa, fb = load(change, k), load(features, a + k), load(features, b + k)
            fc, fd = load(features, c + k), load(features, d + k)
            w, x, y, z = fma(v, fa, w), fma(v, fb, x), fma(v, fc, y), fma(v, fd, z)
            ww, xx, yy, zz = fma(fa, fa, ww), fma(fb, fb, xx), fma(fc, fc, yy), fma(fd, fd, zz)
        margins = load(sample.margins, 4 * step)
        weights = load(sample.weights, 4 * step) * splat(rate)
        before = simd.sigmoid_of_minus(margins)
        bends = before * (splat(1) - before) * simd.totals(ww, xx, yy, zz)
        weights = weights / fma(bends, splat(give), splat(1))
        gains = bends * weights
        gain = lane(gains, 0) + lane(gains, 1) + lane(gains, 2) + lane(gains, 3)
        excess, shifts = max(np.float32(1), gain / np.float32(_MOST_GAIN)), simd.totals(w, x, y, z)
        forces = (simd.sigmoid_of_minus(margins + shifts) - before) * (weights / splat(excess))
        withheld = fma(forces * shifts, splat(excess - np.float32(1)), withheld)
        w, x = splat(lane(forces, 0)), splat(lane(forces, 1))
        y, z = splat(lane(forces, 2)), splat(lane(forces, 3))
        for k in range(0, width, LANES):
            first = fma(
                w, load(features, a + k), fma(x, load(features, b + k), keep * load(change, k))
            )
            store(change, k, fma(y, load(features, c + k), fma(z, load(features, d + k), first)))
    # Where a few triples stand for many, the pull that was withheld shortens the change as a whole.
    work = lane(withheld, 0) + lane(withheld, 1) + lane(withheld, 2) + lane(withheld, 3)
    simd.add_scaled(change, 0, 1 / (1 - work / max(length, 1e-30)) - 1, change, 0, width)
