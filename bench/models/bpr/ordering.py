"""What BPR trains on in one epoch: groups, order and negatives, all from hashes.

Users and items are dealt into G groups. A cell is one user group's pairs with one item group, and
draws its negatives from that item group. Within a cell, pairs are in the order of their own hash:
dropping one leaves the order and the draws of the others as they were.
"""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Array, Ints
from bench.data.interactions import Interactions
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.draws import below, mix
from bench.kernels.simd import prefetch

#: The negatives of one positive that make one step together.
STEP = 4
BUCKETS = 64
ATTEMPTS = 16
RECORD = 2 + STEP


class Groups(NamedTuple):
    """Group g's rows are `members[starts[g]:starts[g + 1]]`; `places` is each row's index there."""

    of_row: Ints
    members: Ints
    starts: Ints
    places: Ints


class Epoch:
    """Room for one epoch's steps, which `arrange` fills.

    A step is (user, positive, four negatives), with −1 for a negative that does not exist. User
    group g's steps on item group h are `steps[cells[g, h]:cells[g, h + 1]]`.
    """

    users: Groups
    items: Groups

    def __init__(self, data: Interactions, groups: int, negatives: int) -> None:
        self.data, self._negatives = data, negatives
        self._per_pair = -(-negatives // STEP)
        #: The steps, with places in place of rows.
        self.placed_steps = np.empty((len(data) * self._per_pair, RECORD), np.int32)
        self.cells = np.empty((groups, groups + 1), np.int64)
        self._buckets = np.empty(len(data), np.uint16)

    def arrange(self, order_key: np.uint64, key: np.uint64) -> None:
        data, count = self.data, len(self.cells)
        self.users = deal(key, 0, data.n_users, count, None)
        self.items = deal(key, 1, data.n_items, count, None)
        _arrange(
            data.user_starts, data.items, self.users.members, self.users.starts, *self.items,
            order_key, key, self._negatives, self._buckets, self.placed_steps, self.cells,
        )  # fmt: skip

    @property
    def steps(self) -> Ints:
        items = np.append(self.items.members, np.int32(-1))[self.placed_steps[:, 1:]]
        return np.column_stack([self.users.members[self.placed_steps[:, 0]], items])

    def negatives_by_pair(self) -> Ints:
        """The arranged negatives in the order of the data, as (pairs, negatives)."""
        steps = self.steps
        steps = steps[np.lexsort((steps[:, 1], steps[:, 0]))]
        return steps[:, 2:].reshape(-1, self._per_pair * STEP)[:, : self._negatives]


@inlined
def _subject(keys: Array | None, row: int) -> int:
    if keys is None:
        return row
    return int(np.int64(keys[np.uint32(row)]))


@kernel
def deal(key: np.uint64, side: int, n_rows: int, count: int, keys: Array | None) -> Groups:
    """Deal rows into groups by a hash of their `keys`, or without those of their numbers."""
    # Negative subjects cannot collide with a user's draws under the same key.
    side_key = mix(key, -2 - side)
    of_row = np.empty(n_rows, np.uint8)
    starts = np.zeros(count + 2, np.int64)
    for row in range(n_rows):
        of_row[row] = below(mix(side_key, _subject(keys, row)), count)
        starts[of_row[row] + 2] += 1
    for group in range(count):
        starts[group + 2] += starts[group + 1]
    members, places = np.empty(n_rows, np.int32), np.empty(n_rows, np.int32)
    for row in range(n_rows):
        places[row] = starts[of_row[row] + 1]
        members[places[row]] = row
        starts[of_row[row] + 1] += 1
    return Groups(of_row, members, starts[:-1], places)


@threaded
def _arrange(
    starts: Ints,
    items: Ints,
    users: Ints,
    user_bounds: Ints,
    item_group: Ints,
    members: Ints,
    bounds: Ints,
    places: Ints,
    order_key: np.uint64,
    key: np.uint64,
    negatives: int,
    buckets: Array,
    steps: Ints,
    cells: Ints,
) -> None:
    firsts = first_pairs(starts, users, user_bounds)
    for group in prange(len(cells)):
        own = users[user_bounds[group] : user_bounds[group + 1]]
        marks = buckets[firsts[group] : firsts[group + 1]]
        cursor = lay_out(
            starts, items, own, item_group, order_key, marks, firsts[group], negatives,
            cells[group], None, None,
        )  # fmt: skip
        _fill(
            starts, items, own, user_bounds[group], Groups(item_group, members, bounds, places),
            key, negatives, marks, cursor, steps.reshape(-1),
        )  # fmt: skip


@kernel
def first_pairs(starts: Ints, users: Ints, bounds: Ints) -> Ints:
    """How many pairs the user groups before each one have."""
    firsts = np.zeros(len(bounds), np.int64)
    for group in range(len(bounds) - 1):
        firsts[group + 1] = firsts[group]
        for at in range(bounds[group], bounds[group + 1]):
            firsts[group + 1] += starts[users[at] + 1] - starts[users[at]]
    return firsts


@kernel
def lay_out(
    starts: Ints,
    items: Ints,
    users: Ints,
    item_group: Ints,
    key: np.uint64,
    buckets: Array,
    first_pair: int,
    negatives: int,
    cells: Ints,
    user_keys: Array | None,
    item_keys: Array | None,
) -> Ints:
    """The first pass of a counting sort of one user group's pairs.

    It notes each pair's bucket and where the `cells` start, and gives each bucket's first step.
    """
    cursor = np.zeros((len(cells) - 1) * BUCKETS + 1, np.int64)
    seen = np.uint64(0)
    for user in users:
        user_key = mix(key, _subject(user_keys, user))
        for at in range(starts[user], starts[user + 1]):
            item = items[np.uint64(at)]
            bits = mix(user_key, _subject(item_keys, item))
            bucket = item_group[np.uint32(item)] * BUCKETS + below(bits, BUCKETS)
            buckets[seen] = bucket
            cursor[np.uint64(bucket + 1)] += 1
            seen += np.uint64(1)
    pairs, per_pair = first_pair, -(-negatives // STEP)
    for bucket in range(len(cursor)):
        pairs += cursor[bucket]
        cursor[bucket] = pairs * per_pair
    for cell in range(len(cells)):
        cells[cell] = cursor[cell * BUCKETS]
    return cursor


@kernel
def _fill(
    starts: Ints,
    items: Ints,
    users: Ints,
    first_place: int,
    groups: Groups,
    key: np.uint64,
    negatives: int,
    buckets: Array,
    cursor: Ints,
    steps: Ints,
) -> None:
    """Write each pair's steps to their bucket, user by user, so that one table filters negatives.

    A draw that hits one of the user's items is put on a list and drawn again, without a branch
    that the CPU would mispredict.
    """
    _, members, bounds, places = groups
    per_pair, most = -(-negatives // STEP), 0
    for user in users:
        most = max(most, starts[user + 1] - starts[user])
    owned = np.zeros(len(members), np.uint8)
    # For each draw to redo: its bits, and its place in `steps` with the item group above it.
    again = np.empty((most * per_pair * STEP + 1, 2), np.uint64)
    seen = np.uint64(0)
    for number, user in enumerate(users):
        first, last = starts[user], starts[user + 1]
        for at in range(first, last):
            owned[np.uint32(places[np.uint32(items[np.uint64(at)])])] = 1
        user_key, waiting = mix(key, user), np.uint64(0)
        for at in range(first, last):
            item, bucket = items[np.uint64(at)], buckets[seen]
            group = np.uint64(bucket // BUCKETS)
            low, size = bounds[group], bounds[group + np.uint64(1)] - bounds[group]
            for step in range(per_pair):
                slot = np.uint64((cursor[bucket] + step) * RECORD)
                # Too many buckets fill at once for the CPU to foresee their next lines.
                prefetch(steps, np.int64(slot) + 24)
                steps[slot], steps[slot + np.uint64(1)] = (
                    first_place + number,
                    places[np.uint32(item)],
                )
                for two in range(STEP // 2):
                    bits = mix(user_key, (step * STEP + two << 32) + item)
                    for half in range(2):
                        here = slot + np.uint64(2 + 2 * two + half)
                        steps[here] = negative = low + below(bits, size)
                        again[waiting, 0], again[waiting, 1] = bits, here | group << np.uint64(56)
                        waiting += owned[np.uint32(negative)]
                        bits = bits << np.uint64(32) | bits >> np.uint64(32)
            cursor[bucket] += per_pair
            seen += np.uint64(1)
        _redraw(again, waiting, owned, members, bounds, steps)
        for at in range(first, last):
            owned[np.uint32(places[np.uint32(items[np.uint64(at)])])] = 0
    if negatives % STEP:
        first = cursor[-1] - len(buckets) * per_pair
        for step in range(first + per_pair - 1, cursor[-1], per_pair):
            for unused in range(negatives % STEP, STEP):
                steps[step * RECORD + 2 + unused] = -1


@inlined
def _redraw(
    again: Array, waiting: np.uint64, owned: Array, members: Ints, bounds: Ints, steps: Ints
) -> None:
    for attempt in range(ATTEMPTS + 1):
        count, waiting = waiting, np.uint64(0)
        for at in range(count):
            bits, where = mix(again[at, 0], attempt), again[at, 1]
            group, here = where >> np.uint64(56), where << np.uint64(8) >> np.uint64(8)
            low, high = bounds[group], bounds[group + np.uint64(1)]
            if attempt == ATTEMPTS:
                steps[here] = _scan(bits, owned, members, low, high)
                continue
            steps[here] = negative = low + below(bits, high - low)
            again[waiting, 0], again[waiting, 1] = bits, where
            waiting += owned[np.uint32(negative)]
        if not waiting:
            return


@inlined
def _scan(bits: np.uint64, owned: Array, members: Ints, low: int, high: int) -> int:
    """For a user who has nearly the whole group: the free place with the least hash, or −1."""
    least, negative = np.uint64(0), -1
    for at in range(low, high):
        if not owned[at]:
            draw = mix(bits, members[at])
            if negative < 0 or draw < least:
                least, negative = draw, at
    return negative
