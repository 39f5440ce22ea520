"""Uniform negatives that are keyed on raw ids, and drawn from the items that have pairs."""

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Ints, frozen
from bench.data.interactions import Interactions
from bench.kernels.compiling import kernel, prange, threaded
from bench.kernels.draws import mix
from bench.kernels.ring import Rings, build_rings, node_at, pick, seek

#: A draw first chooses among so many rings, which evens out the items' chances.
RINGS = 16
_BLOCKS = 16


def ring_keys(purpose: np.uint64) -> Array:
    """An item's point on ring r is a hash of `ring_keys(purpose)[r]` and its id."""
    return hashing.draw(hashing.key(int(purpose), "rings"), np.arange(RINGS))


def draw_keyed_negatives(
    data: Interactions, users: Ints, items: Ints, count: int, purpose: np.uint64
) -> Ints:
    """As `draw_negatives`, for pairs of `data`. No row number and no idle id has any effect."""
    drawn = np.empty((len(users), count), np.int32)
    keys, catalogue = (data.user_ids.keys, data.item_ids.keys), np.flatnonzero(data.item_degrees)
    rings = _rings(catalogue, keys[1], ring_keys(purpose))
    pairs = frozen(users, np.int32), frozen(items, np.int32)
    _draw(data.user_starts, data.items, *keys, *rings, *pairs, purpose, drawn)
    return drawn


@kernel
def _rings(catalogue: Ints, item_keys: Array, keys: Array) -> Rings:
    nodes = np.empty((RINGS, len(catalogue)), np.int64)
    for ring in range(RINGS):
        for at, item in enumerate(catalogue):
            nodes[ring, at] = node_at(mix(keys[ring], item_keys[item]), item)
    return build_rings(nodes.reshape(-1), np.arange(RINGS + 1) * len(catalogue))


@threaded
def _draw(
    starts: Ints,
    owned: Ints,
    user_keys: Array,
    item_keys: Array,
    nodes: Ints,
    guide: Ints,
    bounds: Ints,
    users: Ints,
    items: Ints,
    key: np.uint64,
    drawn: Ints,
) -> None:
    for block in prange(_BLOCKS):
        at = slice(len(users) * block // _BLOCKS, len(users) * (block + 1) // _BLOCKS)
        rings = Rings(nodes, guide, bounds)
        _draw_block(
            starts, owned, user_keys, item_keys, rings, users[at], items[at], key, drawn[at]
        )


@kernel
def _draw_block(
    starts: Ints,
    owned: Ints,
    user_keys: Array,
    item_keys: Array,
    rings: Rings,
    users: Ints,
    items: Ints,
    key: np.uint64,
    drawn: Ints,
) -> None:
    has, own = np.zeros(len(item_keys), np.uint8), owned[:0]
    for pair, user in enumerate(users):
        if pair == 0 or user != users[pair - 1]:
            has[own] = 0
            own = owned[starts[user] : starts[user + 1]]
            has[own] = 1
        if len(own) == rings.bounds[1]:
            drawn[pair] = -1
            continue
        pair_key = mix(mix(key, user_keys[user]), item_keys[items[pair]])
        for slot in range(drawn.shape[1]):
            bits = mix(pair_key, slot)
            ring = bits & np.uint64(RINGS - 1)
            pick(
                rings,
                ring,
                seek(rings, ring, node_at(bits, 0)),
                has,
                1,
                drawn[pair, slot : slot + 1],
            )
