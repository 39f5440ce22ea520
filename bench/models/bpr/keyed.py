"""An epoch of BPR whose draws are keyed on raw ids.

Users and items without pairs have no effect on it, so it is the same epoch before and after their
rows are dropped. Each cell has a ring of its items (`bench.kernels.ring`), and one draw picks
all four negatives of a step: the next four on the ring that the user does not have. That takes one
look-up, and it evens out the items' chances, as each depends on four arcs.
"""

import numpy as np

from bench.core.arrays import Array, Ints, Mask
from bench.data.interactions import Interactions
from bench.kernels.compiling import kernel, prange, threaded
from bench.kernels.draws import mix
from bench.kernels.ring import Rings, build_rings, node_at, pick, seek
from bench.kernels.simd import prefetch
from bench.models.bpr.ordering import (
    BUCKETS,
    RECORD,
    STEP,
    Epoch,
    Groups,
    deal,
    first_pairs,
    lay_out,
)


class KeyedEpoch(Epoch):
    """`catalogue` marks the items that can be negatives."""

    def __init__(self, data: Interactions, groups: int, negatives: int, catalogue: Mask) -> None:
        super().__init__(data, groups, negatives)
        self._catalogue = catalogue

    def arrange(self, order_key: np.uint64, key: np.uint64) -> None:
        data, count = self.data, len(self.cells)
        user_keys, item_keys = data.user_ids.keys, data.item_ids.keys
        self.users = deal(key, 0, data.n_users, count, user_keys)
        self.items = deal(key, 1, data.n_items, count, item_keys)
        _arrange(
            data.user_starts, data.items, self.users, self.items, user_keys, item_keys,
            self._catalogue, order_key, key, self._negatives, self._buckets, self.placed_steps,
            self.cells,
        )  # fmt: skip


@threaded
def _arrange(
    starts: Ints,
    items: Ints,
    user_groups: Groups,
    item_groups: Groups,
    user_keys: Array,
    item_keys: Array,
    catalogue: Mask,
    order_key: np.uint64,
    key: np.uint64,
    negatives: int,
    buckets: Array,
    steps: Ints,
    cells: Ints,
) -> None:
    _, users, user_bounds, _ = user_groups
    item_group, members, bounds, places = item_groups
    firsts = first_pairs(starts, users, user_bounds)
    drawable, drawable_keys, ring_bounds = _drawable(members, bounds, item_keys, catalogue)
    for group in prange(len(cells)):
        own = users[user_bounds[group] : user_bounds[group + 1]]
        marks = buckets[firsts[group] : firsts[group + 1]]
        cursor = lay_out(
            starts, items, own, item_group, order_key, marks, firsts[group], negatives,
            cells[group], user_keys, item_keys,
        )  # fmt: skip
        # Negative subjects, as in `deal`, which uses −2 and −3.
        rings = _rings(drawable, drawable_keys, ring_bounds, mix(mix(key, -4), group))
        _fill(
            starts, items, own, user_bounds[group], places, user_keys, item_keys, rings, key,
            negatives, marks, cursor, steps.reshape(-1),
        )  # fmt: skip


@kernel
def _drawable(
    members: Ints, bounds: Ints, keys: Array, catalogue: Mask
) -> tuple[Ints, Array, Ints]:
    """The places and the keys of the catalogue's items, and where each group starts among them."""
    places, own_keys = np.empty(len(members), np.int64), np.empty(len(members), np.uint64)
    own_bounds, count = np.zeros_like(bounds), 0
    for group in range(len(bounds) - 1):
        for place in range(bounds[group], bounds[group + 1]):
            places[count], own_keys[count] = place, keys[members[place]]
            count += catalogue[members[place]]
        own_bounds[group + 1] = count
    return places[:count], own_keys[:count], own_bounds


@kernel
def _rings(places: Ints, keys: Array, bounds: Ints, key: np.uint64) -> Rings:
    """One ring of places per item group."""
    nodes = np.empty_like(places)
    for at in range(len(places)):
        nodes[at] = node_at(mix(key, keys[at]), places[at])
    return build_rings(nodes, bounds)


@kernel
def _fill(
    starts: Ints,
    items: Ints,
    users: Ints,
    first_place: int,
    places: Ints,
    user_keys: Array,
    item_keys: Array,
    rings: Rings,
    key: np.uint64,
    negatives: int,
    buckets: Array,
    cursor: Ints,
    steps: Ints,
) -> None:
    """Write each pair's steps to their bucket, user by user, so that one table filters negatives.

    A user's look-ups come first, in a loop of their own, so that their cache misses overlap.
    """
    per_pair, most = -(-negatives // STEP), 0
    for user in users:
        most = max(most, starts[user + 1] - starts[user])
    owned, sought = np.zeros(len(places), np.uint8), np.empty(most, np.uint64)
    seen = 0
    for number, user in enumerate(users):
        first, degree = starts[user], starts[user + 1] - starts[user]
        for at in range(first, first + degree):
            owned[np.uint32(places[np.uint32(items[np.uint64(at)])])] = 1
        for step in range(per_pair):
            step_key = mix(mix(key, user_keys[user]), step)
            for at in range(degree):
                bits = mix(step_key, item_keys[np.uint32(items[np.uint64(first + at)])])
                group = np.uint64(buckets[np.uint64(seen + at)] // BUCKETS)
                sought[at] = seek(rings, group, node_at(bits, 0))
            for at in range(degree):
                bucket = buckets[np.uint64(seen + at)]
                slot = cursor[bucket] * RECORD
                cursor[bucket] += 1
                prefetch(steps, slot + 24)
                steps[np.uint64(slot)] = first_place + number
                steps[np.uint64(slot + 1)] = places[np.uint32(items[np.uint64(first + at)])]
                pick(rings, np.uint64(bucket // BUCKETS), sought[at], owned, steps, slot + 2, STEP)
                for unused in range(negatives - step * STEP, STEP):
                    steps[slot + 2 + unused] = -1
        seen += degree
        for at in range(first, first + degree):
            owned[np.uint32(places[np.uint32(items[np.uint64(at)])])] = 0
