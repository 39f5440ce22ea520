"""ROC curves and their areas, with ties counted half."""

import numpy as np

from bench.core.arrays import Floats, Ints

#: The false-positive rates at which a curve is stored.
RATES = np.unique(np.concatenate([np.geomspace(1e-3, 1, 31), np.linspace(0, 1, 51)]).round(5))
#: With fewer units than this, an interval holds for the request as it is, and resamples no units.
FEWEST_UNITS = 10


class Roc:
    """An attack's curve, for any weighting of the examples. A tie is a straight stretch."""

    def __init__(self, members: Floats, others: Floats) -> None:
        values, level = np.unique(-np.append(members, others), return_inverse=True)
        self._levels, self._sides = len(values), (level[members.size :], level[: members.size])

    def curve(self, weights: Ints | None = None) -> tuple[Floats, Floats]:
        """False and true positive rates, from (0, 0) to (1, 1)."""
        false, true = (
            np.append(0, np.cumsum(np.bincount(side, weights, self._levels)))
            for side in self._sides
        )
        return false / false[-1], true / true[-1]

    def auc(self, weights: Ints | None = None) -> float:
        false, true = self.curve(weights)
        # As the area over the diagonal, so that equal sides give exactly one half.
        return float(0.5 + np.trapezoid(true - false, false))

    def tpr(self, at: Floats | float) -> Floats:
        return np.asarray(np.interp(at, *self.curve()))

    def placements(self) -> tuple[Floats, Floats]:
        """For each member the share of others below it, and for each other that of members above.

        Both have the AUC as their mean, and give its variance (DeLong et al. 1988).
        """
        false, true = ((rates[1:] + rates[:-1]) / 2 for rates in self.curve())
        return 1 - false[self._sides[1]], true[self._sides[0]]


def variance_over_units(values: Floats, units: Ints) -> float:
    """Of the mean of `values`, if their units, numbered from 0, were drawn again."""
    sums = np.bincount(units, values - values.mean())
    return float(np.square(sums).sum() / len(values) ** 2 * len(sums) / max(len(sums) - 1, 1))
