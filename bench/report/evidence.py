"""What a method's measures of forgetting show, judged by their intervals."""

from enum import Enum, auto

from bench.report.groups import Series

#: Hiding the forgotten pairs leaves `neighbour_gap_closed` within this of 0.
NEIGHBOUR_FLOOR = 0.02
#: A share of the influence or of the gap below this is no effect worth a name.
NO_EFFECT = 0.05
OVER_FORGETTING = 1.1
#: Exact methods that go through BLAS may differ from their twin by rounding.
EXACT_GAP = 0.999
#: Two retrains differ by a few per cent in `neighbour_noise_ratio`; beyond this it is damage.
NOISE_LIMIT = 1.2
#: Hiding moves the neighbours by less than this share of the deletion's effect on them.
_UNMOVED = 0.15

Interval = tuple[float, float]


class Finding(Enum):
    """What the measures of forgetting show, whatever the method says of itself."""

    EXACT = auto()
    FORGETS = auto()
    OVERSHOOTS = auto()
    NOTHING = auto()
    HIDES = auto()
    DISTURBS = auto()
    UNMEASURED = auto()
    INCONCLUSIVE = auto()
    #: The per-example audit cannot tell it from retraining.
    LIKE_RETRAINING = auto()
    #: The audit finds the forgotten pairs more easily than if nothing had been done.
    EXPOSES = auto()


def finding(series: Series) -> Finding:
    """By the per-example audit where there is one, and else by the influence removed."""
    found = _by_audit(series) if audited(series) else _by_twin(series)
    if found in (Finding.UNMEASURED, Finding.EXPOSES):
        return found
    noise = _interval_or_value(series, "neighbour_noise_ratio")
    if noise and noise[0] > NOISE_LIMIT:
        return Finding.DISTURBS
    if found in (Finding.FORGETS, Finding.LIKE_RETRAINING):
        if _leaves_neighbours_alone(series):
            return Finding.HIDES
        if noise and sum(noise) / 2 > NOISE_LIMIT:
            return Finding.INCONCLUSIVE
    return found


def audited(series: Series) -> bool:
    """Whether the per-example audit ran on it, and on both of the baselines."""
    rows = series, series.baselines.get("twin"), series.baselines.get("original")
    return all(row and interval(row, "lira_auc") for row in rows)


def interval(series: Series, name: str) -> Interval | None:
    """The 95% interval over seeds; with one seed, the run's own, if it has one."""
    found = series.estimate(name)
    if found and not found.interval:
        found = series.own_interval(name)
    return found.interval if found else None


def resembles(series: Series, role: str) -> bool:
    """Whether its interval of `lira_auc` overlaps that of the baseline with this role."""
    return _against(series, role) == 0


def claims_exactness(series: Series) -> bool:
    return series.first.traits.get("exactness", "").startswith("exact")


def equals_its_twin(series: Series) -> bool:
    gap, near = series.mean("twin_gap_closed"), series.mean("neighbour_gap_closed")
    return gap is not None and min(gap, gap if near is None else near) >= EXACT_GAP


def _by_audit(series: Series) -> Finding:
    to_retrain, to_original = _against(series, "twin"), _against(series, "original")
    if to_retrain <= 0:
        # An exact method's twin never saw the pairs, so its claim needs no powerful audit.
        if series.first.traits.get("exactness") == "exact" and equals_its_twin(series):
            return Finding.EXACT
        return Finding.LIKE_RETRAINING if to_original < 0 else Finding.INCONCLUSIVE
    return {-1: Finding.FORGETS, 0: Finding.INCONCLUSIVE, 1: Finding.EXPOSES}[to_original]


def _by_twin(series: Series) -> Finding:
    if series.mean("twin_gap_closed") is None:
        return Finding.UNMEASURED
    if claims_exactness(series) and equals_its_twin(series):
        return Finding.EXACT
    if series.mean("neighbour_gap_closed") is None:
        return Finding.UNMEASURED
    defined = series.mean("influence_removed") is not None
    if (removed := interval(series, "influence_removed" if defined else "twin_gap_closed")) is None:
        return Finding.INCONCLUSIVE
    low, high = removed
    if low > OVER_FORGETTING:
        return Finding.OVERSHOOTS
    if low > NO_EFFECT:
        return Finding.FORGETS
    return Finding.NOTHING if defined and high < NO_EFFECT else Finding.INCONCLUSIVE


def _against(series: Series, role: str) -> int:
    """−1, 0 or 1: its interval of `lira_auc` lies below, overlaps or lies above the baseline's."""
    ours, theirs = interval(series, "lira_auc"), interval(series.baselines[role], "lira_auc")
    assert ours and theirs
    return (ours[0] > theirs[1]) - (ours[1] < theirs[0])


def _leaves_neighbours_alone(series: Series) -> bool:
    """No attack on the forgotten pairs can tell good hiding from forgetting, but this can."""
    moved = series.mean(lambda run: run.details.get("neighbours_moved"))
    near = _interval_or_value(series, "neighbour_gap_closed")
    return bool(near and max(map(abs, near)) <= NEIGHBOUR_FLOOR and (moved or 0) < _UNMOVED)


def _interval_or_value(series: Series, name: str) -> Interval | None:
    """For a mean over thousands of neighbours, which one seed gives precisely enough."""
    value = series.mean(name)
    return None if value is None else interval(series, name) or (value, value)
