"""Bounds that every run must keep, such as `ndcg@10>=0.04`. They need no baseline."""

from collections.abc import Sequence

from bench.auditing.verdict import FORGETS
from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.report.gate.baseline import entries_of, name_of
from bench.report.gate.compare import RunCheck, problem_of
from bench.report.merging import Filters, allowed_values, matching
from bench.runs.record import Record, measures_of
from bench.runs.requirements import Requirement
from bench.runs.store import Stored

#: Stands among the bounds for the audit's verdict.
_FORGETS = "forgets"


def _unforgotten(record: Record) -> str:
    """Why this run has not been shown to forget, or ""."""
    if record.status != "ok" or "verdict" not in record.texts:
        return f"no verdict: {record.reason or record.empty.get('audit_auc', 'it was not audited')}"
    if stale := [why for name, why in record.stale_parts.items() if f"{name}_auc" in record.empty]:
        return f"its verdict is out of date, since {stale[0]}"
    word = record.texts["verdict"]
    return "" if word in FORGETS else f"{word}. {record.details['audit']['sentence']}"


def _breach(bound: Requirement, record: Record) -> str:
    value, why = record.measures.get(bound.measure), record.empty.get(bound.measure)
    found = f"empty ({why or 'it was not measured'})" if value is None else f"{value:.6g}"
    return f"{bound.measure} is {found}, and must be {bound.sign} {bound.limit:g}"


def require(stored: Stored, bounds: Sequence[str], filters: Filters = ()) -> list[RunCheck]:
    """An outcome for each run that matches the filters.

    Unless a filter names methods, the baselines and controls are left out, and Retrain counts only
    where there is no other method. `forgets` applies to every method that was asked for.
    Raises `InputError` if a bound applies to no run.
    """
    requirements = [Requirement.parse(text) for text in bounds if canonical(text) != _FORGETS]
    forgets = len(requirements) < len(bounds)
    records, allowed = matching(stored.records, filters), allowed_values(stored.records, filters)
    if "method" not in allowed:
        methods = [record for record in records if record.role.competes]
        if forgets:
            methods = [r for r in records if not r.role.baseline or r.traits.get("asked")]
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
        if forgets and not outcome.problem:
            outcome.problem = _unforgotten(record)
        if not outcome.problem and record.status == "skipped":
            outcome.unchecked = f"skipped: {record.reason}"
        elif not outcome.problem:
            breaches = "; ".join(
                _breach(one, record) for one in requirements if not one.holds(record.measures)
            )
            outcome.problem = breaches and f"out of bounds: {breaches}"
            outcome.compared = len(bounds)
        outcomes.append(outcome)
    return outcomes
