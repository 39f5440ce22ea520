"""A membership attack in the style of the offline likelihood ratio (Carlini et al. 2022).

A pair's statistic is its centred score less the mean of shadow models that never saw it. Members
are the forgotten pairs under the unlearned model, non-members the same pairs under the twin.
"""

import itertools
from collections.abc import Iterable
from typing import TypedDict

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.core.errors import Unsupported
from bench.core.options import NoOptions
from bench.measures.family import Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings
from bench.measures.gaps import centred, student, units_of
from bench.measures.roc import FEWEST_UNITS, RATES, variance_over_units
from bench.measures.roc import Roc as Roc

NAMES = ("mia_auc", "mia_tpr_at_1pct")
_ROUNDING = 1e-6
_FEWEST_FOR_1PCT = 100


class Attack(TypedDict):
    """The record's `attack`: a 95% interval of the AUC, and the ROC curve."""

    auc_low: float
    auc_high: float
    fpr: list[float]
    tpr: list[float]


class TwinAttack(MeasureFamily[NoOptions]):
    """Tells the unlearned model from its twin on the forgotten pairs."""

    name = "attack"
    position = 70
    measures = (
        Measure(
            "mia_auc",
            "Attack AUC",
            "forgetting",
            "twin",
            "How well an attacker with shadow models tells the unlearned model from its twin on "
            "the forgotten pairs; 0.5 is chance, which an exact method gets by construction.",
            counted_over="n_forget",
        ),
        Measure(
            "mia_tpr_at_1pct",
            "Attack TPR at 1%",
            "forgetting",
            "twin",
            "Share of the forgotten pairs that this attacker finds at 1% false alarms.",
            counted_over="n_forget",
        ),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        pairs, twin = run.request.pairs, run.twin()
        if run.audit == "basic":
            raise Unsupported("needs audit=full")
        shadows = (centred(shadow, pairs) for shadow in run.shadows())
        scores = centred(run.unlearned, pairs), centred(twin, pairs)
        measure(*scores, shadows, units_of(run.selection), run.seed, found)


def measure(
    unlearned: Floats,
    twin: Floats,
    shadows: Iterable[Floats],
    units: Ints,
    seed: int,
    found: Findings,
) -> None:
    """Attack with the forgotten pairs' centred scores under each model. Nothing is drawn."""
    # A difference at the level of rounding is a tie, or the attack would rank rounding errors.
    unlearned = np.where(
        np.abs(unlearned - twin) <= _ROUNDING * np.abs(twin).max(), twin, unlearned
    )
    # Equal sides stay equal whatever is subtracted, so an exact method needs no shadows.
    others = [] if np.array_equal(unlearned, twin) else list(shadows)
    baseline = np.mean(others, axis=0) if others else 0.0
    roc = Roc(unlearned - baseline, twin - baseline)
    auc, half = roc.auc(), _half_width(roc, twin, others, units) if others else 0.0
    low, high = max(auc - half, 0.0), min(auc + half, 1.0)
    found.set("mia_auc", auc, interval=(low, high))
    rate = float(roc.tpr(0.01)) if len(twin) >= _FEWEST_FOR_1PCT else None
    found.set("mia_tpr_at_1pct", rate, f"fewer than {_FEWEST_FOR_1PCT} pairs were forgotten")
    true = roc.tpr(RATES).round(5).tolist()
    found.details["attack"] = Attack(auc_low=low, auc_high=high, fpr=RATES.tolist(), tpr=true)


def _half_width(roc: Roc, twin: Floats, shadows: list[Floats], units: Ints) -> float:
    """Of the AUC's 95% interval, over models, and over the units too if there are enough.

    The spread over models is that of the same attack between two shadows, neither of which saw
    the pairs. Resampling units already covers the part of it that differs from unit to unit.
    """
    models = shadows if len(shadows) > 1 else [*shadows, twin]
    between = []
    for a, b in itertools.combinations(range(len(models)), 2):
        rest = [model for n, model in enumerate([*shadows, twin]) if n not in (a, b)]
        baseline = np.mean(rest or models, axis=0)
        between.append(Roc(models[a] - baseline, models[b] - baseline))
    of_models = float(np.mean([(one.auc() - 0.5) ** 2 for one in between]))
    quantile, count = student(len(models) - 1), int(units.max()) + 1
    if count < FEWEST_UNITS:
        return float(quantile * np.sqrt(of_models))

    def of_units(one: Roc) -> float:
        return variance_over_units(np.add(*one.placements()), units)

    shared = max(of_models - float(np.mean([of_units(one) for one in between])), 0)
    return float(np.sqrt(student(count - 1) ** 2 * of_units(roc) + quantile**2 * shared))
