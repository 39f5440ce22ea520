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
        return None if half is None else (self.mean - half, self.mean + half)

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
    return Estimate(float(statistics.mean(values)), n, statistics.stdev(values) / math.sqrt(n))


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values corrected for being tested together (Holm 1979), in the order given."""
    corrected = [0.0] * len(p_values)
    highest = 0.0
    for done, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - done) * p_values[i]))
        corrected[i] = highest
    return corrected
