"""Who has been shown to forget, who may be ranked, and each method's result in one line."""

from collections.abc import Sequence

from bench.measures.catalogue import MEASURES
from bench.report import evidence
from bench.report.evidence import EXACT_GAP as EXACT_GAP
from bench.report.evidence import NEIGHBOUR_FLOOR as NEIGHBOUR_FLOOR
from bench.report.evidence import NO_EFFECT as NO_EFFECT
from bench.report.evidence import NOISE_LIMIT as NOISE_LIMIT
from bench.report.evidence import OVER_FORGETTING as OVER_FORGETTING
from bench.report.evidence import Finding as Finding
from bench.report.evidence import finding as finding
from bench.report.groups import Group, Series
from bench.report.numbers import significant

#: Quality is unchanged if the paired interval lies within this share of Retrain's value.
QUALITY_MARGIN = 0.01
_FORGETTING = (Finding.EXACT, Finding.LIKE_RETRAINING, Finding.FORGETS)


def ranked(series: Series) -> bool:
    """Whether it was shown to forget. Only then may it be marked best, or have a rank."""
    return series.role.competes and finding(series) in _FORGETTING


def ranking(group: Group) -> list[Series]:
    """The methods by `lira_auc`, best first. Without the per-example audit there is none."""
    entrants = [s for s in group.series if evidence.audited(s) and ranked(s)]
    return sorted(entrants, key=lambda series: series.mean("lira_auc") or 0)


def in_audit_order(group: Group) -> list[Series]:
    """The baselines, then the ranking, then the rest."""
    order = ranking(group)
    baselines = [s for s in group.series if s.role.baseline]
    return [*baselines, *order, *(s for s in group.series if s not in (*baselines, *order))]


def barred(series: Series) -> bool:
    """Whether it stands as a method and yet may not be ranked."""
    return not series.role.baseline and not ranked(series)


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


def verdict(group: Group, series: Series) -> str:
    """One line, such as "removes 54% of the influence (50% to 58%), 11× faster than Retrain"."""
    if series.role.description:
        return series.role.description
    forgetting = _forgetting(series)
    measured = series.mean("twin_gap_closed") is not None
    if evidence.claims_exactness(series) and measured and not evidence.equals_its_twin(series):
        forgetting = f"declared exact but differs from its twin; {forgetting}"
    # Speed is no merit in a method that has not been shown to forget.
    speed = _speed(series) if ranked(series) else ""
    line = ", ".join(filter(None, [forgetting, _reset(series), speed, _quality(group, series)]))
    return line if ranked(series) else f"{line}; not ranked"


def _forgetting(series: Series) -> str:
    match found := finding(series):
        case Finding.UNMEASURED:
            return "forgetting could not be measured in full"
        case Finding.HIDES:
            return "moves the forgotten pairs but not their neighbours, as hiding does"
        case Finding.DISTURBS:
            times = significant(series.mean("neighbour_noise_ratio") or 0, 2)
            return f"disturbs retained neighbours {times}× as much as retraining does"
    line = _by_audit(series, found) if evidence.audited(series) else _by_twin(series, found)
    if found == Finding.INCONCLUSIVE and (series.mean("neighbour_noise_ratio") or 0) > NOISE_LIMIT:
        line += ", and it may disturb retained neighbours"
    return line


def _by_audit(series: Series, found: Finding) -> str:
    low, high = evidence.interval(series, "lira_auc") or (0, 1)
    auc = f"(audit AUC {series.mean('lira_auc'):.2f}, {low:.2f} to {high:.2f})"
    models = series.first.spec.section("measures").get("models")
    alike = f"not distinguishable from retraining with {models} models"
    planned = series.first.traits.get("exactness") == "exact given its plan"
    match found:
        case Finding.EXACT:
            return f"forgets exactly, and is {alike} {auc}"
        case Finding.LIKE_RETRAINING:
            return f"{alike} {auc}"
        case Finding.FORGETS if planned and evidence.equals_its_twin(series):
            return f"exact given its plan, but the plan leaks {auc}"
        case Finding.FORGETS if (series.mean("influence_removed") or 0) > OVER_FORGETTING:
            return f"over-forgets: the audit still tells it from retraining {auc}"
        case Finding.FORGETS:
            return f"forgets in part: the audit still tells it from retraining {auc}"
        case Finding.EXPOSES:
            return f"gives the forgotten pairs away more than doing nothing {auc}"
    if not evidence.resembles(series, "original"):
        return f"inconclusive {auc}"
    if evidence.resembles(series, "twin"):
        return f"inconclusive: {alike}, nor from doing nothing {auc}"
    return f"inconclusive: told from retraining, and not from doing nothing {auc}"


def _by_twin(series: Series, found: Finding) -> str:
    if found == Finding.EXACT:
        planned = series.first.traits["exactness"] != "exact"
        return "forgets exactly" + (" given its plan" if planned else "")
    if found == Finding.NOTHING:
        return "forgets nothing measurable"
    defined = series.mean("influence_removed") is not None
    name = "influence_removed" if defined else "twin_gap_closed"
    ends = evidence.interval(series, name)
    span = f"{ends[0]:z.0%} to {ends[1]:z.0%}" if ends else "no interval"
    what = "the influence" if defined else "the gap to its twin"
    share = f"{series.mean(name):z.0%} of {what} ({span})"
    if found == Finding.FORGETS:
        return f"{'removes' if defined else 'closes'} {share}"
    return f"{'over-forgets' if found == Finding.OVERSHOOTS else 'inconclusive'}: {share}"


def _reset(series: Series) -> str:
    """Whole users pass any test of their own pairs once reset, so the items tell more."""
    if not any(run.notes.get("users_reset") for run in series.runs.values()):
        return ""
    near = series.mean("neighbour_gap_closed")
    left = "" if near is None else f", while {1 - near:.0%} of their effect on the items remains"
    moved_away = near is not None and near < -NEIGHBOUR_FLOOR
    return "through the reset of emptied users" + (
        ", while the items move away from the twin" if moved_away else left
    )


def _speed(series: Series) -> str:
    speedup = series.mean("speedup")
    if not speedup:
        return ""
    used = [run.environment for run in series.runs.values()]
    doubt = " (under load)" if any(one.get("under_load") for one in used) else ""
    doubt = " (on shared cores)" if any(one.get("shared_cores") for one in used) else doubt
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
