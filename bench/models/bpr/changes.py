"""The triples that differ between training on some data and on a part of it.

Every draw is a hash, so they can be regenerated without a log. They are the forgotten pairs' own
triples, and those of the same users' other pairs whose negative changes, because a forgotten item
is no longer rejected.
"""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Array, Ints
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.draws import below, mix
from bench.kernels.graph import Graph, degree, items_of
from bench.models.bpr.ordering import ATTEMPTS, STEP, Epoch, deal
from bench.models.steps import NEGATIVE, POSITIVE, ROUND, SIGN, USER

_FREE, _KEPT, _FORGOTTEN = range(3)


class Requesters(NamedTuple):
    """Some users' items before a request. User n's kept items lie from `bounds[2 * n]` to
    `bounds[2 * n + 1]`, and their forgotten items from there to `bounds[2 * n + 2]`.
    """

    users: Ints
    bounds: Ints
    items: Ints


@kernel
def requesters_of(graph: Graph, users: Ints, pair_users: Ints, pair_items: Ints) -> Requesters:
    """`users` are the distinct users of the forgotten pairs, which are sorted."""
    bounds, size, pair = np.zeros(2 * len(users) + 1, np.int64), 0, 0
    for user in users:
        size += degree(graph, user)
    items, size = np.empty(size + 1, np.uint32), 0
    for number, user in enumerate(users):
        first = pair
        for item in items_of(graph, user):
            goes = pair < len(pair_users) and (pair_users[pair], pair_items[pair]) == (user, item)
            items[size], size, pair = item, size + 1 - goes, pair + goes
        bounds[2 * number + 1] = size
        for item in pair_items[first:pair]:
            items[size], size = item, size + 1
        bounds[2 * number + 2] = size
    return Requesters(users, bounds, items)


def changed_triples(
    requesters: Requesters, n_items: int, groups: int, negatives: int, keys: Array
) -> Ints:
    """The changes, epoch by epoch, under draws on row numbers. `keys` has one key per epoch."""
    lost = int(np.diff(requesters.bounds)[1::2].sum())
    room = 2 * negatives * lost + 64
    while True:
        found, counts = np.empty((len(keys), room, 5), np.int32), np.empty(len(keys), np.int64)
        _list(*requesters, n_items, groups, negatives, keys, found, counts)
        if counts.max() <= room:
            return np.concatenate([own[:count] for own, count in zip(found, counts, strict=True)])
        room = int(counts.max())


def differences(before: Epoch, after: Epoch, forgotten: Array, epoch: int) -> Ints:
    """The changes between two arranged epochs of any kind, at the cost of arranging them."""
    old, data = before.negatives_by_pair(), before.data
    new = np.full_like(old, -1)
    new[~forgotten] = after.negatives_by_pair()
    count, parts = len(before.cells), []
    for negatives, sign in ((old, -1), (new, 1)):
        at, slot = np.nonzero((old != new) & (negatives >= 0))
        users, items = data.users[at], data.items[at]
        turn = (before.items.of_row[items].astype(int) - before.users.of_row[users]) % count
        columns = users, items, negatives[at, slot], epoch * count + turn, np.full(len(at), sign)
        parts.append(np.column_stack(columns))
    return np.concatenate(parts, dtype=np.int32)


@threaded
def _list(
    users: Ints,
    bounds: Ints,
    items: Ints,
    n_items: int,
    groups: int,
    negatives: int,
    keys: Array,
    found: Ints,
    counts: Ints,
) -> None:
    for epoch in prange(len(keys)):
        requesters, first = Requesters(users, bounds, items), np.int64(epoch) * groups
        counts[epoch] = _of_epoch(
            requesters, n_items, groups, negatives, keys[epoch], first, found[epoch]
        )


@kernel
def _of_epoch(
    requesters: Requesters,
    n_items: int,
    groups: int,
    negatives: int,
    key: np.uint64,
    first_round: np.int64,
    found: Ints,
) -> int:
    """Repeat the draws of `ordering._fill`, and count the changes, even if there is no room."""
    users, spans, items = requesters
    of_item, members, bounds, places = deal(key, 1, n_items, groups, None)
    user_groups = deal(key, 0, len(users), groups, users).of_row
    status, affected = np.zeros(n_items, np.uint8), np.zeros(groups, np.uint8)
    most, count = int(np.max(spans[2::2] - spans[:-2:2])) + 1, 0
    chosen, draws = np.empty(most, np.uint32), np.empty((most * (negatives + 1), 3), np.uint64)
    for number, user in enumerate(users):
        first, middle, last = spans[2 * number], spans[2 * number + 1], spans[2 * number + 2]
        for item in items[middle:last]:
            affected[of_item[item]], status[places[item]] = 1, _FORGOTTEN
        # A pair draws from its item's group, so only groups with a forgotten item can change.
        kept, user_key = np.uint64(0), mix(key, user)
        for at in range(np.uint64(first), np.uint64(middle)):
            chosen[kept] = items[at]
            kept += affected[of_item[items[at]]]
        for at in range(kept):
            status[np.uint32(places[chosen[at]])] = _KEPT
        size = _first_draws(chosen[:kept], user_key, negatives, of_item, bounds, status, draws, 0)
        size = _freed_draws(draws, size, of_item, bounds, status)
        freed = size
        size = _first_draws(
            items[middle:last], user_key, negatives, of_item, bounds, None, draws, size
        )
        for at in range(size):
            item, group = draws[at, 2], np.int64(of_item[draws[at, 2]])
            low, high = bounds[group], bounds[group + 1]
            new = _drawn(draws[at, 0], status, _KEPT, members, low, high) if at < freed else -1
            old = _drawn(draws[at, 0], status, _KEPT | _FORGOTTEN, members, low, high)
            for place, sign in ((old, -1), (new, 1)):
                if old != new and place >= 0 and count < len(found):
                    found[count, USER], found[count, POSITIVE] = user, item
                    found[count, NEGATIVE], found[count, SIGN] = members[place], sign
                    found[count, ROUND] = first_round + (group - user_groups[number]) % groups
                count += old != new and place >= 0
        for at in range(kept):
            status[np.uint32(places[chosen[at]])] = _FREE
        for item in items[middle:last]:
            affected[of_item[item]], status[places[item]] = 0, _FREE
    return count


@inlined
def _first_draws(
    items: Ints,
    user_key: np.uint64,
    negatives: int,
    of_item: Ints,
    bounds: Ints,
    status: Array | None,
    draws: Array,
    start: int,
) -> int:
    """List these pairs' draws as (first bits, latest bits, item), and give the list's new size.

    With a `status`, a draw that hits a free item is left out, since no request can change it.
    """
    size = np.uint64(start)
    for item in items:
        low, count = bounds[of_item[item]], bounds[of_item[item] + 1] - bounds[of_item[item]]
        for two in range((negatives + 1) // 2):
            bits = mix(user_key, (two // (STEP // 2) * STEP + two % (STEP // 2) << 32) + item)
            for half in range(2):
                draws[size, 0], draws[size, 1], draws[size, 2] = bits, bits, item
                hits = status is None or status[np.uint32(low + below(bits, count))] != _FREE
                size += np.uint64(hits & (2 * two + half < negatives))
                bits = bits << np.uint64(32) | bits >> np.uint64(32)
    return int(np.int64(size))


@inlined
def _freed_draws(draws: Array, size: int, of_item: Ints, bounds: Ints, status: Array) -> int:
    """Draw again while a kept item is hit. Keep only the draws that may end on a forgotten one."""
    left = np.uint64(size)
    for attempt in range(ATTEMPTS + 1):
        count, left, waiting = left, np.uint64(0), 0
        for at in range(count):
            first, bits, item = draws[at, 0], draws[at, 1], draws[at, 2]
            low, high = bounds[of_item[item]], bounds[of_item[item] + 1]
            hit = status[np.uint32(low + below(bits, high - low))]
            later = mix(bits, attempt)
            draws[left, 0], draws[left, 1], draws[left, 2] = (
                first,
                later if hit == _KEPT else bits,
                item,
            )
            left, waiting = left + np.uint64(hit != _FREE), waiting + (hit == _KEPT)
        if not waiting:
            break
    return int(np.int64(left))


@inlined
def _drawn(
    bits: np.uint64, status: Array, rejected: int, members: Ints, low: int, high: int
) -> int:
    """The place that a draw ends on, or −1."""
    for attempt in range(ATTEMPTS + 1):
        place = low + below(bits, high - low)
        if not status[np.uint32(place)] & rejected:
            return place
        bits = mix(bits, attempt)
    least, place = np.uint64(0), -1
    for at in range(low, high):
        if not status[at] & rejected and (place < 0 or mix(bits, members[at]) < least):
            least, place = mix(bits, members[at]), at
    return place
