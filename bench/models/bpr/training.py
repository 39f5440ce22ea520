"""BPR's stochastic gradient descent, threaded without losing determinism.

Each epoch deals users and items into G groups by hash. In round r, cell g trains user group g on
item group (g + r) mod G, and draws its negatives from that item group. The cells of a round share
no row, so the result does not depend on how many threads run them. Within a cell, pairs are in
the order of their own hash: dropping one leaves the order of the others as it was.
"""

from typing import NamedTuple

import numpy as np

from bench.arrays import Array, Floats, Ints, frozen
from bench.data.interactions import Interactions
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.draws import below, mix
from bench.kernels.membership import Owned, has, may_have
from bench.kernels.simd import LANES, fma, lane, load, splat, store

_BUCKETS = 256
_BATCH = 128
_ATTEMPTS = 16
#: The negatives of one positive that make one step together.
STEP = 4


class Groups(NamedTuple):
    """Group g's rows are `members[starts[g]:starts[g + 1]]`."""

    of_row: Ints
    members: Ints
    starts: Ints


class Trainer:
    """Runs epochs on one set of pairs."""

    def __init__(self, data: Interactions, groups: int, negatives: int) -> None:
        self.groups = groups
        self._data, self._negatives = data, negatives
        self._owned = Owned.of(data)
        self._order = np.empty((len(data), 2), np.int32)
        self._buckets = np.empty(len(data), np.uint16)

    def run_epoch(
        self,
        users: Floats,
        items: Floats,
        order_key: np.uint64,
        key: np.uint64,
        rates: Floats,
        reg: float,
    ) -> None:
        """Update the padded tables in place, with one learning rate per round."""
        item_groups, cells = self._arrange(order_key, key)
        _train_cells(
            users, items, self._order, cells, item_groups, self._owned, key, self._negatives,
            rates, reg,
        )  # fmt: skip

    def sequence(self, order_key: np.uint64, key: np.uint64) -> list[Ints]:
        """The (user, item) rows of each round of an epoch, in training order."""
        _, cells = self._arrange(order_key, key)
        count = self.groups
        return [
            np.concatenate(
                [self._order[slice(*cells[g, (g + r) % count :][:2])] for g in range(count)]
            )
            for r in range(count)
        ]

    def negatives(self, users: Ints, items: Ints, key: np.uint64) -> Ints:
        """The negatives that the epoch with this key draws for these pairs; −1 for none."""
        pairs = np.stack([users, items], axis=1).astype(np.int32)
        drawn = np.empty((len(pairs), -(-self._negatives // STEP) * STEP), np.int32)
        groups = _deal(key, 1, self._data.n_items, self.groups)
        _draw(pairs, groups, self._owned, key, self._negatives, drawn)
        return drawn[:, : self._negatives]

    def _arrange(self, order_key: np.uint64, key: np.uint64) -> tuple[Groups, Ints]:
        user_groups = _deal(key, 0, self._data.n_users, self.groups)
        item_groups = _deal(key, 1, self._data.n_items, self.groups)
        cells = _cell_starts(user_groups, self._data.user_starts)
        _sort(self._owned, user_groups, item_groups, order_key, self._buckets, self._order, cells)
        return item_groups, cells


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


@kernel
def _deal(key: np.uint64, side: int, n_rows: int, count: int) -> Groups:
    # Negative subjects cannot collide with a user's draws under the same key.
    side_key = mix(key, -2 - side)
    of_row = np.empty(n_rows, np.uint8)
    starts = np.zeros(count + 2, np.int64)
    for row in range(n_rows):
        of_row[row] = below(mix(side_key, row), count)
        starts[of_row[row] + 2] += 1
    for group in range(count):
        starts[group + 2] += starts[group + 1]
    members = np.empty(n_rows, np.int32)
    for row in range(n_rows):
        members[starts[of_row[row] + 1]] = row
        starts[of_row[row] + 1] += 1
    return Groups(of_row, members, starts[:-1])


@kernel
def _cell_starts(users: Groups, starts: Ints) -> Ints:
    """A row per user group, with where its pairs start; `_sort` fills in the cells' bounds."""
    count = len(users.starts) - 1
    cells = np.zeros((count, count + 1), np.int64)
    placed = 0
    for group in range(count):
        cells[group, 0] = placed
        for user in users.members[users.starts[group] : users.starts[group + 1]]:
            placed += starts[user + 1] - starts[user]
    return cells


@threaded
def _sort(
    owned: Owned,
    users: Groups,
    items: Groups,
    key: np.uint64,
    buckets: Array,
    order: Ints,
    cells: Ints,
) -> None:
    for group in prange(len(cells)):
        members = users.members[users.starts[group] : users.starts[group + 1]]
        _sort_group(owned, members, items.of_row, key, buckets, order, cells[group])


@kernel
def _sort_group(
    owned: Owned,
    users: Ints,
    item_group: Ints,
    key: np.uint64,
    buckets: Array,
    order: Ints,
    cells: Ints,
) -> None:
    """A counting sort of one user group's pairs by item group, then by hash."""
    starts, items = owned.starts, owned.items
    place = np.zeros((len(cells) - 1) * _BUCKETS + 1, np.int64)
    seen = cells[0]
    for user in users:
        user_key = mix(key, user)
        for item in items[starts[user] : starts[user + 1]]:
            bucket = item_group[np.uint32(item)] * _BUCKETS + below(mix(user_key, item), _BUCKETS)
            buckets[np.uint64(seen)] = bucket
            place[np.uint64(bucket + 1)] += 1
            seen += 1
    place[0] = seen = cells[0]
    for bucket in range(1, len(place)):
        place[bucket] += place[bucket - 1]
    for cell in range(len(cells)):
        cells[cell] = place[cell * _BUCKETS]
    for user in users:
        for item in items[starts[user] : starts[user + 1]]:
            slot = buckets[np.uint64(seen)]
            at = np.uint64(place[slot])
            order[at, 0], order[at, 1] = user, item
            place[slot] += 1
            seen += 1


@threaded
def _train_cells(
    users: Floats,
    items: Floats,
    order: Ints,
    cells: Ints,
    groups: Groups,
    owned: Owned,
    key: np.uint64,
    negatives: int,
    rates: Floats,
    reg: float,
) -> None:
    count = len(cells)
    for turn in range(count):
        for group in prange(count):
            cell = (np.int64(group) + turn) % count
            pairs = order[cells[group, cell] : cells[group, cell + 1]]
            _train_cell(users, items, pairs, groups, owned, key, negatives, rates[turn], reg)


@kernel
def _train_cell(
    users: Floats,
    items: Floats,
    pairs: Ints,
    groups: Groups,
    owned: Owned,
    key: np.uint64,
    negatives: int,
    rate: float,
    reg: float,
) -> None:
    drawn = np.empty((_BATCH, -(-negatives // STEP) * STEP), np.int32)
    for first in range(0, len(pairs), _BATCH):
        batch = pairs[first : first + _BATCH]
        _draw(batch, groups, owned, key, negatives, drawn)
        _descend(users, items, batch, drawn, np.float32(rate), np.float32(rate * reg))


@kernel
def _draw(
    pairs: Ints, groups: Groups, owned: Owned, key: np.uint64, negatives: int, drawn: Ints
) -> None:
    """Draw every slot without a branch, then redo the few that may have hit an owned item."""
    slots = drawn.shape[1]
    flat = drawn.reshape(-1)
    suspects = np.empty(len(pairs) * slots + 1, np.int32)
    n_suspects = 0
    for pair in range(len(pairs)):
        user, item = pairs[pair, 0], pairs[pair, 1]
        first, size = _group_of(groups, item)
        bits = _pair_key(key, user, item)
        for two in range(slots // 2):
            draws = mix(bits, two)
            for half in range(2):
                negative = groups.members[np.uint64(first + below(draws, size))]
                at = pair * slots + 2 * two + half
                flat[np.uint64(at)], suspects[np.uint64(n_suspects)] = negative, at
                n_suspects += may_have(owned, user, negative)
                draws <<= np.uint64(32)
    for at in suspects[:n_suspects]:
        pair = int(np.int64(np.uint32(at) // np.uint32(slots)))
        user, item = pairs[pair, 0], pairs[pair, 1]
        if has(owned, user, flat[at]):
            bits = mix(_pair_key(key, user, item), slots + at - pair * slots)
            flat[at] = _redraw(bits, groups, owned, user, item)
    for slot in range(negatives, slots):
        for pair in range(len(pairs)):
            drawn[pair, slot] = -1


@inlined
def _pair_key(key: np.uint64, user: int, item: int) -> np.uint64:
    return mix(key, int((np.int64(user) << 32) | item))


@inlined
def _group_of(groups: Groups, item: int) -> tuple[int, int]:
    group = groups.of_row[np.uint32(item)]
    first: int = groups.starts[group]
    return first, groups.starts[np.uint64(group + 1)] - first


@inlined
def _redraw(bits: np.uint64, groups: Groups, owned: Owned, user: int, item: int) -> int:
    first, size = _group_of(groups, item)
    negative: int = -1
    for attempt in range(_ATTEMPTS):
        negative = groups.members[first + below(mix(bits, attempt), size)]
        if not has(owned, user, negative):
            return negative
    # The user has nearly the whole group: take the free item with the least hash, if any.
    least, negative = np.uint64(0), -1
    for at in range(first, first + size):
        if not has(owned, user, groups.members[at]):
            lot = mix(bits, _ATTEMPTS + groups.members[at])
            if negative < 0 or lot < least:
                least, negative = lot, groups.members[at]
    return negative


@kernel
def _descend(
    users: Floats, items: Floats, pairs: Ints, drawn: Ints, rate: np.float32, decay: np.float32
) -> None:
    """For each positive, one step on the summed loss of each four of its triples."""
    width = users.shape[1]
    one = np.float32(1)
    for pair in range(len(pairs)):
        u, i = pairs[pair, 0] * width, pairs[pair, 1] * width
        if pair + 2 < len(pairs):
            simd.prefetch_row(users, pairs[pair + 2, 0] * width, width)
        for step in range(drawn.shape[1] // STEP):
            # A missing negative stands in as the positive itself, with weight 0.
            j0, w0 = _slot(drawn[pair, STEP * step], i, width)
            j1, w1 = _slot(drawn[pair, STEP * step + 1], i, width)
            j2, w2 = _slot(drawn[pair, STEP * step + 2], i, width)
            j3, w3 = _slot(drawn[pair, STEP * step + 3], i, width)
            x0 = x1 = x2 = x3 = x = splat(0)
            for chunk in range(width // LANES):
                k = chunk * LANES
                p = load(users, u + k)
                x = fma(p, load(items, i + k), x)
                x0 = fma(p, load(items, j0 + k), x0)
                x1 = fma(p, load(items, j1 + k), x1)
                x2 = fma(p, load(items, j2 + k), x2)
                x3 = fma(p, load(items, j3 + k), x3)
            s = simd.sigmoid_of_minus(simd.totals(x - x0, x - x1, x - x2, x - x3))
            s0, s1 = splat(-rate * w0) * splat(lane(s, 0)), splat(-rate * w1) * splat(lane(s, 1))
            s2, s3 = splat(-rate * w2) * splat(lane(s, 2)), splat(-rate * w3) * splat(lane(s, 3))
            pull = splat(0) - ((s0 + s1) + (s2 + s3))
            keep = splat(one - decay * ((w0 + w1) + (w2 + w3)))
            k0, k1 = splat(one - decay * w0), splat(one - decay * w1)
            k2, k3 = splat(one - decay * w2), splat(one - decay * w3)
            for chunk in range(width // LANES):
                k = chunk * LANES
                p, q = load(users, u + k), load(items, i + k)
                store(items, i + k, fma(pull, p, keep * q))
                moved = fma(pull, q, keep * p)
                moved = _push(items, j0 + k, s0, k0, p, moved)
                moved = _push(items, j1 + k, s1, k1, p, moved)
                moved = _push(items, j2 + k, s2, k2, p, moved)
                store(users, u + k, _push(items, j3 + k, s3, k3, p, moved))


@inlined
def _slot(negative: int, positive_at: int, width: int) -> tuple[int, np.float32]:
    if negative < 0:
        return positive_at, np.float32(0)
    return negative * width, np.float32(1)


@inlined
def _push(
    items: Floats, at: int, force: simd.Lanes, keep: simd.Lanes, p: simd.Lanes, moved: simd.Lanes
) -> simd.Lanes:
    """Push a negative away from the user, and return the user's new value with the recoil."""
    q = load(items, at)
    store(items, at, fma(force, p, keep * q))
    return fma(force, q, moved)
