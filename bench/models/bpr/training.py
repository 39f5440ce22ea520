"""BPR's stochastic gradient descent, threaded without losing determinism.

In round r of an epoch, user group g trains on item group (g + r) mod G. The cells of a round share
no row, so the result does not depend on how many threads run them.
"""

import numpy as np

from bench.core.arrays import Floats, Ints, frozen
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.draws import mix
from bench.kernels.simd import LANES, Lanes, fma, lane, load, splat, store
from bench.models.bpr.ordering import Epoch, Groups, cell_steps

_AHEAD = 6
#: Up to so many values in the item table, a cell's share stays in a core's own cache.
_CACHED = 1 << 20


def initial_rows(purpose: np.uint64, rows: Ints, dim: int, std: float) -> Floats:
    """Padded initial vectors. An entry is a sum of four uniform draws: near enough to normal."""
    table = simd.aligned(len(rows), simd.width_of(dim))
    _fill_initial(purpose, frozen(rows, np.int64), dim, std, table)
    return table


@threaded
def _fill_initial(key: np.uint64, rows: Ints, dim: int, std: float, table: Floats) -> None:
    scale = np.float32(std * np.sqrt(3.0) / 65536)
    halves = np.uint64(0x0000FFFF0000FFFF)
    for at in prange(len(rows)):
        row_key = mix(key, rows[at])
        for column in range(table.shape[1]):
            bits = mix(row_key, column)
            two = (bits & halves) + ((bits >> np.uint64(16)) & halves)
            four = np.int32(two + (two >> np.uint64(32)))
            table[at, column] = np.float32(four - 2 * 65535) * scale * (column < dim)


class RowPermutation:
    """Some `rows` of a padded table, which are moved so that each group's lie together.

    A core fetches the neighbours of the rows that it reads. Were those another thread's, the two
    would take cache lines from each other, which halves the speed of cores that share no cache.
    """

    def __init__(self, table: Floats, rows: Ints) -> None:
        self._whole, self._rows = table, rows
        self._table = table
        self._places: Ints = rows.astype(np.int32)
        self._spares = [simd.aligned(len(rows), table.shape[1]) for _ in range(2)]

    def by_group(self, groups: Groups) -> Floats:
        """The table in the order of these places, to be changed in place."""
        self._spares.reverse()
        _move(self._table, self._places, groups.members, self._spares[0])
        self._table, self._places = self._spares[0], groups.places
        return self._table

    def by_row(self) -> Floats:
        """The whole table, with the rows as they are now."""
        self._whole[self._rows] = self._table[self._places]
        return self._whole


@threaded
def _move(table: Floats, places: Ints, members: Ints, moved: Floats) -> None:
    width, last = table.shape[1], len(members) - 1
    for place in prange(len(members)):
        later = min(int(np.int64(place)) + _AHEAD, last)
        simd.prefetch_row(table, places[members[later]] * width, width)
        source, target = places[members[place]] * width, np.int64(place) * width
        for chunk in range(width // LANES):
            store(moved, target + chunk * LANES, load(table, source + chunk * LANES))


@threaded
def step_along(table: Floats, term: Floats, members: Ints, rate: float) -> None:
    """Add `rate` times a table in the order of the rows to one in the order of `members`."""
    width = table.shape[1]
    for place in prange(len(members)):
        simd.add_scaled(table, np.int64(place) * width, rate, term, members[place] * width, width)


@threaded
def run_epoch(users: Floats, items: Floats, epoch: Epoch, rates: Floats, reg: float) -> None:
    """Update the padded tables in place, with one learning rate per round."""
    count = len(epoch.cells)
    for turn in range(count):
        for group in prange(count):
            # Made just before they are used, a cell's steps are still in the cache.
            steps = cell_steps(epoch, int(np.int64(group)), (int(np.int64(group)) + turn) % count)
            _train_cell(users, items, steps, np.float32(rates[turn]), np.float32(rates[turn] * reg))


@kernel
def _train_cell(
    users: Floats, items: Floats, steps: Ints, rate: np.float32, decay: np.float32
) -> None:
    # With the default width as a constant, the compiler unrolls every loop over a row.
    if users.shape[1] == 64:
        _descend(users, items, steps, 64, rate, decay)
    else:
        _descend(users, items, steps, users.shape[1], rate, decay)


@inlined
def _descend(
    users: Floats, items: Floats, steps: Ints, width: int, rate: np.float32, decay: np.float32
) -> None:
    """Each step descends the summed loss of its four triples.

    A step's sigmoids are taken before the step ahead of it is applied, so that the CPU can work
    on both at once. They are one update old in the rare case that the two share a row.
    """
    if not len(steps):
        return
    far = items.size > _CACHED
    coming = _sigmoids(users, items, steps, 0, width)
    for step in range(len(steps)):
        s, last = coming, len(steps) - 1
        ahead = min(step + _AHEAD, last)
        simd.prefetch_row(users, steps[np.uint64(ahead), 0] * width, width)
        if far:
            for column in range(1, 6):
                simd.prefetch_row(items, _row(steps, ahead, column, width), width)
        coming = _sigmoids(users, items, steps, min(step + 1, last), width)
        u, i = steps[step, 0] * width, steps[step, 1] * width
        j0, j1 = _row(steps, step, 2, width), _row(steps, step, 3, width)
        j2, j3 = _row(steps, step, 4, width), _row(steps, step, 5, width)
        if steps[step, 2] | steps[step, 3] | steps[step, 4] | steps[step, 5] >= 0:
            s = s * splat(-rate)
            s0, s1, s2, s3 = (
                splat(lane(s, 0)),
                splat(lane(s, 1)),
                splat(lane(s, 2)),
                splat(lane(s, 3)),
            )
            pull, keep, own = (
                splat(0) - ((s0 + s1) + (s2 + s3)),
                splat(1 - decay),
                splat(1 - 4 * decay),
            )
            for chunk in range(width // LANES):
                k = chunk * LANES
                p, q = load(users, u + k), load(items, i + k)
                store(items, i + k, fma(pull, p, own * q))
                moved = _push(items, j0 + k, s0, keep, p, fma(pull, q, own * p))
                moved = _push(items, j1 + k, s1, keep, p, moved)
                moved = _push(items, j2 + k, s2, keep, p, moved)
                store(users, u + k, _push(items, j3 + k, s3, keep, p, moved))
        else:
            _partial_step(users, items, steps, step, width, s * splat(-rate), decay)


@inlined
def _row(steps: Ints, step: int, column: int, width: int) -> int:
    """A negative's offset. One that does not exist stands in as the positive."""
    negative = steps[np.uint64(step), column]
    offset: int = (steps[np.uint64(step), 1] if negative < 0 else negative) * width
    return offset


@inlined
def _sigmoids(users: Floats, items: Floats, steps: Ints, step: int, width: int) -> Lanes:
    """σ(−x) of the step's four triples."""
    u, i = steps[np.uint64(step), 0] * width, steps[np.uint64(step), 1] * width
    j0, j1 = _row(steps, step, 2, width), _row(steps, step, 3, width)
    j2, j3 = _row(steps, step, 4, width), _row(steps, step, 5, width)
    x0 = x1 = x2 = x3 = x = splat(0)
    for chunk in range(width // LANES):
        k = chunk * LANES
        p = load(users, u + k)
        x = fma(p, load(items, i + k), x)
        x0, x1 = fma(p, load(items, j0 + k), x0), fma(p, load(items, j1 + k), x1)
        x2, x3 = fma(p, load(items, j2 + k), x2), fma(p, load(items, j3 + k), x3)
    return simd.sigmoid_of_minus(simd.totals(x - x0, x - x1, x - x2, x - x3))


@inlined
def _partial_step(
    users: Floats, items: Floats, steps: Ints, step: int, width: int, s: Lanes, decay: np.float32
) -> None:
    """The same update for a step with fewer than four negatives."""
    u, i = steps[step, 0] * width, steps[step, 1] * width
    pull, count = splat(0), 0
    for slot in range(4):
        if steps[step, 2 + slot] >= 0:
            pull, count = pull - splat(lane(s, slot)), count + 1
    keep, own = splat(1 - decay), splat(1 - count * decay)
    for chunk in range(width // LANES):
        k = chunk * LANES
        p, q = load(users, u + k), load(items, i + k)
        store(items, i + k, fma(pull, p, own * q))
        moved = fma(pull, q, own * p)
        for slot in range(4):
            negative = steps[step, 2 + slot]
            if negative >= 0:
                moved = _push(items, negative * width + k, splat(lane(s, slot)), keep, p, moved)
        store(users, u + k, moved)


@inlined
def _push(items: Floats, at: int, force: Lanes, keep: Lanes, p: Lanes, moved: Lanes) -> Lanes:
    """Push a negative away from the user, and return the user's new value with the recoil."""
    q = load(items, at)
    store(items, at, fma(force, p, keep * q))
    return fma(force, q, moved)
