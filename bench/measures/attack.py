"""A membership attack in the style of the offline likelihood ratio (Carlini et al. 2022).

A pair's statistic is its centred score less the mean of shadow models that never saw it. Members
are the forgotten pairs under the unlearned model, non-members the same pairs under the twin.
"""

from collections.abc import Iterable

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats, Ints
from bench.measures.details import Attack
from bench.measures.findings import Findings

NAMES = ("mia_auc", "mia_tpr_at_1pct")
_ROUNDING = 1e-6
_RESAMPLES = 500
_FEWEST_FOR_1PCT = 100
_FEWEST_UNITS = 10
_CURVE = np.unique(np.concatenate([np.geomspace(1e-3, 1, 31), np.linspace(0, 1, 51)]).round(5))


class Roc:
    """The attack's curve, for any weighting of the pairs. A tie is a straight stretch."""

    def __init__(self, members: Floats, others: Floats) -> None:
        values, level = np.unique(-np.append(members, others), return_inverse=True)
        self._levels, self._sides = len(values), (level[len(members) :], level[: len(members)])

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


def measure(
    unlearned: Floats,
    twin: Floats,
    shadows: Iterable[Floats],
    units: Ints,
    seed: int,
    found: Findings,
) -> None:
    """Attack with the forgotten pairs' centred scores under each model.

    The interval resamples the request's units, as a user's pairs are not independent; with fewer
    than ten units it resamples pairs.
    """
    # A difference at the level of rounding is a tie, or the attack would rank rounding errors.
    unlearned = np.where(
        np.abs(unlearned - twin) <= _ROUNDING * np.abs(twin).max(), twin, unlearned
    )
    # Equal sides stay equal whatever is subtracted, so an exact method needs no shadows.
    baseline = 0.0 if np.array_equal(unlearned, twin) else np.mean(list(shadows), axis=0)
    roc = Roc(unlearned - baseline, twin - baseline)
    found.set("mia_auc", roc.auc())
    rate = float(roc.tpr(0.01)) if len(twin) >= _FEWEST_FOR_1PCT else None
    found.set("mia_tpr_at_1pct", rate, f"fewer than {_FEWEST_FOR_1PCT} pairs were forgotten")
    if units.max() + 1 < _FEWEST_UNITS:
        units = np.arange(len(twin))
    count, key = int(units.max()) + 1, hashing.key(seed, "bootstrap")
    picks = (hashing.integers(key, count, turn, np.arange(count)) for turn in range(_RESAMPLES))
    areas = [roc.auc(np.bincount(picked, minlength=count)[units]) for picked in picks]
    low, high = np.percentile(areas, [2.5, 97.5]).tolist()
    true = roc.tpr(_CURVE).round(5).tolist()
    found.details["attack"] = Attack(auc_low=low, auc_high=high, fpr=_CURVE.tolist(), tpr=true)
