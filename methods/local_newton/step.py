"""The Newton step of one row of a factorisation, with all other rows fixed.

Every triple's margin is then linear in the row, x + a·δ, so the row's loss is a small logistic
regression on the features a of sampled triples.
"""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Floats
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel
from bench.kernels.simd import LANES, add_scaled, dot, load, splat, store

#: A step that changes the margins by less than this, in the mean square, needs no second one.
_LINEAR = 0.5
#: A row that loses this share of its pairs moves far.
FAR = 0.25


class Side(NamedTuple):
    """The settings for users' rows, or for items'."""

    reg: float
    gain: float
    damping: float
    samples: int
    iterations: int
    newton_steps: int


class BlockSample(NamedTuple):
    """One row's triples: features, margins and weights. The rest is room to work in.

    A weight is negative where the row is the triple's negative, whose loss rises with the margin.
    """

    features: Floats
    margins: Floats
    weights: Floats
    shifts: Floats
    slopes: Floats
    rows: Floats


whole_lanes = inlined(simd.width_of)


@inlined
def clear(values: Floats, at: int, size: int) -> None:
    # Here and below, loops stand for array expressions, which take Numba seconds to compile.
    for k in range(0, size, LANES):
        store(values, at + k, splat(0))


@inlined
def _copy(into: Floats, at: int, source: Floats, start: int, size: int) -> None:
    for k in range(0, size, LANES):
        store(into, at + k, load(source, start + k))


@kernel
def add_forces(
    scores: Floats, weights: Floats, size: int, score: float, sign: float, forces: Floats
) -> float:
    """Add weight × σ(sign · (score − each score)) to `forces`, and give the sum."""
    whole = splat(0)
    for at in range(0, size, LANES):
        force = simd.sigmoid_of_minus(splat(sign) * (load(scores, at) - splat(score)))
        force = force * load(weights, at)
        store(forces, at, load(forces, at) + force)
        whole = whole + force
    result: float = simd.total(whole)
    return result


@kernel
def new_sample(capacity: int, width: int) -> BlockSample:
    numbers = np.zeros((4, whole_lanes(capacity)), np.float32)
    features, rows = np.zeros((capacity, width), np.float32), np.zeros((5, width), np.float32)
    return BlockSample(features, numbers[0], numbers[1], numbers[2], numbers[3], rows)


@kernel
def solve(
    sample: BlockSample,
    count: int,
    rows: Floats,
    ridge: float,
    lost: float,
    side: Side,
    moved: Floats,
    row: int,
) -> None:
    """Write rows[0] + gain·δ to `moved[row]`, where δ solves, with g in rows[1],

    Σ weight · (σ(x + a·δ) − σ(x)) · a + (ridge + damping) · δ = g.

    That takes the row to be at its optimum, and samples only the change. For a row that has `lost`
    most of its pairs the change is as large as the whole, and its noise larger: so g gives way to
    the retained loss's own sampled gradient, with the damping now pulling towards the origin,
    where training starts, and the gain gives way to 1.
    """
    width, work, features = rows.shape[1], sample.rows, sample.features
    total, step, residual, direction, bent = 0, width, 2 * width, 3 * width, 4 * width
    stiffness = ridge + side.damping
    clear(work, total, width)
    clear(sample.shifts, 0, count)
    anew = lost**2 if lost >= FAR else 0.0
    add_scaled(rows, width, -anew, rows, width, width)
    add_scaled(rows, width, -anew * stiffness, rows, 0, width)
    for at in range(count):
        weight = sample.weights[at]
        sample.weights[at] = abs(weight)
        if anew:
            force = (weight > 0) - 1 / (1 + np.exp(-sample.margins[at]))
            add_scaled(rows, width, anew * abs(weight) * force, features, at * width, width)
    _copy(work, residual, rows, width, width)
    for newton_step in range(side.newton_steps):
        for at in range(0, count, LANES):
            s = simd.sigmoid_of_minus(load(sample.margins, at) + load(sample.shifts, at))
            store(sample.slopes, at, load(sample.weights, at) * s * (splat(1) - s))
        clear(work, step, width)
        _copy(work, direction, work, residual, width)
        size = dot(work, residual, work, residual, width)
        small = size * 1e-10
        for _ in range(side.iterations):
            if size <= small:
                break
            clear(work, bent, width)
            add_scaled(work, bent, stiffness, work, direction, width)
            _bend(features, sample.slopes, count, work, direction, bent)
            rate = size / dot(work, direction, work, bent, width)
            add_scaled(work, step, rate, work, direction, width)
            add_scaled(work, residual, -rate, work, bent, width)
            earlier, size = size, dot(work, residual, work, residual, width)
            add_scaled(work, direction, size / earlier - 1, work, direction, width)
            add_scaled(work, direction, 1.0, work, residual, width)
        spread = mass = 0.0
        for at in range(count):
            spread += sample.slopes[at] * dot(features, at * width, work, step, width) ** 2
            mass += sample.slopes[at]
        spread = np.sqrt(spread / mass) if mass > 0 else 0.0
        last = spread < _LINEAR or newton_step == side.newton_steps - 1
        # The logistic loss is only near its parabola within a margin or two.
        add_scaled(work, total, min(1.0, 2 / spread) if spread > 0 else 1.0, work, step, width)
        if last:
            break
        _copy(work, residual, rows, width, width)
        add_scaled(work, residual, -stiffness, work, total, width)
        for at in range(count):
            sample.shifts[at] = dot(features, at * width, work, total, width)
            before = 1 / (1 + np.exp(-sample.margins[at]))
            after = 1 / (1 + np.exp(-sample.margins[at] - sample.shifts[at]))
            add_scaled(
                work, residual, sample.weights[at] * (before - after), features, at * width, width
            )
    _copy(moved, row * width, rows, 0, width)
    add_scaled(moved, row * width, side.gain + anew * (1 - side.gain), work, total, width)


@kernel
def _bend(features: Floats, slopes: Floats, count: int, work: Floats, of: int, to: int) -> None:
    """Add Σ slope · (a·v) · a to a row of `work`, four features at a time."""
    width = work.shape[1]
    for at in range(0, count - 3, 4):
        a = at * width
        b, c, d = a + width, a + 2 * width, a + 3 * width
        w = x = y = z = splat(0)
        for chunk in range(width // LANES):
            k = chunk * LANES
            v = load(work, of + k)
            w, x = simd.fma(v, load(features, a + k), w), simd.fma(v, load(features, b + k), x)
            y, z = simd.fma(v, load(features, c + k), y), simd.fma(v, load(features, d + k), z)
        dots = simd.totals(w, x, y, z)
        w, x = splat(simd.lane(dots, 0) * slopes[at]), splat(simd.lane(dots, 1) * slopes[at + 1])
        y, z = (
            splat(simd.lane(dots, 2) * slopes[at + 2]),
            splat(simd.lane(dots, 3) * slopes[at + 3]),
        )
        for chunk in range(width // LANES):
            k = chunk * LANES
            first = simd.fma(w, load(features, a + k), x * load(features, b + k))
            second = simd.fma(y, load(features, c + k), z * load(features, d + k))
            store(work, to + k, load(work, to + k) + (first + second))
    for at in range(count // 4 * 4, count):
        scale = slopes[at] * dot(features, at * width, work, of, width)
        add_scaled(work, to, scale, features, at * width, width)
