"""Bounds that every run must keep, such as `ndcg@10>=0.04`. They need no baseline."""

from collections.abc import Sequence

from bench.core.errors import InputError, unknown
from bench.report.gate.baseline import entries_of, name_of
from bench.report.gate.compare import RunCheck, problem_of
from bench.report.merging import Filters, allowed_values, matching
from bench.runs.record import Record, measures_of
from bench.runs.requirements import Requirement
from bench.runs.store import Stored


def _breach(bound: Requirement, record: Record) -> str:
    value, why = record.measures.get(bound.measure), record.empty.get(bound.measure)
    found = f"empty ({why or 'it was not measured'})" if value is None else f"{value:.6g}"
    return f"{bound.measure} is {found}, and must be {bound.sign} {bound.limit:g}"


def require(stored: Stored, bounds: Sequence[str], filters: Filters = ()) -> list[RunCheck]:
    """An outcome for each run that matches the filters.

    Unless a filter names methods, the baselines and controls are left out, and Retrain counts only
    where there is no other method. Raises `InputError` if a bound applies to no run.
    """
    requirements = [Requirement.parse(text) for text in bounds]
    records, allowed = matching(stored.records, filters), allowed_values(stored.records, filters)
    if "method" not in allowed:
        methods = [record for record in records if record.role.competes]
        records = methods or [record for record in records if record.role.retrained]
    known = measures_of(stored.records)
    for one in requirements:
        if one.measure not in known:
            raise unknown("measure", one.measure, known)
        if not any(one.measure in record.measures or problem_of(record) for record in records):
            raise InputError(f"The bound on {one.measure} matches no run: none has a value for it.")
    outcomes = [RunCheck("stored records", problem=message) for message in stored.damaged]
    for entry, record in entries_of(records):
        outcome = RunCheck(name_of(entry.run), problem_of(record))
        if not outcome.problem and record.status == "skipped":
            outcome.unchecked = f"skipped: {record.reason}"
        elif not outcome.problem:
            breaches = "; ".join(
                _breach(one, record) for one in requirements if not one.holds(record.measures)
            )
            outcome.problem = breaches and f"out of bounds: {breaches}"
            outcome.compared = len(requirements)
        outcomes.append(outcome)
    return outcomes
