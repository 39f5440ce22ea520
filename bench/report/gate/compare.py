"""What moved between a baseline and a sweep, and whether that fails the check."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from bench.core.errors import InputError, unknown
from bench.measures.catalogue import MEASURES
from bench.report.gate.baseline import (
    PER_RETRAIN,
    ApprovedRun,
    Baseline,
    described,
    entries_of,
    gated,
    name_of,
)
from bench.report.gate.tolerances import tolerance
from bench.report.merging import situation
from bench.runs.record import Record, measures_of
from bench.runs.store import Stored

#: `changed` is a move where no way is better, and `lost` a measure that is now empty.
Kind = Literal["worse", "changed", "lost", "better"]


@dataclass(frozen=True)
class Move:
    """A measure beyond its tolerance."""

    measure: str
    expected: float
    found: float | None
    allowed: float
    kind: Kind

    @property
    def fails(self) -> bool:
        return self.kind != "better"


@dataclass
class RunCheck:
    """One run's check."""

    run: str
    #: Why it fails as a whole: it is missing, failed, stale, no longer supported or out of bounds.
    problem: str = ""
    #: Why nothing was compared, where that is no failure.
    unchecked: str = ""
    compared: int = 0
    moves: list[Move] = field(default_factory=list)
    #: What may explain the moves, such as a changed default.
    remarks: list[str] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        return bool(self.problem) or any(move.fails for move in self.moves)


def compare(stored: Stored, baseline: Baseline, slower: float | None = None) -> list[RunCheck]:
    """An outcome for every run of either side. `slower` is the factor by which times may grow."""
    _check_asked(baseline, slower)
    records = stored.records
    descriptions = [described(record) for record in records]
    twins = {situation(r): r for r in records if r.role.retrained and r.status == "ok"}
    outcomes = [RunCheck("stored records", problem=message) for message in stored.damaged]
    matched: set[int] = set()
    for entry in baseline.runs:
        # A resumed folder can hold a run under an old and a new default: both must pass.
        places = [i for i, found in enumerate(descriptions) if entry.matches(found)]
        matched.update(places)
        for record in (records[i] for i in places):
            twin = twins.get(situation(record))
            outcomes.append(_outcome(entry, record, twin, baseline.tolerances, slower))
        if not places:
            outcomes.append(RunCheck(name_of(entry.run), problem="missing from the sweep"))
    others = [record for i, record in enumerate(records) if i not in matched]
    for entry, record in entries_of(others):
        problem = problem_of(record)
        unchecked = "" if problem else "not in the baseline"
        outcomes.append(RunCheck(name_of(entry.run), problem, unchecked))
    return outcomes


def problem_of(record: Record) -> str:
    """Why a run fails every check, if it does."""
    if record.status == "failed":
        return f"failed: {record.reason}"
    return record.stale and f"stale: {record.stale}"


def _check_asked(baseline: Baseline, slower: float | None) -> None:
    names = {name for entry in baseline.runs for name in entry.measures}
    if slower and not any(name.endswith(PER_RETRAIN) for name in names):
        raise InputError("The baseline has no times. Write it with --update --times.")
    for pattern in baseline.tolerances:
        if not any(fnmatchcase(name, pattern) for name in {*names, *MEASURES}):
            raise unknown("measure in the baseline's tolerances", pattern, names)


def _outcome(
    entry: ApprovedRun,
    record: Record,
    twin: Record | None,
    tolerances: Mapping[str, float],
    slower: float | None,
) -> RunCheck:
    outcome = RunCheck(name_of(entry.run), problem_of(record))
    if (record.status, entry.status) == ("skipped", "ok"):
        outcome.problem = f"skipped: {record.reason}"
    if outcome.problem:
        return outcome
    if entry.status == "skipped":
        still = record.status == "skipped"
        outcome.unchecked = "skipped, as in the baseline" if still else "skipped in the baseline"
        return outcome
    found = gated(record, times=slower is not None)
    for name, expected in entry.measures.items():
        if not name.endswith(PER_RETRAIN):
            allowed = tolerance(name, expected, record, tolerances)
        elif slower:
            allowed = (slower - 1) * expected
        else:
            continue
        outcome.compared += 1
        if kind := _kind(name, expected, found.get(name), allowed, record, twin):
            outcome.moves.append(Move(name, expected, found.get(name), allowed, kind))
    now = described(record)
    outcome.remarks = [
        f"{name} was {value} and is {now.get(name)}"
        for name, value in entry.context.items()
        if now.get(name) != value
    ]
    if new := [name for name in found if name not in entry.measures]:
        outcome.remarks.append(f"not in the baseline: {', '.join(new)}")
    return outcome


def _kind(
    name: str,
    expected: float,
    found: float | None,
    allowed: float,
    record: Record,
    twin: Record | None,
) -> Kind | None:
    if found is None:
        return "lost"
    if abs(found - expected) <= allowed:
        return None
    measure = measures_of([record]).get(name.removesuffix(PER_RETRAIN))
    # A baseline or a control that forgets "better" means that the measure itself broke.
    if measure is None or (measure.group == "forgetting" and not record.role.competes):
        return "changed"
    if measure.best != "twin":
        return "better" if (found > expected) == (measure.best == "higher") else "worse"
    target = twin.measures.get(name) if twin and twin is not record else None
    if target is None:
        return "changed"
    if abs(found - target) > abs(expected - target):
        return "worse"
    # Crossing the target turns too little forgetting into too much: someone should look.
    crossed = (found - target) * (expected - target) < 0 and abs(found - target) > allowed
    return "changed" if crossed else "better"
