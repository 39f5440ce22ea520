"""The baseline file: what each run measured when it was last approved."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.core import hashing
from bench.core.errors import InputError
from bench.core.storage import DamagedFile, check_format, write_text
from bench.report.groups import split_by
from bench.report.results import KEYS, configuration, differing
from bench.runs.record import Record, measures_of

BASELINE_FORMAT = 1
#: Gated only as ratios to Retrain's time in the same run, which cancels the machine's speed.
TIMES = ("fit_seconds", "unlearn_seconds", "serve_seconds", "parallel_seconds")
PER_RETRAIN = "/retrain_seconds"


@dataclass
class ApprovedRun:
    """One run. It is known by `run` alone, so it outlives changes of code and of defaults."""

    #: The keys of `results.csv`, and the options that tell it from the baseline's other runs.
    run: dict[str, Any]
    status: str
    measures: dict[str, float]
    #: Its other options and its data's hash. They are never compared, only quoted if changed.
    context: dict[str, Any] = field(default_factory=dict)

    def matches(self, found: dict[str, Any]) -> bool:
        return all(found.get(name) == value for name, value in self.run.items())


@dataclass
class Baseline:
    runs: list[ApprovedRun]
    #: The user's own absolute tolerances, by a measure's name or a pattern such as `ndcg@*`.
    tolerances: dict[str, float] = field(default_factory=dict)


def gated(record: Record, *, times: bool) -> dict[str, float]:
    """The measures that repeat from machine to machine, and the ratios of times if asked for."""
    known = measures_of([record])
    found = {
        name: record.measures[name]
        for name in [*known, *record.measures]
        if name in record.measures and not (name in known and known[name].machine)
    }
    reference = record.measures.get("retrain_seconds")
    if times and reference and record.role.competes:
        timed = [name for name in TIMES if name in record.measures]
        found |= {name + PER_RETRAIN: record.measures[name] / reference for name in timed}
    return {name: _rounded(value) for name, value in found.items()}


def described(record: Record) -> dict[str, Any]:
    """All that is known of what a run was."""
    return configuration(record.spec) | {"data": record.hashes.get("data")}


def baseline_of(records: Sequence[Record], *, times: bool = False) -> Baseline:
    """The baseline that these records would pass."""
    return Baseline([entry for entry, _ in entries_of(records, times=times)])


def entries_of(
    records: Sequence[Record], *, times: bool = False
) -> list[tuple[ApprovedRun, Record]]:
    """Each record's entry, in an order that the sweep's does not change."""
    entries = []
    for same in split_by(records, lambda r: tuple(getattr(r.spec, name) for name in KEYS)):
        configurations = [configuration(record.spec) for record in same]
        names = dict.fromkeys(name for found in configurations for name in found)
        swept = differing([dict.fromkeys(names) | found for found in configurations])
        for record in same:
            found = described(record)
            run = {name: found.pop(name, None) for name in [*KEYS, *swept]}
            entries.append(
                (ApprovedRun(run, record.status, gated(record, times=times), found), record)
            )
    return sorted(entries, key=lambda pair: json.dumps(pair[0].run))


def _rounded(value: float) -> float:
    """Seven digits are far within every tolerance, and keep rounding out of most diffs."""
    return int(value) if value == int(value) else float(f"{value:.7g}")


def write_baseline(baseline: Baseline, path: Path) -> None:
    """JSON with a line per measure, so that a diff shows what an update changed."""

    def entry(one: ApprovedRun) -> str:
        fields = {name: json.dumps(value) for name, value in asdict(one).items()}
        fields["measures"] = json.dumps(one.measures, indent=2).replace("\n", "\n      ")
        order = ("run", "context", "status", "measures")
        return "    {\n" + ",\n".join(f'      "{k}": {fields[k]}' for k in order) + "\n    }"

    lines = [
        f'{{\n  "format": {BASELINE_FORMAT},',
        f'  "tolerances": {json.dumps(baseline.tolerances)},',
        '  "runs": [',
        ",\n".join(map(entry, baseline.runs)),
        "  ]\n}\n",
    ]
    write_text(path, "\n".join(lines))


def read_baseline(path: Path) -> Baseline:
    try:
        stored = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Write it with --update.") from None
    except (OSError, ValueError) as error:
        raise DamagedFile(f"{path} cannot be read as a baseline: {error}") from error
    check_format(path, stored.get("format") if isinstance(stored, dict) else None, BASELINE_FORMAT)
    try:
        baseline = Baseline(
            [ApprovedRun(**run) for run in stored["runs"]], stored.get("tolerances", {})
        )
        _check(baseline)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise DamagedFile(f"{path} is not a valid baseline: {error}") from error
    return baseline


def _check(baseline: Baseline) -> None:
    """Refuse an edit that would make the gate pass everything, as NaN would."""
    if not baseline.runs:
        raise ValueError("it has no runs.")
    for name, value in baseline.tolerances.items():
        if not _finite(value) or value < 0:
            raise ValueError(f"the tolerance of {name} must be a number, at least 0.")
    for entry in baseline.runs:
        if missing := [name for name in KEYS if name not in dict(entry.run)]:
            raise ValueError(f"a run has no {missing[0]}.")
        if entry.status not in ("ok", "skipped") or not isinstance(entry.context, dict):
            raise ValueError(f"{name_of(entry.run)} needs a context and a status ok or skipped.")
        for name, value in entry.measures.items():
            if not _finite(value):
                raise ValueError(f"{name} of {name_of(entry.run)} is not a finite number.")
    for same in split_by(baseline.runs, lambda entry: hashing.digest(entry.run)):
        if len(same) > 1:
            raise ValueError(f"it has {name_of(same[0].run)} twice.")


def _finite(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def name_of(run: dict[str, Any]) -> str:
    """A run as the command line would ask for it."""
    return " ".join(f"{name}={value}" for name, value in run.items() if value is not None)
