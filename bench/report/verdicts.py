"""Each method's verdict over its runs, and the ranking. The rule is in `bench.auditing.verdict`."""

from collections.abc import Sequence

from bench.auditing.verdict import FORGETS, VERDICTS
from bench.report.groups import Group, Series
from bench.report.statistics import Estimate
from bench.runs.record import Record

Interval = tuple[float, float]


def word(series: Series) -> str:
    """The worst of its runs' verdicts. Empty unless every run has one."""
    run = _worst_run(series)
    return run.texts["verdict"] if run else ""


def verdict(group: Group, series: Series) -> str:
    """The word and its reason, such as "leaks. The lira attack finds the data with ..."."""
    if (run := _worst_run(series)) is None:
        return series.role.description or "no verdict: its runs were not audited by this release"
    seed = f" (seed {run.spec.seed}, the worst of {len(series.runs)})" * (len(series.runs) > 1)
    return f"{word(series)}{seed}. {run.details['audit']['sentence']}"


def _worst_run(series: Series) -> Record | None:
    runs = series.runs.values()
    if not all("verdict" in run.texts for run in runs):
        return None
    return max(runs, key=lambda r: (VERDICTS.index(r.texts["verdict"]), r.measures["audit_auc"]))


def why_unranked(series: Series) -> str:
    """For a method with a verdict, why it gets no rank; empty if it gets one."""
    if series.role.hides:
        return "it is a control"
    audits = [run.details["audit"] for run in series.runs.values()]
    if word(series) == "damages":
        return "it damages the model"
    if any(audit["objection"] for audit in audits):
        return "the audit's figures do not describe it"
    if 2 * sum(audit["below_popularity"] for audit in audits) > len(audits):
        return "it recommends worse than popularity"
    ends = [
        (run.intervals["audit_auc"][1], run.details["audit"]["control"])
        for run in series.runs.values()
    ]
    if word(series) not in FORGETS and not any(c and high < c[1] for high, c in ends):
        return "it is not shown to do better than doing nothing"
    return ""


def ranked(series: Series) -> bool:
    """Whether it has a rank. Only then may it be marked best."""
    return series.role.competes and bool(word(series)) and not why_unranked(series)


def barred(series: Series) -> bool:
    """Whether it stands as a method, and yet its audit allows it no rank."""
    audited = bool(word(series)) and not series.role.baseline
    return series.role.hides or (audited and not ranked(series))


def ranking(group: Group) -> list[Series]:
    """The ranked methods, best first."""
    places = ranks(group)
    return sorted(places, key=lambda series: (places[series], series.mean("audit_auc")))


def ranks(group: Group) -> dict[Series, int]:
    """One more than the number of clearly better methods, so that close ones share a rank."""

    def better(a: Series, b: Series) -> bool:
        if "leaks" in (word(a), word(b)) and (word(a) in FORGETS or word(b) in FORGETS):
            return word(a) in FORGETS
        return _interval(a)[1] < _interval(b)[0]

    entrants = [series for series in group.series if ranked(series)]
    return {one: 1 + sum(better(other, one) for other in entrants) for one in entrants}


def _interval(series: Series) -> Interval:
    found = series.estimate("audit_auc")
    return (found.interval if found else None) or (0.0, 1.0)


def in_audit_order(group: Group) -> list[Series]:
    """The baselines, then the ranking, then the rest."""
    order = ranking(group)
    baselines = [series for series in group.series if series.role.baseline]
    return [*baselines, *order, *(s for s in group.series if s not in (*baselines, *order))]


def best(group: Group, name: str) -> list[Series]:
    """The ranked series with the best mean of a measure. One alone has nobody to beat."""
    means = {s: mean for s in group.series if ranked(s) and (mean := s.mean(name)) is not None}
    direction = group.measures[name].best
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
        s: (speedup, -value if s.measures[name].best == "lower" else value)
        for s in series
        if (ranked(s) or s.role.retrained)
        and (speedup := s.mean("speedup")) is not None
        and (value := s.mean(name)) is not None
    }
    front = [
        s
        for s, (x, y) in points.items()
        if ranked(s) and not any(u >= x and v >= y and (u, v) != (x, y) for u, v in points.values())
    ]
    return sorted(front, key=points.__getitem__)


def quality_measure(group: Group) -> str:
    """The measure that stands for a model's quality: NDCG@10, or RMSE if nothing was ranked."""
    rated_only = all(series.mean("ndcg@10") is None for series in group.series)
    return "rmse" if rated_only else "ndcg@10"


def quality_change(group: Group, series: Series) -> Estimate | None:
    """From Retrain's, paired by seed, in per cent."""
    name = quality_measure(group)
    reference = group.twin and group.twin.mean(name)
    if not (group.twin and reference and (found := series.minus(group.twin, name))):
        return None
    scale = 100 / reference
    error = found.standard_error and scale * found.standard_error
    return Estimate(scale * found.mean, found.n, error)
