"""Who has been shown to forget, who may be ranked, and each method's result in one line."""

from collections.abc import Sequence
from enum import Enum, auto

from bench.measures.catalogue import MEASURES
from bench.report.groups import Group, Series
from bench.report.numbers import significant

#: Hiding the forgotten pairs leaves `neighbour_gap_closed` within this of 0.
NEIGHBOUR_FLOOR = 0.02
#: A share of the influence or of the gap below this is no effect worth a name.
NO_EFFECT = 0.05
OVER_FORGETTING = 1.1
#: Exact methods that go through BLAS may differ from their twin by rounding.
EXACT_GAP = 0.999
#: Quality is unchanged if the paired interval lies within this share of Retrain's value.
QUALITY_MARGIN = 0.01


class Finding(Enum):
    """What the measures of forgetting show, whatever the method says of itself."""

    EXACT = auto()
    FORGETS = auto()
    OVERSHOOTS = auto()
    NOTHING = auto()
    HIDES = auto()
    DISTURBS = auto()
    UNMEASURED = auto()


def finding(series: Series) -> Finding:
    gap, near = series.mean("twin_gap_closed"), series.mean("neighbour_gap_closed")
    influence = series.mean("influence_removed")
    if gap is None:
        return Finding.UNMEASURED
    gaps = [gap] if near is None else [gap, near]
    if _claims_exactness(series) and min(gaps) >= EXACT_GAP:
        return Finding.EXACT
    if near is None:
        return Finding.UNMEASURED
    if near < -NEIGHBOUR_FLOOR:
        return Finding.DISTURBS
    if near <= NEIGHBOUR_FLOOR:
        moved = max(abs(gap), abs(influence or 0)) >= NO_EFFECT
        return Finding.HIDES if moved else Finding.NOTHING
    return Finding.FORGETS if gap > 0 else Finding.OVERSHOOTS


def ranked(series: Series) -> bool:
    """Whether it may be marked best or lie on a Pareto front."""
    return series.role == "method" and finding(series) in (Finding.EXACT, Finding.FORGETS)


def barred(series: Series) -> bool:
    """Whether it stands as a method and yet may not be ranked."""
    return series.role in ("method", "control") and not ranked(series)


def best(group: Group, name: str) -> list[Series]:
    """The ranked series with the best mean of a measure. One alone has nobody to beat."""
    means = {s: mean for s in group.series if ranked(s) and (mean := s.mean(name)) is not None}
    direction = MEASURES[name].best
    target = group.twin.mean(name) if group.twin else None
    if direction != "twin":
        losses = {s: -mean if direction == "higher" else mean for s, mean in means.items()}
    elif target is not None:
        losses = {s: abs(mean - target) for s, mean in means.items()}
    else:
        return []
    return [s for s, loss in losses.items() if len(losses) > 1 and loss == min(losses.values())]


def pareto_front(series: Sequence[Series], name: str) -> list[Series]:
    """The ranked series that neither another nor Retrain beats on speed-up and `name` at once."""
    points = {
        s: (speedup, value)
        for s in series
        if (ranked(s) or s.role == "twin")
        and (speedup := s.mean("speedup")) is not None
        and (value := s.mean(name)) is not None
    }
    front = [
        s
        for s, (x, y) in points.items()
        if ranked(s) and not any(u >= x and v >= y and (u, v) != (x, y) for u, v in points.values())
    ]
    return sorted(front, key=points.__getitem__)


def verdict(group: Group, series: Series) -> str:
    """One line, such as "removes 54% of the influence, 11× faster than Retrain, ..."."""
    if series.role == "original":
        return "baseline: the model before the request, which forgets nothing"
    if series.role == "twin":
        return "baseline: trained anew without the forgotten pairs, with the same draws"
    if series.role == "reseed":
        return "baseline: trained anew with another seed; its gaps show how far seeds differ"
    if series.role == "control":
        return "control: known to forget nothing, whatever its figures; not ranked"
    forgetting = _forgetting(series)
    if _claims_exactness(series) and finding(series) not in (Finding.EXACT, Finding.UNMEASURED):
        forgetting = f"declared exact but differs from its twin; {forgetting}"
    if any(run.notes.get("users_reset") for run in series.runs.values()):
        forgetting += " (with emptied users reset)"
    # Speed is no merit in a method that has not been shown to forget.
    speed = _speed(series) if ranked(series) else ""
    line = ", ".join(filter(None, [forgetting, speed, _quality(group, series)]))
    return line if ranked(series) else f"{line}; not ranked"


def _claims_exactness(series: Series) -> bool:
    return series.first.traits.get("exactness", "").startswith("exact")


def _forgetting(series: Series) -> str:
    gap, near = series.mean("twin_gap_closed"), series.mean("neighbour_gap_closed")
    influence = series.mean("influence_removed")
    match finding(series):
        case Finding.EXACT:
            planned = series.first.traits["exactness"] != "exact"
            return "forgets exactly" + (" given its plan" if planned else "")
        case Finding.UNMEASURED:
            return "forgetting could not be measured in full"
        case Finding.NOTHING:
            return "forgets nothing measurable"
        case Finding.HIDES:
            return (
                f"moves the forgotten pairs but not their neighbours ({near:.2f}), as hiding does"
            )
        case Finding.DISTURBS:
            over = "over-forgets and " if (influence or 0) > OVER_FORGETTING else ""
            return f"{over}moves retained neighbours away from the twin ({near:.2f})"
        case Finding.OVERSHOOTS:
            return "leaves the forgotten pairs further from the twin than they were"
    if influence is None:
        return f"closes {gap:.0%} of the gap to its twin (influence removed is undefined)"
    if influence > OVER_FORGETTING:
        return f"over-forgets ({influence:.0%} of the influence)"
    return f"removes {influence:.0%} of the influence"


def _speed(series: Series) -> str:
    speedup = series.mean("speedup")
    if not speedup:
        return ""
    shared = any(run.environment.get("shared_cores") for run in series.runs.values())
    doubt = " (on shared cores)" if shared else ""
    factor = max(speedup, 1 / speedup)
    if factor < 1.05:
        return f"as slow as Retrain{doubt}"
    return f"{significant(factor, 2)}× {'faster' if speedup > 1 else 'slower'} than Retrain{doubt}"


def quality_measure(group: Group) -> str:
    """The measure that stands for a model's quality: NDCG@10, or RMSE if nothing was ranked."""
    rated_only = all(series.mean("ndcg@10") is None for series in group.series)
    return "rmse" if rated_only else "ndcg@10"


def _quality(group: Group, series: Series) -> str:
    name = quality_measure(group)
    change = group.difference(series, name)
    reference = group.twin.mean(name) if group.twin else None
    if change is None or not reference:
        return ""
    shift = f"{MEASURES[name].label} {change.mean / reference:+.1%}"
    if change.interval is None:
        return f"{shift} (one seed)"
    low, high = change.interval
    if max(-low, high) <= QUALITY_MARGIN * reference:
        return "ranking quality unchanged" if name == "ndcg@10" else "RMSE unchanged"
    return f"{shift} (inconclusive)" if low <= 0 <= high else shift
