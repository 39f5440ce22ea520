"""The per-example audit over independent models: U-LiRA (Hayes et al. 2024).

For each example, one Gaussian is fitted to its scores under the models that unlearned it, and one
to those under the models that never saw it. Held-out models are then scored by the likelihood
ratio. No model shares its random draws with another, so no method gains from keeping ours.
"""

from typing import TypedDict

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats, Ints
from bench.core.errors import Unsupported
from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.measures.family import AuditScores, Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings
from bench.measures.gaps import NO_NEIGHBOURS, neighbours_of, sample_of, units_of
from bench.measures.roc import FEWEST_UNITS, RATES, Roc, variance_over_units

_FOLDS = 4
#: The size of the samples of retained and of test examples.
_SAMPLE = 2000
_PERMUTATIONS = 199
#: The permutations use whole units, up to about this many examples.
_PERMUTED_EXAMPLES = 500
#: Scores that differ by less than this share of the largest differ by rounding.
_ROUNDING = 1e-6
_FEWEST_FOR_1PCT = 100
_BINS, _EMPTY_BIN = 20, 1e-5


class Lira(TypedDict):
    """The record's `lira`: the models on each side, the ROC curve, and the AUC on test pairs."""

    models: int
    fpr: list[float]
    tpr: list[float]
    test_auc: float | None


class PerExampleAudit(MeasureFamily[NoOptions]):
    """Tells models that unlearned from models that were retrained, example by example."""

    name = "lira"
    position = 40
    measures = (
        Measure(
            "lira_auc",
            "Audit AUC",
            "forgetting",
            "lower",
            "How well a per-example attack tells independent models that unlearned a pair from "
            "ones that never saw it. 0.5 is perfect forgetting; over-forgetting raises it too.",
            pooled=True,
            tolerance=0.003,
        ),
        Measure(
            "lira_tpr_at_1pct",
            "Audit TPR at 1%",
            "forgetting",
            "lower",
            "Share of the unlearned pairs that the audit finds at 1% false alarms; 0.01 is chance.",
            counted_over="n_forget",
        ),
        Measure(
            "lira_retained_auc",
            "Audit AUC, retained",
            "forgetting",
            "lower",
            "The same AUC on retained neighbours: above 0.5, unlearning has exposed other pairs.",
            tolerance=0.003,
        ),
        Measure(
            "score_shift",
            "Score shift",
            "forgetting",
            "lower",
            "Squared distance between a pair's mean scores after unlearning and after retraining, "
            "in units of their variance over seeds. 0 is perfect forgetting.",
            tolerance=0.01,
        ),
        Measure(
            "klom",
            "KLoM",
            "forgetting",
            "twin",
            "KL divergence between the histograms of a pair's scores after retraining and after "
            "unlearning. It depends on the number of models, so its floor is Retrain's value.",
            tolerance=0.02,
        ),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        if run.audit != "lira":
            raise Unsupported("needs audit=lira")
        measure(run.audit_scores(), units_of(run.selection), run.seed, found)


def examples(request: Request, test: Interactions, seed: int) -> dict[str, Interactions]:
    """The forgotten pairs, and fixed samples of their retained neighbours and of the test pairs."""
    return {
        "forgotten": request.pairs,
        "retained": sample_of(request.train, neighbours_of(request), seed, _SAMPLE),
        "test": sample_of(test, np.arange(len(test)), seed, _SAMPLE),
    }


def measure(scores: dict[str, AuditScores], units: Ints, seed: int, found: Findings) -> None:
    """`units` numbers the unit of each forgotten example."""
    forgotten = scores["forgotten"]
    roc = Roc(*log_ratios(forgotten))
    found.set("lira_auc", roc.auc(), interval=auc_interval(forgotten, units, seed))
    rate = float(roc.tpr(0.01)) if forgotten.outside.size >= _FEWEST_FOR_1PCT else None
    found.set("lira_tpr_at_1pct", rate, f"pairs × models is below {_FEWEST_FOR_1PCT}")
    retained, test = (
        Roc(*log_ratios(scores[kind])).auc() if scores[kind].inside.size else None
        for kind in ("retained", "test")
    )
    found.set("lira_retained_auc", retained, NO_NEIGHBOURS)
    found.set("score_shift", score_shift(forgotten))
    found.set("klom", klom(forgotten))
    true = roc.tpr(RATES).round(5).tolist()
    models = len(forgotten.inside)
    found.details["lira"] = Lira(models=models, fpr=RATES.tolist(), tpr=true, test_auc=test)


def log_ratios(scores: AuditScores) -> tuple[Floats, Floats]:
    """Each score's log-likelihood ratio, by Gaussians fitted without its quarter of the models."""
    fold, floor = np.arange(len(scores.inside)) % _FOLDS, _floor(scores)
    inside, outside = np.empty_like(scores.inside), np.empty_like(scores.outside)
    for held in range(_FOLDS):
        known = fold != held
        shift, middle, variance = _gaussians(scores.inside[known], scores.outside[known], floor)
        inside[~known] = shift / variance * (scores.inside[~known] - middle)
        outside[~known] = shift / variance * (scores.outside[~known] - middle)
    return inside, outside


def score_shift(scores: AuditScores) -> float:
    """The mean of shift² / pooled variance, less the 2/N that chance gives it."""
    shift, _, variance = _gaussians(scores.inside, scores.outside, _floor(scores))
    return float(np.mean(shift**2 / variance) - 2 / len(scores.inside))


def klom(scores: AuditScores) -> float:
    """KL divergence of margins (Georgiev et al. 2024): the mean of KL(outside ‖ inside)."""
    both = np.vstack([scores.inside, scores.outside])
    low, span = both.min(axis=0), np.ptp(both, axis=0)
    span = np.where(span > _floor(scores), span, np.inf)
    bins = np.minimum((both - low) / span * _BINS, _BINS - 1).astype(np.int64)
    cells = bins + _BINS * np.arange(both.shape[1])
    inside, outside = (
        np.bincount(side.ravel(), minlength=_BINS * both.shape[1]) / len(side)
        for side in np.split(cells, 2)
    )
    seen = outside > 0
    terms = outside[seen] * np.log(outside[seen] / np.maximum(inside[seen], _EMPTY_BIN))
    return float(terms.sum() / both.shape[1])


def auc_interval(scores: AuditScores, units: Ints, seed: int) -> tuple[float, float]:
    """A 95% interval over models, and over units too if there are at least ten.

    The standard error is that of resampling both. A bootstrap's quantiles would not do: it puts
    copies of one model on both sides of a fold. So the quantiles of (AUC − 0.5) / error come from
    dealing the models to the two sides at random, which is exact where a method forgot perfectly,
    however its scores are correlated.
    """
    auc, error = _auc_and_error(scores, units)
    order = np.argsort(hashing.draw(hashing.key(seed, "audit units"), np.arange(units.max() + 1)))
    fitting = np.searchsorted(np.cumsum(np.bincount(units)[order]), _PERMUTED_EXAMPLES, "right")
    chosen = np.flatnonzero(np.isin(units, order[: max(fitting, 2 * FEWEST_UNITS)]))
    chosen = chosen[:: -(-len(chosen) // (2 * _PERMUTED_EXAMPLES))]
    both = np.vstack([scores.inside, scores.outside])[:, chosen]
    chosen_units, pivots = np.unique(units[chosen], return_inverse=True)[1], []
    for turn in range(_PERMUTATIONS):
        keys = hashing.draw(hashing.key(seed, "audit sides"), turn, np.arange(len(both)))
        dealt = AuditScores(*np.split(both[np.argsort(keys)], 2))
        by_chance, its_error = _auc_and_error(dealt, chosen_units)
        pivots.append((by_chance - 0.5) / its_error if its_error else 0.0)
    low, high = np.quantile(pivots, [0.025, 0.975], method="weibull")
    return max(auc - max(high, 0) * error, 0.0), min(auc - min(low, 0) * error, 1.0)


def _auc_and_error(scores: AuditScores, units: Ints) -> tuple[float, float]:
    n_models, n_examples = scores.inside.shape
    sides = [side.reshape(n_models, -1) for side in Roc(*log_ratios(scores)).placements()]
    variance = sum(side.mean(axis=1).var(ddof=1) for side in sides) / n_models
    if (count := int(units.max()) + 1) >= FEWEST_UNITS:
        # What differs by both model and unit is in both variances, and must count once.
        cells = (units + count * np.arange(n_models)[:, None]).ravel()
        sums = [np.bincount(cells, (side - side.mean(axis=0)).ravel()) for side in sides]
        twice = np.square(sums).sum() / (n_models * (n_models - 1) * n_examples**2)
        of_units = variance_over_units(np.sum(sides, axis=0).mean(axis=0), units)
        variance += max(of_units - twice, 0)
    return float(sides[0].mean()), float(np.sqrt(variance))


def _gaussians(inside: Floats, outside: Floats, floor: float) -> tuple[Floats, Floats, Floats]:
    """For each example: the difference of the means, their midpoint, and the pooled variance."""
    a, b = inside.mean(axis=0), outside.mean(axis=0)
    squares = np.square(inside - a).sum(axis=0) + np.square(outside - b).sum(axis=0)
    variance = np.maximum(squares / (2 * len(inside) - 2), floor**2)
    return np.where(np.abs(a - b) > floor, a - b, 0), (a + b) / 2, variance


def _floor(scores: AuditScores) -> float:
    """A model without randomness has no variance, and rounding must not pass for a shift."""
    return _ROUNDING * (float(max(np.abs(scores.inside).max(), np.abs(scores.outside).max())) or 1)
