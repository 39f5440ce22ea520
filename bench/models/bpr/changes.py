"""The triples that differ between training on some data and on a part of it.

Every draw is a hash, so they can be regenerated without a log. They are the forgotten pairs' own
triples, and those of the same users' other pairs whose negatives change, because a forgotten item
is no longer rejected or has left the catalogue.

Sorting every ring would cost more than all the rest. So a ring gets only its nodes in the arcs
around the forgotten items and their draws, and is built whole if a change reaches beyond those.
"""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Array, Ints
from bench.data.request import Request
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.draws import mix, mix_spread, spread
from bench.kernels.graph import PairIndex, items_of
from bench.kernels.ring import END, Rings, build_rings, node_at, seek
from bench.models.bpr.ordering import STEP, groups_of, ring_key, step_key
from bench.models.steps import NEGATIVE, POSITIVE, ROUND, SIGN, USER

#: The bits of an item's status: it cannot be the user's negative before the request, or after it.
_BEFORE, _AFTER = 1, 2
_ARCS = 512
#: The arcs on each side of a point of interest hold about so many items that the user lacks.
_MARGIN = 20


class Requesters(NamedTuple):
    """The request as compiled code reads it.

    Requester n's kept items lie from `bounds[2 * n]` to `bounds[2 * n + 1]`, and their forgotten
    items from there to `bounds[2 * n + 2]`.
    """

    users: Ints
    keys: Array
    bounds: Ints
    items: Ints
    #: The items that lose all their pairs.
    leaving: Ints


class _Draws(NamedTuple):
    """What an epoch's negatives follow from."""

    key: np.uint64
    first_round: int
    negatives: int
    item_keys: Array
    #: Each item's group.
    of_item: Array
    #: The items that have pairs before the request, their groups and their `spread` keys.
    drawable: Ints
    drawable_groups: Array
    drawable_keys: Array


def changed_triples(request: Request, groups: int, negatives: int, keys: Array) -> Ints:
    """The requesters' changed triples, epoch by epoch. `keys` has one key per epoch."""
    train, pairs = request.train, request.pairs
    users, firsts = np.unique(pairs.users, return_index=True)
    bounds, items = _kept_then_forgotten(
        PairIndex.of(train), users, np.append(firsts, len(pairs)), pairs.items
    )
    leaving = request.emptied_items.astype(np.uint32)
    asking = Requesters(users, train.user_ids.keys[users], bounds, items, leaving)
    catalogue = train.item_ids.keys, np.flatnonzero(train.item_degrees).astype(np.uint32)
    room = 3 * negatives * len(pairs) + 64
    while True:
        found, counts = np.empty((len(keys), room, 5), np.int32), np.empty(len(keys), np.int64)
        _list(asking, *catalogue, groups, negatives, keys, found, counts)
        if counts.max() <= room:
            return np.concatenate([own[:count] for own, count in zip(found, counts, strict=True)])
        room = int(counts.max())


@kernel
def _kept_then_forgotten(
    graph: PairIndex, users: Ints, firsts: Ints, lost: Ints
) -> tuple[Ints, Ints]:
    starts, bounds = graph.user_starts, np.zeros(2 * len(users) + 1, np.int64)
    items, size = np.empty((starts[users + 1] - starts[users]).sum() + 1, np.uint32), 0
    for number, user in enumerate(users):
        pair, last = firsts[number], firsts[number + 1]
        for item in items_of(graph, user):
            goes = pair < last and lost[pair] == item
            items[size], size, pair = item, size + 1 - goes, pair + goes
        bounds[2 * number + 1] = size
        for item in lost[firsts[number] : last]:
            items[size], size = item, size + 1
        bounds[2 * number + 2] = size
    return bounds, items


@threaded
def _list(
    asking: Requesters,
    item_keys: Array,
    drawable: Ints,
    groups: int,
    negatives: int,
    keys: Array,
    found: Ints,
    counts: Ints,
) -> None:
    drawable_keys = np.empty(len(drawable), np.uint64)
    for at, item in enumerate(drawable):
        drawable_keys[at] = spread(item_keys[item])
    for epoch in prange(len(keys)):
        key, first_round = keys[epoch], int(np.int64(epoch)) * groups
        of_item = groups_of(key, 1, item_keys, groups)
        catalogue = drawable, of_item[drawable], drawable_keys
        draws = _Draws(key, first_round, negatives, item_keys, of_item, *catalogue)
        counts[epoch] = _of_epoch(asking, draws, groups, found[epoch])


@kernel
def _of_epoch(asking: Requesters, draws: _Draws, groups: int, found: Ints) -> int:
    """List an epoch's changes, and count them even if there is no room."""
    of_user, count = groups_of(draws.key, 0, asking.keys, groups), 0
    status, chosen = np.zeros(len(draws.of_item), np.uint8), np.empty_like(asking.items)
    for group in range(groups):
        own = np.flatnonzero(of_user == group)
        near = _arcs_of_interest(asking, own, draws, groups, group)
        while len(own):
            rings = _rings(draws, near, group)
            scratch = status, chosen, np.empty(groups, np.uint8), np.zeros(near.shape, np.int32)
            more = _of_group(asking, own, draws, rings, near, group, scratch, found[count:])
            if more >= 0:
                count += more
                break
            near[:], status[:] = 1, 0
    return count


@kernel
def _arcs_of_interest(
    asking: Requesters, own: Ints, draws: _Draws, groups: int, group: int
) -> Array:
    """For each ring of a user group, the arcs near the forgotten items and their draws."""
    near, bounds = np.zeros((groups, _ARCS), np.uint8), asking.bounds
    on_ring, widest = ring_key(draws.key, group), 0
    for number in own:
        free = max(len(draws.drawable) - (bounds[2 * number + 2] - bounds[2 * number]), 1)
        reach = min(_MARGIN * _ARCS * groups // free + 1, _ARCS // 2)
        widest = max(widest, reach)
        for item in asking.items[bounds[2 * number + 1] : bounds[2 * number + 2]]:
            arcs, item_key = near[draws.of_item[item]], draws.item_keys[item]
            _mark(arcs, mix(on_ring, item_key), -reach, reach)
            for step in range(-(-draws.negatives // STEP)):
                user_key = step_key(draws.key, spread(asking.keys[number]), step)
                _mark(arcs, mix(user_key, item_key), 0, reach)
    for item in asking.leaving:
        _mark(near[draws.of_item[item]], mix(on_ring, draws.item_keys[item]), -widest, widest)
    return near


@inlined
def _mark(arcs: Array, bits: np.uint64, first: int, last: int) -> None:
    for offset in range(first, last + 1):
        arcs[np.uint64(_arc(node_at(bits, 0)) + offset & _ARCS - 1)] = 1


@inlined
def _arc(node: int) -> int:
    return int(np.int64(np.uint64(node) // np.uint64(END // _ARCS)))


@kernel
def _rings(draws: _Draws, near: Array, group: int) -> Rings:
    """A user group's rings, with only the nodes in the arcs that are `near`."""
    key, keys, of_item = ring_key(draws.key, group), draws.drawable_keys, draws.drawable_groups
    arcs, wanted, flat = (
        np.empty(len(keys), np.uint32),
        np.empty(len(keys) + 1, np.uint32),
        near.ravel(),
    )
    for at in range(len(keys)):  # This loop is vectorised.
        arcs[at] = of_item[at] * _ARCS + _arc(node_at(mix_spread(key, keys[at]), 0))
    size = np.uint64(0)
    for at in range(len(keys)):
        wanted[size] = at
        size += flat[arcs[at]]
    bounds, nodes = np.zeros(len(near) + 2, np.int64), np.empty(size, np.int64)
    for at in wanted[:size]:
        bounds[of_item[at] + 2] += 1
    for ring in range(len(near)):
        bounds[ring + 2] += bounds[ring + 1]
    for at in wanted[:size]:
        nodes[bounds[of_item[at] + 1]] = node_at(mix_spread(key, keys[at]), draws.drawable[at])
        bounds[of_item[at] + 1] += 1
    return build_rings(nodes, bounds[:-1])


@inlined
def _of_group(
    asking: Requesters,
    own: Ints,
    draws: _Draws,
    rings: Rings,
    near: Array,
    group: int,
    scratch: tuple[Array, Ints, Array, Ints],
    found: Ints,
) -> int:
    """List and count the changes of one user group; −1 if one reaches beyond the `near` arcs."""
    (status, chosen, affected, exposed), of_item, count = scratch, draws.of_item, 0
    for number in own:
        first, middle, last = asking.bounds[2 * number : 2 * number + 3]
        # A pair draws from its item's group, so only groups that lose an item can change.
        for ring in range(len(affected)):
            affected[ring] = 0
        for item in asking.leaving:
            affected[of_item[item]], status[item] = 1, _AFTER
        for item in asking.items[middle:last]:
            affected[of_item[item]] = 1
        size = np.uint64(0)
        for item in asking.items[first:last]:
            chosen[size] = item
            size += affected[of_item[item]]
        kept = np.int64(size) - (last - middle)
        for at, item in enumerate(chosen[:size]):
            status[item] |= _BEFORE | _AFTER * (at < kept)
        for freed in (asking.items[middle:last], asking.leaving):
            for item in freed[: len(freed) * (kept > 0)]:
                node = node_at(mix(ring_key(draws.key, group), draws.item_keys[item]), 0)
                for offset in range(_arcs_before(rings, of_item[item], node, status)):
                    exposed[of_item[item], _arc(node) - offset & _ARCS - 1] = number + 1
        for step in range(-(-draws.negatives // STEP)):
            user_key = step_key(draws.key, spread(asking.keys[number]), step)
            wanted = min(STEP, draws.negatives - step * STEP)
            for at, item in enumerate(chosen[:size]):
                ring, earlier = of_item[item], count
                draw = node_at(mix(user_key, draws.item_keys[item]), 0)
                if at < kept and exposed[ring, np.uint64(_arc(draw))] != number + 1:
                    continue
                count, arcs = _walk(rings, ring, draw, status, wanted, at < kept, found, count)
                for offset in range(arcs if count > earlier or at >= kept else 0):
                    if not near[ring, _arc(draw) + offset & _ARCS - 1]:
                        return -1
                for new in range(earlier, min(count, len(found))):
                    found[new, USER], found[new, POSITIVE] = asking.users[number], item
                    found[new, ROUND] = draws.first_round + (ring - group) % len(near)
        for item in chosen[:size]:
            status[item] = 0
    return count


@inlined
def _arcs_before(rings: Rings, ring: int, node: int, status: Array) -> int:
    """From how many arcs, up to this node's own, a draw can get as far as the node."""
    first, size = rings.bounds[ring] + 2 * ring, rings.bounds[ring + 1] - rings.bounds[ring]
    at, free = np.int64(seek(rings, np.uint64(ring), node)) - first, 0
    for back in range(1, size):
        earlier = rings.nodes[first + at - back + size * (back > at)]
        free += status[np.uint32(earlier)] == 0
        if free == STEP:
            return min(_arc(node) - _arc(earlier) + _ARCS * (back > at) + 1, _ARCS)
    return _ARCS


@inlined
def _walk(
    rings: Rings,
    ring: int,
    draw: int,
    status: Array,
    wanted: int,
    is_kept: bool,
    found: Ints,
    count: int,
) -> tuple[int, int]:
    """Pick a step's negatives for both data at once, and list those that only one gets.

    Returns the list's new size, and the number of arcs that the walk has touched.
    """
    at, node, laps = seek(rings, np.uint64(ring), draw), draw, 0
    old, new = wanted, wanted * is_kept
    while old + new and laps <= wanted:
        node = rings.nodes[at]
        if node == END:
            at, laps = np.uint64(rings.bounds[ring] + 2 * ring), laps + 1
            continue
        before = (old > 0) & (status[np.uint32(node)] & _BEFORE == 0)
        after = (new > 0) & (status[np.uint32(node)] & _AFTER == 0)
        if before != after and count < len(found):
            found[count, NEGATIVE], found[count, SIGN] = np.int32(node), 1 if after else -1
        at, old, new = at + np.uint64(1), old - before, new - after
        count += before != after
    return count, min(laps * _ARCS + _arc(node) - _arc(draw) + 1, _ARCS)
