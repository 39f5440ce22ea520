"""How far a model moved from the original towards its twin."""

from dataclasses import dataclass

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats, Ints
from bench.core.errors import Unsupported
from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.request import Request, Selection
from bench.measures.family import Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings
from bench.models.fitted import Fitted

NAMES = ("influence_removed", "twin_gap_closed", "neighbour_gap_closed")
#: The size of the fixed samples of retained pairs.
SAMPLE = 20_000
#: Scores that differ by less than this share of their size differ by rounding.
_ROUNDING = 1e-6
#: With fewer units than this, an interval is over pairs.
_FEWEST_UNITS = 10
NO_NEIGHBOURS = "no retained pair shares a user or an item with the forgotten ones"


class Fidelity(MeasureFamily[NoOptions]):
    """How near the unlearned model is to its twin."""

    name = "fidelity"
    position = 50
    along_queue = NAMES
    measures = (
        Measure(
            "influence_removed",
            "Influence removed",
            "forgetting",
            "twin",
            "Share of the forgotten pairs' mean lift over the twin that is gone: 0 if nothing was "
            "done, 1 if exact. Above 1 is over-forgetting, which also gives the pairs away.",
        ),
        Measure(
            "twin_gap_closed",
            "Twin gap closed",
            "forgetting",
            "higher",
            "How much nearer to the twin's the forgotten pairs' scores came, pair by pair: 0 if "
            "nothing was done, 1 if exact. It measures fidelity and is no proof of privacy.",
        ),
        Measure(
            "neighbour_gap_closed",
            "Neighbour gap closed",
            "forgetting",
            "higher",
            "The same over retained pairs that share a user or an item with a forgotten one. "
            "Hiding leaves it at 0, and any new random draws take it below 0.",
        ),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        states = run.original, run.twin(), run.unlearned
        pairs = Gaps.of(run.request, run.seed)
        pairs.measure(*states, run.explicit, found, units_of(run.selection))


class CollateralDamage(MeasureFamily[NoOptions]):
    """How far retained neighbours were disturbed, against what any retraining does to them."""

    name = "collateral"
    position = 55
    measures = (
        Measure(
            "neighbour_noise_ratio",
            "Neighbour noise ratio",
            "forgetting",
            "lower",
            "Distance of the retained neighbours' scores from the twin's, over that of a retrain "
            "with another seed. Clearly above 1 is collateral damage.",
        ),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        pairs = Gaps.of(run.request, run.seed).neighbours
        twin = centred(run.twin(), pairs)
        if not run.options.noise_ratio or not len(pairs):
            raise Unsupported(
                NO_NEIGHBOURS if run.options.noise_ratio else "measures.noise_ratio is off"
            )
        rounding = _ROUNDING * np.linalg.norm(twin)
        if (distance := np.linalg.norm(centred(run.unlearned, pairs) - twin)) <= rounding:
            found.set("neighbour_noise_ratio", 0.0)
        elif (noise := np.linalg.norm(centred(run.reseeded(), pairs) - twin)) <= 100 * rounding:
            raise Unsupported("retraining with another seed gives the same model")
        else:
            found.set("neighbour_noise_ratio", float(distance / noise))


def units_of(selection: Selection) -> Ints:
    """The unit of each forgotten pair, in the order of `Request.pairs`."""
    return selection.units[np.argsort(selection.positions)]


def student(degrees: int) -> float:
    """The quantile of Student's distribution that bounds a 95% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def centred(fitted: Fitted, pairs: Interactions) -> Floats:
    """Each pair's score less its user's mean score over the catalogue."""
    return fitted.centred_scores(pairs.users, pairs.items)


def gap_closed(original: Floats, twin: Floats, unlearned: Floats) -> float | None:
    """1 − ‖m − t‖ / ‖o − t‖; None where the original and the twin agree."""
    gap = np.square(original - twin).sum()
    return None if gap == 0 else float(1 - np.sqrt(np.square(unlearned - twin).sum() / gap))


def influence_removed(
    original: Floats, twin: Floats, unlearned: Floats, signed: bool = False
) -> float | None:
    """1 − mean(m − t) / mean(o − t); None if mean(o − t) is within two standard errors of 0.

    A rating can pull a score either way, so with `signed` we multiply each difference by the sign
    of the deletion's effect. A single pair has no standard error, and only needs an effect.
    """
    turn = np.sign(original - twin) if signed else 1.0
    effect, left = turn * (original - twin), turn * (unlearned - twin)
    error = effect.std(ddof=1) / np.sqrt(len(effect)) if len(effect) > 1 else 0.0
    return None if abs(effect.mean()) <= 2 * error else float(1 - left.mean() / effect.mean())


def variance_over_units(values: Floats, units: Ints) -> float:
    """Of the mean of `values`, if their units, numbered from 0, were drawn again."""
    sums = np.bincount(units, values - values.mean())
    return float(np.square(sums).sum() / len(values) ** 2 * len(sums) / max(len(sums) - 1, 1))


def influence_half_width(
    original: Floats, twin: Floats, unlearned: Floats, signed: bool, units: Ints
) -> float:
    """Of a 95% interval of `influence_removed`: over units, or over pairs if units are few."""
    turn = np.sign(original - twin) if signed else 1.0
    effect, left = turn * (original - twin), turn * (unlearned - twin)
    units = units if units.max() + 1 >= _FEWEST_UNITS else np.arange(len(effect))
    # The delta method for a ratio of means.
    residuals = (left - left.mean() / effect.mean() * effect) / effect.mean()
    return student(int(units.max())) * float(np.sqrt(variance_over_units(residuals, units)))


def neighbours_of(request: Request) -> Ints:
    """The positions of the retained pairs that share a user or an item with a forgotten one."""
    train, pairs = request.train, request.pairs
    near = (pairs.user_degrees > 0)[train.users] | (pairs.item_degrees > 0)[train.items]
    near[request.positions] = False
    return np.flatnonzero(near)


def sample_of(data: Interactions, positions: Ints, seed: int, size: int = SAMPLE) -> Interactions:
    """A fixed, hashed sample of the pairs at these ascending positions."""
    if len(positions) > size:
        random_keys = hashing.draw(
            hashing.key(seed, "sample"), data.users[positions], data.items[positions]
        )
        positions = np.sort(positions[np.argpartition(random_keys, size)[:size]])
    return data.take(positions)


@dataclass(frozen=True)
class Gaps:
    """The pairs on which the gaps of one request are taken."""

    forgotten: Interactions
    neighbours: Interactions

    @classmethod
    def of(cls, request: Request, seed: int) -> "Gaps":
        return cls(request.pairs, sample_of(request.train, neighbours_of(request), seed))

    def measure(
        self,
        original: Fitted,
        twin: Fitted,
        unlearned: Fitted,
        explicit: bool,
        found: Findings,
        units: Ints | None = None,
    ) -> None:
        """With the forgotten pairs' `units`, the influence removed gets an interval."""
        o, t, m = (centred(state, self.forgotten) for state in (original, twin, unlearned))
        removed, interval = influence_removed(o, t, m, explicit), None
        if removed is not None and units is not None and len(o) > 1:
            half = influence_half_width(o, t, m, explicit, units)
            interval = removed - half, removed + half
        weak = "the forgotten pairs' mean effect is within two standard errors of 0"
        found.set("influence_removed", removed, weak, interval)
        agree = "the original and its twin score these pairs alike"
        found.set("twin_gap_closed", gap_closed(o, t, m), agree)
        o, t, m = (centred(state, self.neighbours) for state in (original, twin, unlearned))
        found.set("neighbour_gap_closed", gap_closed(o, t, m), agree if len(o) else NO_NEIGHBOURS)
