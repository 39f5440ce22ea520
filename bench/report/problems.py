"""The runs that were skipped or failed, with those that ended alike told once."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.report.groups import label_of, split_by
from bench.report.results import configuration, differing
from bench.runs.record import Record


@dataclass(frozen=True)
class Problem:
    status: str
    #: Which runs, as in `SISA on ML-1M, BPR (seed=0,1)`.
    runs: str
    reason: str
    traceback: str


def problems(records: Sequence[Record]) -> list[Problem]:
    """Failures first."""
    swept = differing([configuration(record.spec) for record in records])
    swept = [name for name in swept if name not in ("dataset", "model", "method")]
    stopped = sorted((r for r in records if r.status != "ok"), key=lambda r: r.status != "failed")
    found = []
    for same in split_by(stopped, lambda r: (r.status, _subject(r), r.reason)):
        configurations = [configuration(record.spec) for record in same]
        values = {
            name: dict.fromkeys(str(one[name]) for one in configurations if name in one)
            for name in swept
        }
        keys = " ".join(f"{name}={','.join(seen)}" for name, seen in values.items() if seen)
        runs = _subject(same[0]) + (f" ({keys})" if keys else "")
        found.append(Problem(same[0].status, runs, same[0].reason, same[0].traceback))
    return found


def tally(records: Sequence[Record]) -> str:
    """As in `12 runs: 10 ok, 2 skipped`."""
    statuses = [record.status for record in records]
    counts = [f"{statuses.count(s)} {s}" for s in ("ok", "skipped", "failed") if s in statuses]
    counts += [f"{n} of them stale"] if (n := sum(bool(r.stale) for r in records)) else []
    return f"{len(records)} run{'s' * (len(records) != 1)}: {', '.join(counts)}".rstrip(": ")


def _subject(record: Record) -> str:
    method, dataset, model = (label_of(record, what) for what in ("method", "dataset", "model"))
    return f"{method} on {dataset}, {model}"
