"""How far a measure may move: as far as another CPU's rounding takes it, and little more."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from bench.runs.record import Record

#: For a measure that varies smoothly with the scores: a share of its size, or of 1 if smaller.
SMOOTH = 0.002
#: For ranking quality, in the measure's own units.
RANKING = 0.0005
#: Rounding can swap two nearly equal scores, which moves a count by whole cases.
CASES = 2

_OVER_FORGOTTEN = ("pair_auc", "forgotten_in_top10", "mia_auc", "mia_tpr_at_1pct")


def tolerance(name: str, expected: float, record: Record, own: Mapping[str, float]) -> float:
    """In the measure's units. Of the user's `own` patterns, the last that matches counts."""
    for pattern in reversed(list(own)):
        if fnmatchcase(name, pattern):
            return own[pattern]
    if name == "stored_bytes":
        return SMOOTH * expected
    if "@" in name:
        return max(RANKING, _cases(record, "n_test"))
    if name == "activity_gap":
        # Its first term is a mean over a twentieth of the users.
        return max(RANKING, 20 * _cases(record, "n_test") / CASES)
    smooth = SMOOTH * max(1, abs(expected))
    if name in _OVER_FORGOTTEN:
        return max(smooth, _cases(record, "n_forget"))
    if name == "target_exposure":
        return max(smooth, _cases(record, "n_test"))
    return max(smooth, 1) if name == "target_rank" else smooth


def _cases(record: Record, count: str) -> float:
    """The weight of a few cases, capped so that a tiny request is still gated."""
    return min(CASES / max(record.counts.get(count, 10**9), 1), 0.05)
