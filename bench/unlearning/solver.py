"""Solvers for Hessians that may be indefinite: conjugate gradients, and a Neumann series."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bench.core.arrays import Floats
from bench.core.errors import NumericalError
from bench.kernels.compiling import kernel, prange, threaded
from bench.kernels.simd import LANES, aligned, fma, load, splat, total

#: CG's residual may rise for a while on a sound system, but not by this factor.
_HOPELESS = 10.0

Stop = Literal["converged", "iteration limit", "negative curvature", "trust region"]


@dataclass(frozen=True)
class Solution:
    step: Floats
    iterations: int
    #: ‖g − A·step‖ / ‖g‖, both in the preconditioner's inverse norm.
    residual: float
    stopped: Stop

    @property
    def notes(self) -> dict[str, Any]:
        return {"iterations": self.iterations, "residual": self.residual, "stopped": self.stopped}


def conjugate_gradient(
    product: Callable[[Floats], Floats],
    gradient: Floats,
    inverse: Floats,
    iterations: int,
    tolerance: float = 1e-10,
    radius: float = 4.0,
) -> Solution:
    """Solve A·x = g in float32, preconditioned by the diagonal whose `inverse` is given.

    A zero in `inverse` holds that coordinate at zero. The trust region (Steihaug 1983) is
    `radius` times the length of the first step. An iterate grows without bound just before the
    curvature turns negative, so a solve that leaves the region, or meets negative curvature,
    falls back to the iterate with the least residual, and says why it stopped.
    """
    inverse = np.ascontiguousarray(inverse, np.float32)
    residual = np.array(gradient, np.float32)
    direction = np.multiply(residual, inverse, out=aligned(len(residual)))
    step = np.zeros_like(residual)
    first = size = inner(residual, direction)
    if first == 0:
        return Solution(step, 0, 0.0, "converged")
    best, least, limit = step, np.inf, np.inf
    # The squared lengths of step and direction, and their product, in the preconditioner's norm.
    length, direction_length, overlap = 0.0, size, 0.0
    stopped: Stop = "iteration limit"
    for iteration in range(1, iterations + 1):
        bent = np.require(product(direction), np.float32, ["C", "W"])
        curvature = inner(direction, bent)
        if not np.isfinite(curvature):
            raise NumericalError("The gradient or a Hessian-vector product is NaN or infinite.")
        if curvature <= 0:
            stopped = "negative curvature"
            break
        rate = size / curvature
        length += rate * (2 * overlap + rate * direction_length)
        limit = length * radius**2 if iteration == 1 else limit
        if length > limit:
            stopped = "trust region"
            break
        step, before = np.empty_like(step), step
        _advance(step, before, residual, direction, bent, inverse, np.float32(rate))
        # The product is spent, and `_advance` left the preconditioned residual in its place.
        earlier, size = size, inner(residual, bent)
        if size < least:
            best, least = step, size
        if size <= tolerance**2 * first:
            stopped = "converged"
            break
        turn = size / earlier
        overlap = turn * (overlap + rate * direction_length)
        direction_length = size + turn**2 * direction_length
        scale_and_add(direction, np.float32(turn), bent, direction)
    if stopped != "iteration limit" or size > first:
        step, size = best, least
    if size > _HOPELESS**2 * first:
        raise NumericalError(
            f"The solve stopped ({stopped}) with no sound step. Raise the damping."
        )
    return Solution(step, iteration, float(np.sqrt(size / first)), stopped)


def neumann_series(
    product: Callable[[Floats], Floats], gradient: Floats, scale: float, damping: float, terms: int
) -> Floats:
    """Approach (A + damping · scale · I)⁻¹ g by h ← g + (1 − damping) h − A h / scale.

    It converges if A is positive definite, and `scale` is above half its top eigenvalue.
    """
    series = aligned(len(gradient))
    series[:] = gradient
    if not scale:
        return 0 * series
    for _ in range(terms):
        bent = np.require(product(series), np.float32, ["C", "W"])
        scale_and_add(series, np.float32(1 - damping), gradient, series)
        scale_and_add(bent, np.float32(-1 / scale), series, series)
    return series / np.float32(scale)


def top_eigenvalue(product: Callable[[Floats], Floats], start: Floats, steps: int) -> float:
    """The largest magnitude of an eigenvalue that `start` has a share in, by power steps."""
    vector, length = start, np.sqrt(inner(start, start))
    for _ in range(steps):
        if length > 0:
            vector = np.require(product(vector / np.float32(length)), np.float32, ["C", "W"])
            length = np.sqrt(inner(vector, vector))
    return float(length)


@kernel
def inner(a: Floats, b: Floats) -> float:
    """A float32 dot product whose bits, unlike BLAS's, do not depend on threads."""
    result, block = 0.0, 32 * LANES
    whole = len(a) // block * block
    for start in range(0, whole, block):
        summed = splat(0)
        for chunk in range(block // LANES):
            summed = fma(load(a, start + chunk * LANES), load(b, start + chunk * LANES), summed)
        result += total(summed)
    for at in range(whole, len(a)):
        result += a[at] * b[at]
    return result


@threaded
def scale_and_add(a: Floats, scale: np.float32, b: Floats, result: Floats) -> None:
    """`result` = a·scale + b, in one pass. It may be `a` or `b`."""
    for at in prange(len(result)):
        result[at] = a[at] * scale + b[at]


@threaded
def _advance(
    step: Floats,
    before: Floats,
    residual: Floats,
    direction: Floats,
    bent: Floats,
    inverse: Floats,
    rate: np.float32,
) -> None:
    for at in prange(len(step)):
        step[at] = before[at] + rate * direction[at]
        residual[at] -= rate * bent[at]
        bent[at] = residual[at] * inverse[at]
