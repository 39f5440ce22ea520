"""LightGCN's encoder, z = (I + Â + … + Â^L) θ / (L + 1), with Â = D^(−1/2) A D^(−1/2).

With y = D^(−1/2) θ, Horner's rule is t ← y + D⁻¹ A t, so edges need no weights. The map is linear
and symmetric, and so is its own adjoint. One thread sums a row, in one order.
"""

from functools import cached_property

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.data.interactions import Interactions
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.simd import LANES, fma, load, splat, store

_BLOCKS = 32
_AHEAD = 12
#: A row is summed in pieces of this width, which fit in the registers.
_PIECE = 8 * LANES


class Propagation:
    """Works on padded tables that have the users' rows and then the items'."""

    def __init__(self, data: Interactions, layers: int, dim: int) -> None:
        self._layers, self._dim = layers, dim
        self._starts = np.concatenate([data.user_starts[:-1], len(data) + data.item_starts])
        self._ends = np.zeros(2 * len(data) + _AHEAD, np.uint32)
        self._ends[: len(data)] = data.n_users + data.items
        self._ends[len(data) : 2 * len(data)] = data.users[data.item_order]
        self._roots = np.sqrt(np.maximum(np.diff(self._starts), 1)).astype(np.float32)
        # A row costs about as much as four of its edges.
        work = self._starts + 4 * np.arange(len(self._starts))
        self._bounds = np.searchsorted(work, np.linspace(0, work[-1], _BLOCKS + 1))

    def table(self) -> Floats:
        """Room for one table."""
        return simd.aligned(len(self._roots), simd.width_of(self._dim))

    def apply(self, table: Floats, result: Floats) -> Floats:
        """Write the encoding of `table` to `result`, which may be `table`."""
        first, *spare = self._room
        _scale(table, 1 / self._roots, first)
        source, ones = first, np.ones_like(self._roots)
        for layer in range(1, self._layers + 1):
            last = layer == self._layers
            target = result if last else spare[layer % 2]
            scales = self._roots / np.float32(layer + 1) if last else ones
            _spread(self._starts, self._ends, self._bounds, first, source, scales, target)
            source = target
        if not self._layers:
            result[:] = table
        return result

    def of_flat(self, theta: Floats) -> Floats:
        """The same for a flat vector without padding."""
        encoded = self.apply(simd.as_padded(theta.reshape(-1, self._dim)), self.table())
        return encoded[:, : self._dim].reshape(-1)

    @cached_property
    def _room(self) -> list[Floats]:
        return [self.table() for _ in range(3)]


@threaded
def _scale(table: Floats, scales: Floats, result: Floats) -> None:
    width = table.shape[1]
    for row in prange(len(table)):
        for chunk in range(width // LANES):
            at = np.int64(row) * width + chunk * LANES
            store(result, at, load(table, at) * splat(scales[row]))


@threaded
def _spread(
    starts: Ints,
    ends: Ints,
    bounds: Ints,
    first: Floats,
    source: Floats,
    scales: Floats,
    target: Floats,
) -> None:
    """target = scales · (first + the mean of `source` over each row's neighbours)."""
    for block in prange(_BLOCKS):
        _spread_rows(starts, ends, bounds[block], bounds[block + 1], first, source, scales, target)


@kernel
def _spread_rows(
    starts: Ints,
    ends: Ints,
    low: int,
    high: int,
    first: Floats,
    source: Floats,
    scales: Floats,
    target: Floats,
) -> None:
    width = source.shape[1]
    for row in range(low, high):
        start, stop, here = np.uint64(starts[row]), np.uint64(starts[row + 1]), row * width
        for column in range(0, width - _PIECE + 1, _PIECE):
            _sum_piece(ends, start, stop, source, column, target, here + column)
        for column in range(width // _PIECE * _PIECE, width, LANES):
            summed = splat(0)
            for edge in range(start, stop):
                summed = summed + load(source, np.int64(ends[edge]) * width + column)
            store(target, here + column, summed)
        share, scale = splat(1 / max(starts[row + 1] - starts[row], 1)), splat(scales[row])
        for chunk in range(width // LANES):
            at = here + chunk * LANES
            store(target, at, fma(load(target, at), share, load(first, at)) * scale)


@inlined
def _sum_piece(
    ends: Ints,
    start: np.uint64,
    stop: np.uint64,
    source: Floats,
    column: int,
    target: Floats,
    to: int,
) -> None:
    width = source.shape[1]
    a = b = c = d = e = f = g = h = splat(0)
    for edge in range(start, stop):
        later = np.int64(ends[np.uint64(edge) + np.uint64(_AHEAD)])
        simd.prefetch_row(source, later * width + column, _PIECE)
        at = np.int64(ends[edge]) * width + column
        a, b = a + load(source, at), b + load(source, at + LANES)
        c, d = c + load(source, at + 2 * LANES), d + load(source, at + 3 * LANES)
        e, f = e + load(source, at + 4 * LANES), f + load(source, at + 5 * LANES)
        g, h = g + load(source, at + 6 * LANES), h + load(source, at + 7 * LANES)
    for chunk, summed in enumerate((a, b, c, d, e, f, g, h)):
        store(target, to + chunk * LANES, summed)
