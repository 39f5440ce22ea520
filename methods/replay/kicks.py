"""The changed triples, and the kicks that they give their rows."""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel
from bench.kernels.simd import LANES, fma, load, splat, store, widen
from bench.models.steps import NEGATIVE, POSITIVE, ROUND, SIGN, USER

from .curvature import MovingRow
from .snapshots import Snapshots, Timeline, ask_for, locate

_AHEAD = 6


class Kicks(NamedTuple):
    """The triples of touched row n are at `order[starts[n]:starts[n + 1]]`, epoch by epoch."""

    triples: Ints
    starts: Ints
    order: Ints


@kernel
def kicks_of(triples: Ints, users: Ints, items: Ints, n_users: int, n_items: int) -> Kicks:
    """The touched rows are `users` and then `items`."""
    numbers = np.full(n_users + n_items, len(users) + len(items), np.uint32)
    for number, user in enumerate(users):
        numbers[user] = number
    for number, item in enumerate(items):
        numbers[n_users + item] = len(users) + number
    starts = np.zeros(len(users) + len(items) + 3, np.int64)
    order = np.empty(3 * len(triples), np.uint32)
    for filling in range(2):  # A counting sort.
        for at in range(len(triples)):
            for column in (USER, POSITIVE, NEGATIVE):
                number = numbers[triples[at, column] + n_users * (column != USER)]
                if filling:
                    order[starts[number + 1]] = at
                starts[number + 2 - filling] += 1
        for at in range(0 if filling else len(starts) - 1):
            starts[at + 1] += starts[at]
    return Kicks(triples, starts, order)


@inlined
def kick(
    row: MovingRow,
    kicks: Kicks,
    at: int,
    stop: int,
    epoch: int,
    tables: tuple[Snapshots, Snapshots],
    timeline: Timeline,
    reg: float,
    change: Floats,
    work: Floats,
    width: int,
) -> int:
    """Take back the epoch's steps that go, and take those that come. Give the next one's place.

    A step that goes is taken where the row was, and one that comes where the row now is.
    """
    (users, items), (triples, _, order) = tables, kicks
    while at < stop and triples[order[at], ROUND] < (epoch + 1) * timeline.rounds:
        now, later = order[at], order[min(at + _AHEAD, stop - 1)]
        soon = timeline.earlier[triples[later, ROUND]]
        ask_for(items, triples[later, NEGATIVE], soon, width)
        ask_for(items, triples[later, NEGATIVE], soon + 1, width)
        turn, sign = np.uint32(triples[now, ROUND]), triples[now, SIGN]
        earlier, towards = timeline.earlier[turn], timeline.towards[turn]
        _between(users, triples[now, USER], earlier, towards, work, 0, width)
        _between(items, triples[now, POSITIVE], earlier, towards, work, width, width)
        _between(items, triples[now, NEGATIVE], earlier, towards, work, 2 * width, width)
        is_negative = not row.is_user and triples[now, NEGATIVE] == row.number
        own, margin = (1 - row.is_user + is_negative) * width, splat(0)
        moved, rate = splat(sign > 0), splat(sign * timeline.rates[turn])
        for k in range(0, width, LANES):
            value = fma(moved, load(change, k), load(work, own + k))
            store(work, own + k, value)
            store(change, k, fma(rate * splat(-reg), value, load(change, k)))
            gap = load(work, width + k) - load(work, 2 * width + k)
            store(work, width + k, gap)
            margin = fma(load(work, k), gap, margin)
        force = simd.sigmoid_of_minus(splat(simd.total(margin))) * rate * splat(1 - 2 * is_negative)
        for k in range(0, width, LANES):
            store(change, k, fma(force, load(work, row.is_user * width + k), load(change, k)))
        at += 1
    return at


@inlined
def _between(
    snapshots: Snapshots, row: int, earlier: int, towards: float, into: Floats, at: int, width: int
) -> None:
    """Write a row as it was between two snapshots."""
    source, start = locate(snapshots, row, earlier, width)
    first = splat(snapshots.scales[earlier] * (np.float32(1) - towards))
    second = splat(snapshots.scales[earlier + 1] * towards)
    for k in range(0, width, LANES):
        later = widen(source, start + width + k) * second
        store(into, at + k, fma(widen(source, start + k), first, later))
