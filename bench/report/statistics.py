"""Means, intervals and tests over seeds."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A mean over `n` seeds. One seed has no standard error, so no interval and no test."""

    mean: float
    n: int
    standard_error: float | None = None
    #: An interval that is not Student's: that of pooled runs, or the range of readings.
    bounds: tuple[float, float] | None = None

    @property
    def half_width(self) -> float | None:
        """Of Student's 95% interval."""
        from scipy.special import stdtrit

        if self.standard_error is None:
            return None
        return self.standard_error * float(stdtrit(self.n - 1, (1 + CONFIDENCE) / 2))

    @property
    def interval(self) -> tuple[float, float] | None:
        half = self.half_width
        return self.bounds if half is None else (self.mean - half, self.mean + half)

    @property
    def p_value(self) -> float | None:
        """Of the two-sided t-test that the mean is 0: the paired test, if these are differences."""
        from scipy.special import stdtr

        if self.standard_error is None:
            return None
        if self.standard_error == 0:
            return float(self.mean == 0)
        return 2 * float(stdtr(self.n - 1, -abs(self.mean) / self.standard_error))


def estimate(values: Sequence[float]) -> Estimate | None:
    """The mean of one value per seed; None if there are none."""
    n = len(values)
    if n < 2:
        return Estimate(float(values[0]), 1) if n else None
    # Sums of differences from one value make equal values give their own mean, and no error.
    mean = values[0] + math.fsum(value - values[0] for value in values) / n
    squares = math.fsum((value - mean) ** 2 for value in values)
    return Estimate(float(mean), n, math.sqrt(squares / (n - 1) / n))


def median(readings: Sequence[float]) -> Estimate | None:
    """The median of one reading per seed, which resists a disturbed one, and their range."""
    if not readings:
        return None
    bounds = (min(readings), max(readings)) if len(readings) > 1 else None
    return Estimate(float(statistics.median(readings)), len(readings), bounds=bounds)


def pooled(values: Sequence[float], intervals: Sequence[Sequence[float]]) -> Estimate:
    """The mean of independent runs, with the interval that their own intervals give it."""
    mean, n = statistics.fmean(values), len(values)
    below, above = (
        math.hypot(*(ends[side] - value for value, ends in zip(values, intervals, strict=True))) / n
        for side in (0, 1)
    )
    return Estimate(mean, n, bounds=(mean - below, mean + above))


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values corrected for being tested together (Holm 1979), in the order given."""
    corrected = [0.0] * len(p_values)
    highest = 0.0
    for done, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - done) * p_values[i]))
        corrected[i] = highest
    return corrected
