"""How far a measure may move: as far as another CPU's rounding takes it, and little more.

The measurements behind these figures are in docs/gate.md.
"""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from bench.runs.record import Record

#: For a measure that varies smoothly with the scores: a share of its size, or of 1 if smaller.
SMOOTH = 0.001
#: PNPR is a ratio of exponentials, which magnify a change in the scores.
PREFERENCE = 0.01
#: Rounding can swap two nearly equal scores, which moves a count by whole cases.
CASES = 4

_OVER_FORGOTTEN = ("pair_auc", "forgotten_in_top10", "mia_auc", "mia_tpr_at_1pct")


def tolerance(name: str, expected: float, record: Record, own: Mapping[str, float]) -> float:
    """In the measure's units. Of the user's `own` patterns, the last that matches counts."""
    for pattern in reversed(list(own)):
        if fnmatchcase(name, pattern):
            return own[pattern]
    size = max(1, abs(expected))
    if "@" in name or name in ("activity_gap", "target_exposure"):
        # The activity gap's first term is a mean over a twentieth of the users.
        return _cases(record, "n_test") * (5 if name == "activity_gap" else 1)
    if name in _OVER_FORGOTTEN:
        return _cases(record, "n_forget")
    if name == "target_rank":
        return max(SMOOTH * size, CASES)
    return (PREFERENCE if name == "pnpr" else SMOOTH) * size


def _cases(record: Record, count: str) -> float:
    """The weight of a few cases, capped so that a tiny request is still gated."""
    n = record.counts.get(count)
    return min(max(CASES / n, SMOOTH), 0.05) if n else SMOOTH
