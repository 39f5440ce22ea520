"""Copying rows out of a patched table, in compiled code."""

from bench.core.arrays import Floats, Ints
from bench.kernels import simd
from bench.kernels.compiling import inlined
from bench.kernels.simd import LANES, load, store
from bench.models.patched import PatchedTable

#: A row is prefetched this many rows before it is needed.
AHEAD = 6


@inlined
def fetch(table: PatchedTable, row: int, into: Floats, place: int) -> None:
    """Copy a row of the table. The padding of `into` is left as it is."""
    slot, dim, at = table.slots[row], table.base.shape[1], place * into.shape[1]
    source, start = (table.base, row * dim) if slot < 0 else (table.changed, slot * dim)
    for chunk in range(dim // LANES):
        store(into, at + chunk * LANES, load(source, start + chunk * LANES))
    for column in range(dim // LANES * LANES, dim):
        into[place, column] = source[start // dim, column]


@inlined
def fetch_all(table: PatchedTable, rows: Ints, count: int, into: Floats) -> None:
    """Copy many rows, each asked for some time before it is needed."""
    dim = table.base.shape[1]
    for at in range(-AHEAD, count):
        if at + AHEAD < count:
            simd.prefetch_row(table.base, rows[at + AHEAD] * dim, dim)
        if at >= 0:
            fetch(table, rows[at], into, at)
