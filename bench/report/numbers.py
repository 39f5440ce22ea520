"""Numbers as they are shown."""

import math

from bench.measures.catalogue import MEASURES
from bench.report.statistics import Estimate
from bench.report.table import Cell

_BYTES = ("B", "kB", "MB", "GB", "TB")


def significant(value: float, digits: int = 3) -> str:
    """With this many digits, or all those before the point, and no exponent."""
    return _fixed(value, _decimals(value, digits))


def size(n_bytes: float) -> str:
    """In the largest decimal unit that leaves at least 1."""
    power = min(int(math.log10(max(n_bytes, 1))) // 3, len(_BYTES) - 1)
    return f"{significant(n_bytes / 1000**power)} {_BYTES[power]}"


def shown(name: str, found: Estimate | None, *, interval: bool = True) -> str:
    """A measure's mean, and the half width of its interval to the same decimal place."""
    if found is None:
        return Cell.text
    if name.endswith("_bytes"):
        return size(found.mean)
    group = MEASURES[name].group if name in MEASURES else "forgetting"
    if group == "cost":
        decimals = min(_decimals(found.mean, 3), 6)
    else:
        decimals = 4 if group == "utility" else min(_decimals(found.mean, 4), 3)
    half = found.half_width if interval else None
    # The range of a time's readings is left to the CSV and the figures.
    if interval and found.bounds and group != "cost":
        low, high = (_fixed(end, decimals) for end in found.bounds)
        return f"{_fixed(found.mean, decimals)} ({low} to {high})"
    return _fixed(found.mean, decimals) + ("" if half is None else f" ± {_fixed(half, decimals)}")


def cell(name: str, found: Estimate | None, *, best: bool = False, marks: str = "") -> Cell:
    """A table's cell for an estimate of the measure `name`."""
    if found is None:
        return Cell()
    return Cell(shown(name, found), found.mean, found.interval, best, marks)


def p_cell(p_value: float | None) -> Cell:
    if p_value is None:
        return Cell()
    return Cell("<0.001" if p_value < 0.001 else f"{p_value:.3f}", p_value)


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else digits - 1


def _fixed(value: float, decimals: int) -> str:
    # `z` shows what rounds to zero without a sign.
    return f"{value:z,.{decimals}f}"
