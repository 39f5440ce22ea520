"""Compiled alternating least squares, and sums over pairs for the objective.

All tables are `simd.padded`. A row is solved by one thread, in one order, so the bits do not
depend on the number of threads.
"""

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.simd import LANES, add_scaled, dot, fma, lane, load, splat, store, totals

#: Rows are dealt out in turn, since neighbouring rows tend to have like degrees.
_HANDS = 240
#: Rows summed in float32, within the fastest cache, before they join a float64 total.
_TILE = 64
#: Conjugate gradient stops here, well before its divisions underflow.
_SOLVED = 1e-20


@threaded
def gram(table: Floats, rows: Ints, result: Floats) -> None:
    """Σ x xᵀ over the given rows x of `table`."""
    for band in prange(table.shape[1] // LANES):
        _gram_band(table, rows, band * LANES, result)


@kernel
def _gram_band(table: Floats, rows: Ints, first: int, result: Floats) -> None:
    width = table.shape[1]
    exact, part = np.zeros((LANES, width)), np.empty((LANES, width), np.float32)
    for start in range(0, len(rows), _TILE):
        part[:] = 0
        for row in rows[start : start + _TILE]:
            for k in range(LANES):
                add_scaled(part, k * width, table[row, first + k], table, row * width, width)
        for k in range(LANES):
            for j in range(width):
                exact[k, j] += part[k, j]
    for k in range(LANES):
        for j in range(width):
            result[first + k, j] = exact[k, j]


@threaded
def sweep(
    table: Floats,
    linear: Floats,
    fixed: Floats,
    shared: Floats,
    starts: Ints,
    partners: Ints,
    alpha: float,
    ridges: Floats,
    steps: int,
) -> None:
    """Move each row x that has partners y towards the solution of its least-squares problem,

        (shared + α Σ y yᵀ + ridge·I) x = (1 + α) Σ y − b,

    by `steps` steps of conjugate gradient from where it is (Takács, Pilászy and Tikk 2011).
    b is the row of `linear`, or zero if that has no rows.
    """
    for hand in prange(_HANDS):
        _solve_rows(
            table, linear, fixed, shared, starts, partners, alpha, ridges, steps, np.int64(hand)
        )


@kernel
def _solve_rows(
    table: Floats,
    linear: Floats,
    fixed: Floats,
    shared: Floats,
    starts: Ints,
    partners: Ints,
    alpha: float,
    ridges: Floats,
    steps: int,
    hand: np.int64,
) -> None:
    width = table.shape[1]
    gradient, search = np.empty(width, np.float32), np.empty(width, np.float32)
    image = np.empty(width, np.float32)
    for row in range(hand, len(table), _HANDS):
        own = partners[starts[row] : starts[row + 1]]
        if not len(own):
            continue
        _apply(table[row], fixed, shared, own, alpha, 1 + alpha, ridges[row], gradient)
        if len(linear):
            add_scaled(gradient, 0, 1.0, linear, row * width, width)
        for k in range(width):
            search[k] = gradient[k]
        size = dot(gradient, 0, gradient, 0, width)
        for _ in range(steps):
            if size < _SOLVED:
                break
            _apply(search, fixed, shared, own, alpha, 0.0, ridges[row], image)
            length = size / dot(search, 0, image, 0, width)
            add_scaled(table, row * width, -length, search, 0, width)
            add_scaled(gradient, 0, -length, image, 0, width)
            before, size = size, dot(gradient, 0, gradient, 0, width)
            for k in range(width):
                search[k] = gradient[k] + size / before * search[k]


@inlined
def _apply(
    x: Floats,
    fixed: Floats,
    shared: Floats,
    own: Ints,
    alpha: float,
    target: float,
    ridge: float,
    out: Floats,
) -> None:
    """out = (shared + ridge·I) x + Σ (α y·x − target) y, four rows at a time."""
    width = len(x)
    for k in range(width):
        out[k] = ridge * x[k]
    for four in range(width // 4):
        k = 4 * four
        at = k * width, (k + 1) * width, (k + 2) * width, (k + 3) * width
        _add_four(out, shared, at, (x[k], x[k + 1], x[k + 2], x[k + 3]))
    for four in range(len(own) // 4):
        n = 4 * four
        at = own[n] * width, own[n + 1] * width, own[n + 2] * width, own[n + 3] * width
        a = b = c = d = splat(0.0)
        for chunk in range(width // LANES):
            k = chunk * LANES
            part = load(x, k)
            a, b = fma(part, load(fixed, at[0] + k), a), fma(part, load(fixed, at[1] + k), b)
            c, d = fma(part, load(fixed, at[2] + k), c), fma(part, load(fixed, at[3] + k), d)
        by = fma(totals(a, b, c, d), splat(alpha), splat(-target))
        _add_four(out, fixed, at, (lane(by, 0), lane(by, 1), lane(by, 2), lane(by, 3)))
    for n in range(len(own) // 4 * 4, len(own)):
        start = own[n] * width
        add_scaled(out, 0, alpha * dot(x, 0, fixed, start, width) - target, fixed, start, width)


@inlined
def _add_four(out: Floats, table: Floats, at: tuple[int, ...], by: tuple[float, ...]) -> None:
    a, b, c, d = splat(by[0]), splat(by[1]), splat(by[2]), splat(by[3])
    for chunk in range(len(out) // LANES):
        k = chunk * LANES
        first = fma(a, load(table, at[0] + k), fma(b, load(table, at[1] + k), load(out, k)))
        second = fma(c, load(table, at[2] + k), d * load(table, at[3] + k))
        store(out, k, first + second)


@kernel
def add_gradient(
    p: Floats, q: Floats, users: Ints, items: Ints, alpha: float, target: float, out: Floats
) -> None:
    """Add the gradient of Σ α s²/2 − target·s, where s = p·q. `out` is p's rows, then q's."""
    width = p.shape[1]
    for pair in range(len(users)):
        u, i = users[pair] * width, items[pair] * width
        gradient = alpha * dot(p, u, q, i, width) - target
        add_scaled(out, u, gradient, q, i, width)
        add_scaled(out, p.size + i, gradient, p, u, width)


@kernel
def add_product(
    p: Floats,
    q: Floats,
    direction: Floats,
    users: Ints,
    items: Ints,
    alpha: float,
    target: float,
    gauss_newton: bool,
    out: Floats,
) -> None:
    """Add the same sum's Hessian times `direction`, which is laid out like `out`."""
    width = p.shape[1]
    for pair in range(len(users)):
        u, i = users[pair] * width, items[pair] * width
        moved = dot(direction, u, q, i, width) + dot(p, u, direction, p.size + i, width)
        add_scaled(out, u, alpha * moved, q, i, width)
        add_scaled(out, p.size + i, alpha * moved, p, u, width)
        if not gauss_newton:
            gradient = alpha * dot(p, u, q, i, width) - target
            add_scaled(out, u, gradient, direction, p.size + i, width)
            add_scaled(out, p.size + i, gradient, direction, u, width)
