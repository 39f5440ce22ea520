"""Gradients and Hessian-vector products of the BPR loss.

For a triple let d = q_i − q_j, x = p·d and s = σ(−x). Along a direction v, x changes by
x' = v_p·d + p·v_d. The gradient and the product both have the form

    user row += a·d + b·v_d,    positive's row += a·p + b·v_p,    negative's row −= the same,

the gradient with a = −s and b = 0, the product with a = s(1 − s)·x' and b = −s. Gauss-Newton
drops b. The regulariser adds a multiple of each row, by how many triples it is in.
"""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Array, Floats, Ints, Mask
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.simd import LANES, fma, load, splat, store

GRADIENT, GAUSS_NEWTON, HESSIAN = range(3)
#: Triples that are summed together: enough to use each item's row many times in a pass.
_CHOSEN = 1 << 19
_AHEAD = 8


class _Sums(NamedTuple):
    rows: Floats
    direction: Floats
    users: Floats
    items: Floats
    #: Each triple's three rows.
    chosen: Ints
    #: Each triple's a, then each one's b.
    forces: Floats


@kernel
def count_triples(users: Ints, items: Ints, negatives: Ints, n_users: int, n_rows: int) -> Array:
    counts = np.zeros(n_rows, np.int64)
    for pair in range(len(users)):
        for slot in range(negatives.shape[1]):
            if negatives[pair, slot] >= 0:
                counts[np.uint64(users[pair])] += 1
                counts[np.uint64(n_users + items[pair])] += 1
                counts[np.uint64(n_users + negatives[pair, slot])] += 1
    return counts


@threaded
def accumulate(
    rows: Floats,
    direction: Floats,
    n_users: int,
    users: Ints,
    items: Ints,
    negatives: Ints,
    bounds: Ints,
    mode: int,
    label: float,
    scale: float,
    ridge: Floats,
    partial: Floats,
    result: Floats,
) -> None:
    width = rows.shape[1]
    moves = np.empty(len(rows), np.bool_)
    for row in prange(len(rows)):
        at = np.int64(row) * width
        moves[row] = mode == GRADIENT or simd.dot(direction, at, direction, at, width) != 0
        for chunk in range(width // LANES):
            k = at + chunk * LANES
            store(result, k, splat(ridge[row]) * load(direction, k))
    for block in prange(len(partial)):
        part = slice(bounds[block], bounds[block + 1])
        _sum_block(
            rows, direction, n_users, users[part], items[part], negatives[part], moves, mode,
            label, scale, result, partial[block],
        )  # fmt: skip
    for item in prange(partial.shape[1]):
        for block in range(len(partial)):
            source = (block * partial.shape[1] + np.int64(item)) * width
            simd.add_scaled(result, (n_users + np.int64(item)) * width, 1.0, partial, source, width)


@kernel
def _sum_block(
    rows: Floats,
    direction: Floats,
    n_users: int,
    users: Ints,
    items: Ints,
    negatives: Ints,
    moves: Mask,
    mode: int,
    label: float,
    scale: float,
    user_sums: Floats,
    item_sums: Floats,
) -> None:
    """Collect the triples that the direction touches, and sum them."""
    for at in range(item_sums.size // LANES):
        store(item_sums, at * LANES, splat(0))
    room, size = min(_CHOSEN, negatives.size) + LANES, 0
    chosen, forces = np.empty((room, 3), np.int32), np.zeros((2, room), np.float32)
    for pair in range(len(users)):
        u, i = np.uint64(users[pair]), np.uint64(n_users + items[pair])
        for slot in range(negatives.shape[1]):
            j, end = n_users + negatives[pair, slot], np.uint64(size)
            chosen[end, 0], chosen[end, 1], chosen[end, 2] = u, i, j
            size += (j >= n_users) & (moves[u] | moves[i] | moves[np.uint64(j)])
            if size == _CHOSEN or (pair == len(users) - 1 and slot == negatives.shape[1] - 1):
                sums = _Sums(rows, direction, user_sums, item_sums, chosen[:size], forces)
                _sum(sums, mode, label, scale)
                size = 0


@kernel
def _sum(sums: _Sums, mode: int, label: float, scale: float) -> None:
    # With the default width as a constant, the compiler unrolls the loops over a row.
    if sums.rows.shape[1] == 64:
        _passes(sums, 64, mode, label, scale)
    else:
        _passes(sums, sums.rows.shape[1], mode, label, scale)


@inlined
def _passes(sums: _Sums, width: int, mode: int, label: float, scale: float) -> None:
    """Items come in no order. A pass reads one table of them, which a cache can hold."""
    if mode == GAUSS_NEWTON:  # The full Hessian's next pass reads v_d anyway.
        _change_by_items(sums, width)
    _add_to_users(sums, width, mode, label, scale)
    _add_to_items(sums, width, mode)


@inlined
def _change_by_items(sums: _Sums, width: int) -> None:
    """Leave p·v_d in place of each triple's a."""
    rows, v, _, _, chosen, forces = sums
    for triple in range(len(chosen)):
        _fetch_ahead(v, 0, chosen, triple, width)
        u, i, j = _offsets(chosen, triple, width)
        change = splat(0)
        for chunk in range(width // LANES):
            k = chunk * LANES
            change = fma(load(rows, u + k), load(v, i + k) - load(v, j + k), change)
        forces[0, np.uint64(triple)] = simd.total(change)


@inlined
def _add_to_users(sums: _Sums, width: int, mode: int, label: float, scale: float) -> None:
    """Eight triples at a time: margins and their changes, then a and b for all, then the sums."""
    rows, v, user_sums, _, chosen, forces = sums
    second = forces.shape[1]
    for first in range(0, len(chosen), LANES):
        last = min(first + LANES, len(chosen))
        for triple in range(first, last):
            _fetch_ahead(rows, 0, chosen, triple, width)
            if mode == HESSIAN:
                _fetch_ahead(v, 0, chosen, triple, width)
            u, i, j = _offsets(chosen, triple, width)
            x = by_user = by_items = splat(0)
            for chunk in range(width // LANES):
                k = chunk * LANES
                p, d = load(rows, u + k), load(rows, i + k) - load(rows, j + k)
                x = fma(p, d, x)
                if mode != GRADIENT:
                    by_user = fma(load(v, u + k), d, by_user)
                if mode == HESSIAN:
                    by_items = fma(p, load(v, i + k) - load(v, j + k), by_items)
            known = forces[0, np.uint64(triple)] if mode == GAUSS_NEWTON else np.float32(0)
            forces[0, np.uint64(triple)] = known + simd.total(by_user + by_items)
            forces[1, np.uint64(triple)] = simd.total(x)
        s = simd.sigmoid_of_minus(load(forces, second + first))
        a = splat(1 - label) - s if mode == GRADIENT else s * (splat(1) - s) * load(forces, first)
        store(forces, first, a * splat(scale))
        store(forces, second + first, s * splat(-scale))
        for triple in range(first, last):
            u, i, j = _offsets(chosen, triple, width)
            a, b = splat(forces[0, np.uint64(triple)]), splat(forces[1, np.uint64(triple)])
            for chunk in range(width // LANES):
                k = chunk * LANES
                summed = fma(a, load(rows, i + k) - load(rows, j + k), load(user_sums, u + k))
                if mode == HESSIAN:
                    summed = fma(b, load(v, i + k) - load(v, j + k), summed)
                store(user_sums, u + k, summed)


@inlined
def _add_to_items(sums: _Sums, width: int, mode: int) -> None:
    rows, v, _, item_sums, chosen, forces = sums
    first_item = rows.size - item_sums.size
    for triple in range(len(chosen)):
        _fetch_ahead(item_sums, first_item, chosen, triple, width)
        u, i, j = _offsets(chosen, triple, width)
        i, j = i - first_item, j - first_item
        a, b = splat(forces[0, np.uint64(triple)]), splat(forces[1, np.uint64(triple)])
        for chunk in range(width // LANES):
            k = chunk * LANES
            force = a * load(rows, u + k)
            if mode == HESSIAN:
                force = fma(b, load(v, u + k), force)
            store(item_sums, i + k, load(item_sums, i + k) + force)
            store(item_sums, j + k, load(item_sums, j + k) - force)


@inlined
def _fetch_ahead(table: Floats, first: int, chosen: Ints, triple: int, width: int) -> None:
    """Ask for a later triple's items, in a table that begins at the offset `first`."""
    _, i, j = _offsets(chosen, min(triple + _AHEAD, len(chosen) - 1), width)
    simd.prefetch_row(table, i - first, width)
    simd.prefetch_row(table, j - first, width)


@inlined
def _offsets(chosen: Ints, triple: int, width: int) -> tuple[int, int, int]:
    at = np.uint64(triple)
    return chosen[at, 0] * width, chosen[at, 1] * width, chosen[at, 2] * width
