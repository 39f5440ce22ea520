"""Local Newton's kernels: the gradient and the sampled triples of each touched row."""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.data.request import Request
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.draws import below, mix
from bench.kernels.graph import (
    PairIndex,
    contains,
    degree,
    items_of,
    kept_before,
    nth_kept,
    was_removed,
)
from bench.kernels.simd import LANES, add_scaled, dot, load, splat, store
from bench.models.patched import PatchedTable

from .dense import DENSE, pull_released, sample_leavers, sample_released
from .fetching import AHEAD, fetch, fetch_all
from .step import FAR, BlockSample, Side, add_forces, clear, new_sample, solve, whole_lanes

#: The share of the pool that is drawn uniformly; the rest is drawn by popularity.
_UNIFORM = 0.25
#: A dense user, and an item row that moves far, use this many times as many samples.
_MORE = 8


class Forgotten(NamedTuple):
    """The request's distinct users and items, and where their pairs are among the request's."""

    users: Ints
    user_starts: Ints
    items: Ints
    item_starts: Ints
    item_order: Ints
    pair_users: Ints
    pair_items: Ints

    @classmethod
    def of(cls, request: Request) -> "Forgotten":
        pairs = request.pairs
        order = np.argsort(pairs.items, kind="stable")
        return cls(*_runs(pairs.users), *_runs(pairs.items[order]), order, pairs.users, pairs.items)


class NegativePool(NamedTuple):
    """Weighted items that stand for the whole catalogue. Popular ones are the hard negatives."""

    vectors: Floats
    weights: Floats
    #: Each item's place in the pool; the last, unused place for the others.
    places: Ints


def _runs(ascending: Ints) -> tuple[Ints, Ints]:
    starts = np.flatnonzero(np.concatenate(([True], ascending[1:] != ascending[:-1], [True])))
    return ascending[starts[:-1]], starts


@threaded
def move_rows(
    users: PatchedTable,
    items: PatchedTable,
    graph: PairIndex,
    forgotten: Forgotten,
    user_side: Side,
    item_side: Side,
    pool: NegativePool,
    key: np.uint64,
    threads: int,
) -> tuple[Floats, Floats]:
    """The new, padded vectors of the request's users and items; threads change no bit."""
    width = pool.vectors.shape[1]
    new_users = np.empty((len(forgotten.users), width), np.float32)
    new_items = np.empty((len(forgotten.items), width), np.float32)
    # For each pair, its gradient on the item's row: [0] × the user's vector + [1] × the item's.
    # For a dense user's pair, [2] and [3] are the weight and the margin of its released triples.
    pulls = np.zeros((len(forgotten.pair_users), 4), np.float32)
    lanes = min(threads, len(new_users))
    for lane in prange(lanes):
        rows = np.arange(np.int64(lane), len(new_users), lanes)
        _move_users(rows, users, items, graph, forgotten, user_side, pool, key, pulls, new_users)
    lanes = min(threads, len(new_items))
    for lane in prange(lanes):
        rows = np.arange(np.int64(lane), len(new_items), lanes)
        _move_items(rows, users, items, graph, forgotten, item_side, key, pulls, new_items)
    return new_users, new_items


@inlined
def _sum(values: Floats, size: int) -> float:
    whole = 0.0
    for at in range(size):
        whole += values[at]
    return whole


@inlined
def _fraction(bits: np.uint64) -> float:
    return below(bits, 1 << 30) / (1 << 30)


@kernel
def draw_pool(items: PatchedTable, starts: Ints, size: int, key: np.uint64) -> NegativePool:
    """A systematic sample by degree plus a constant, weighted by the inverse of its chances."""
    n_items, width = len(items.base), whole_lanes(items.base.shape[1])
    floor = starts[-1] / n_items * _UNIFORM / (1 - _UNIFORM)
    spacing = floor if size >= n_items else (starts[-1] + floor * n_items) / size
    room = whole_lanes(min(size, n_items))
    pool = NegativePool(
        np.zeros((room, width), np.float32),
        np.zeros(room, np.float32),
        np.full(n_items, room, np.int16),
    )
    offset, count = _fraction(mix(key, -2)), 0
    for point in range(min(size, n_items)):
        item, span = (point, 1) if size >= n_items else (0, n_items)
        while span > 1:
            probe = item + span // 2
            item = probe if starts[probe] + floor * probe <= (point + offset) * spacing else item
            span -= span // 2
        if pool.places[item] == room:
            pool.places[item] = count
            pool.weights[count] = max(1.0, spacing / (starts[item + 1] - starts[item] + floor))
            fetch(items, item, pool.vectors, count)
            count += 1
    return NegativePool(pool.vectors[: whole_lanes(count)], pool.weights, pool.places)


@kernel
def _move_users(
    which: Ints,
    users: PatchedTable,
    items: PatchedTable,
    graph: PairIndex,
    forgotten: Forgotten,
    side: Side,
    pool: NegativePool,
    key: np.uint64,
    pulls: Floats,
    moved: Floats,
) -> None:
    width, size = moved.shape[1], len(pool.vectors)
    usual = new_sample(side.samples, width)
    kept, chosen = new_sample(side.samples, width), np.empty(side.samples, np.int64)
    rows = np.zeros((3, width), np.float32)  # The user, the gradient, and one item.
    numbers = np.zeros((3, len(pool.weights) + LANES), np.float32)
    free, scores, forces = numbers[0], numbers[1], numbers[2]
    for row in which:
        user = forgotten.users[row]
        first, last = forgotten.user_starts[row], forgotten.user_starts[row + 1]
        own = items_of(graph, user)
        fetch(users, user, rows, 0)
        clear(rows, width, width)

        # The user's negatives: the pool without their own items.
        for place in range(size):
            free[place], forces[place] = pool.weights[place], 0
            scores[place] = dot(rows, 0, pool.vectors, place * width, width)
        for item in own:
            free[pool.places[item]] = 0
        had_negatives = _normalise(free, size)

        # The user's retained positives, or a systematic sample of them.
        n_kept, stride = 0, max(1.0, len(own) / side.samples)
        offset = _fraction(mix(key, user))
        for point in range(min(len(own), side.samples)):
            item = own[int((point + offset) * stride)]
            if not contains(forgotten.pair_items, first, last, item, item):
                chosen[n_kept] = item
                n_kept += 1
        fetch_all(items, chosen, n_kept, kept.features)
        retained = len(own) - (last - first)
        for place in range(n_kept):
            kept.margins[place] = dot(rows, 0, kept.features, place * width, width)
        for place in range(len(kept.weights)):
            kept.weights[place], kept.slopes[place] = (place < n_kept) / max(1, n_kept), 0

        # Each retained positive now draws a forgotten item as its negative this often.
        released = retained / (len(items.base) - retained)
        dense = len(own) > DENSE * len(items.base) and n_kept > 0
        for pair in range(first, last):
            fetch(items, forgotten.pair_items[pair], rows, 2)
            score = dot(rows, 0, rows, 2 * width, width)
            lost, gained = add_forces(scores, free, size, score, -1.0, forces), 0.0
            if not dense:
                gained = add_forces(kept.margins, kept.weights, n_kept, score, 1.0, kept.slopes)
            pulls[pair, 0] = -(lost + released * gained)
            pulls[pair, 1] = side.reg * (had_negatives - released)
            add_scaled(rows, width, pulls[pair, 0], rows, 2 * width, width)
        # The released triples displace others, so the user's own count falls by one a pair.
        add_scaled(rows, width, side.reg * had_negatives * (last - first), rows, 0, width)
        for place in range(size):
            add_scaled(rows, width, forces[place], pool.vectors, place * width, width)
        for place in range(n_kept):
            add_scaled(
                rows, width, released * kept.slopes[place], kept.features, place * width, width
            )

        count, gone = 0, 1 - retained / len(own)
        sample = new_sample(2 * _MORE * side.samples, width) if dense else usual
        if n_kept and had_negatives:
            wanted = _MORE * side.samples if dense else side.samples
            count = _pair_up(
                kept, n_kept, retained, pool, free, scores, forces, offset, wanted, sample
            )
        if dense:
            # The share of the user's negatives that are now forgotten items.
            share = (last - first) / (len(items.base) - retained) if had_negatives else 1.0
            freed = forgotten.pair_items[first:last]
            count = sample_released(
                items, freed, kept, n_kept, retained, share, rows, count, sample
            )
            gone = max(gone, share)
        solve(sample, count, rows, side.reg * retained, gone, side, moved, row)
        if dense:
            pull_released(items, freed, kept, n_kept, released, moved, row, pulls[first:last])


@kernel
def _normalise(weights: Floats, size: int) -> bool:
    whole = _sum(weights, size)
    if whole > 0:
        for at in range(0, size, LANES):
            store(weights, at, load(weights, at) * splat(1 / whole))
    return bool(whole > 0)


@kernel
def _pair_up(
    kept: BlockSample,
    n_kept: int,
    retained: int,
    pool: NegativePool,
    free: Floats,
    scores: Floats,
    chances: Floats,
    offset: float,
    count: int,
    sample: BlockSample,
) -> int:
    """A user's triples: the positives in turn, with negatives drawn by how hard they are."""
    size, width = pool.vectors.shape
    clear(chances, 0, size)
    typical = _sum(kept.margins, n_kept) / n_kept
    spacing = add_forces(scores, free, size, typical - 1, -1.0, chances) / count
    made, reached, positive = 0, 0.0, 0
    for place in range(size):
        reached += chances[place]
        while made < count and (made + offset) * spacing < reached:
            for k in range(0, width, LANES):
                gap = load(kept.features, positive * width + k) - load(
                    pool.vectors, place * width + k
                )
                store(sample.features, made * width + k, gap)
            sample.margins[made] = kept.margins[positive] - scores[place]
            sample.weights[made] = retained * spacing * free[place] / chances[place]
            made, positive = made + 1, positive + 1 if positive + 1 < n_kept else 0
    return made


@kernel
def _move_items(
    which: Ints,
    users: PatchedTable,
    items: PatchedTable,
    graph: PairIndex,
    forgotten: Forgotten,
    side: Side,
    key: np.uint64,
    pulls: Floats,
    moved: Floats,
) -> None:
    """An item is the positive in its holders' triples, and a negative in everyone else's."""
    width, (n_items, dim) = moved.shape[1], items.base.shape
    n_pairs, by_item = len(graph.users) - len(graph.removed), graph.removed_by_item
    starts, usual = graph.user_starts, new_sample(side.samples + side.samples // 2, width)
    who = np.empty(_MORE * len(usual.features), np.int64)
    partners = np.empty_like(who)
    rows = np.zeros((3, width), np.float32)  # The item, the gradient, and one other vector.
    for row in which:
        item = forgotten.items[row]
        pairs = forgotten.item_order[forgotten.item_starts[row] : forgotten.item_starts[row + 1]]
        leavers, bits = forgotten.pair_users[pairs], mix(mix(key, -3), item)
        fetch(items, item, rows, 0)
        clear(rows, width, width)
        released = 0.0
        for pair in pairs:
            released += pulls[pair, 2]
            fetch(users, forgotten.pair_users[pair], rows, 2)
            add_scaled(rows, width, pulls[pair, 0], rows, 2 * width, width)
            add_scaled(rows, width, pulls[pair, 1], rows, 0, width)

        # Short loops of independent look-ups, so that their cache misses overlap.
        holders = graph.item_order[graph.item_starts[item] : graph.item_starts[item + 1]]
        first = kept_before(by_item, graph.item_starts[item])
        n_holders = kept_before(by_item, graph.item_starts[item + 1]) - first
        lost = len(pairs) / n_holders
        effort = _MORE if lost >= FAR else 1
        plain = effort == 1 and not released
        sample = usual if plain else new_sample(len(who) + side.samples, width)
        as_positive = min(effort * side.samples, 16 * n_holders)
        others, offset = effort * (side.samples // 2), _fraction(bits)
        stride = n_holders / as_positive
        for at in range(as_positive):
            holder = nth_kept(by_item, first + int((at + offset) * stride))
            who[at] = graph.users[graph.item_order[holder]]
            partners[at] = below(mix(bits, at), n_items)
        for at in range(as_positive, as_positive + others):
            position = nth_kept(graph.removed, below(mix(bits, at), n_pairs))
            who[at], partners[at] = graph.users[position], graph.items[position]
        count, ridge = 0, float(n_holders - len(pairs))
        for at in range(as_positive):
            low, high = starts[who[at]], starts[who[at] + 1]
            simd.prefetch(graph.items, (low + high) // 2)
            simd.prefetch(graph.items, low + (high - low) * partners[at] // n_items)
        for at in range(as_positive + others):
            user, partner, positive = who[at], partners[at], at < as_positive
            if positive:
                owned = contains(graph.items, starts[user], starts[user + 1], partner, partner)
            else:
                owned = contains(holders, 0, len(holders), starts[user], starts[user + 1] - 1)
            if len(graph.removed) and owned:
                owned = not was_removed(graph, user, partner if positive else item)
            spare = max(1, n_items - degree(graph, user))
            weight = (stride * n_items if positive else n_pairs / others) / spare
            valid = not (owned | contains(leavers, 0, len(leavers), user, user))
            ridge += weight * (valid & (not positive))
            who[count], partners[count] = user, partner
            sample.weights[count] = weight if positive else -weight
            count += valid
        fetch_all(users, who, count, sample.features)
        for at in range(count):
            simd.prefetch_row(items.base, partners[min(at + AHEAD, count - 1)] * dim, dim)
            fetch(items, partners[at], rows, 2)
            ours = dot(sample.features, at * width, rows, 0, width)
            sample.margins[at] = ours - dot(sample.features, at * width, rows, 2 * width, width)
        if released:
            weights, margins = pulls[:, 2][pairs], pulls[:, 3][pairs]
            count = sample_leavers(users, leavers, weights, margins, side.samples, count, sample)
        solve(sample, count, rows, side.reg * (ridge + released), lost, side, moved, row)
