"""Bounds that every run must keep, such as `ndcg@10>=0.04`. They need no baseline."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.report.gate.baseline import entries_of, name_of
from bench.report.gate.compare import Outcome, problem_of
from bench.report.groups import role_of
from bench.report.merging import allowed_values, matching
from bench.runs.record import Record, measures_of
from bench.runs.store import Stored

_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_BOUND = re.compile(r"\s*([\w@-]+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


@dataclass(frozen=True)
class Requirement:
    measure: str
    sign: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        if not (found := _BOUND.fullmatch(text)):
            raise InputError(
                "--require takes a measure, >= or <=, and a number, in quotes so that the shell "
                f"leaves it alone, as in 'ndcg@10>=0.04'; got {text!r}."
            )
        return cls(canonical(found[1]), found[2], float(found[3]))

    def breach(self, record: Record) -> str:
        """How this run breaks the bound. A measure without a value keeps none."""
        value = record.measures.get(self.measure)
        if value is not None and _SIGNS[self.sign](value, self.limit):
            return ""
        why = record.empty.get(self.measure, "it was not measured")
        found = f"empty ({why})" if value is None else f"{value:.6g}"
        return f"{self.measure} is {found}, and must be {self.sign} {self.limit:g}"


def require(stored: Stored, bounds: Sequence[str], filters: Sequence[str] = ()) -> list[Outcome]:
    """An outcome for each run that matches the filters.

    Unless a filter names methods, the baselines and controls are left out, and Retrain counts only
    where there is no other method. Raises `InputError` if a bound applies to no run.
    """
    requirements = [Requirement.parse(text) for text in bounds]
    records, allowed = matching(stored.records, filters), allowed_values(stored.records, filters)
    if "method" not in allowed:
        methods = [record for record in records if role_of(record) == "method"]
        records = methods or [record for record in records if role_of(record) == "twin"]
    known = measures_of(stored.records)
    for one in requirements:
        if one.measure not in known:
            raise unknown("measure", one.measure, known)
        if not any(one.measure in record.measures or problem_of(record) for record in records):
            raise InputError(f"The bound on {one.measure} matches no run: none has a value for it.")
    outcomes = [Outcome("stored records", problem=message) for message in stored.damaged]
    for entry, record in entries_of(records):
        outcome = Outcome(name_of(entry.run), problem_of(record))
        if not outcome.problem and record.status == "skipped":
            outcome.unchecked = f"skipped: {record.reason}"
        elif not outcome.problem:
            breaches = "; ".join(filter(None, (one.breach(record) for one in requirements)))
            outcome.problem = breaches and f"out of bounds: {breaches}"
            outcome.compared = len(requirements)
        outcomes.append(outcome)
    return outcomes
