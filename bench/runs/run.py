"""One run: fit, unlearn, measure."""

import json
import traceback
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from bench.auditing.pool import Pool
from bench.core.errors import Unsupported
from bench.measures.catalogue import MEASURES
from bench.measures.family import MeasuredRun, MeasureFamily
from bench.measures.findings import Findings
from bench.plugins.source import run_code
from bench.runs import clock
from bench.runs.cache import ModelCache
from bench.runs.inputs import InputsChanged
from bench.runs.measured import RunInProgress
from bench.runs.plan import parts_of, require_runnable
from bench.runs.pool_jobs import pool_of
from bench.runs.record import Environment, QueueHistory, QueuePoint, Record
from bench.runs.scenario import Scenario, Workbench
from bench.runs.timing import TimedRun
from bench.unlearning.method import Method


def execute(
    start: Record, workbench: Workbench, environment: Environment, earlier: Record | None = None
) -> Record:
    """The finished record of a planned run. Whatever goes wrong ends up in it.

    An `earlier` record of the same run gives the columns whose code has not changed.
    """
    clock.reset_peak_memory()
    run, spec = None, start.spec
    with clock.using_threads(environment.get("threads")) as threads:
        used = Environment(**environment)
        used.update({"threads": threads, "cpu": clock.cpu(), "versions": clock.versions()})
        record = replace(start, environment=used)
        try:
            scenario, method = workbench.scenario(spec), workbench.method(spec)
            families = workbench.families(spec)
            if scenario.digest != start.hashes["request"]:
                raise RuntimeError("The data has changed since the sweep began.")
            code = run_code(type(method), type(method.model)), parts_of(spec, workbench)
            if code != (start.hashes["code"], start.parts):
                raise RuntimeError("The code has changed since the sweep began.")
            require_runnable(method, scenario.train, here=True)
            if gpu := method.model.gpu_name:
                used["gpu"] = gpu
            conditions = [used["cpu"], threads, used.get("shared_cores", False)]
            cache = ModelCache(workbench.folders.cache, conditions, scenario.data.sources)
            sweep = environment.get("sweep", workbench.token)
            run = _Run(record, scenario, method, TimedRun(method, scenario, cache, sweep, threads))
            record = run.finish(families, pool_of(spec, workbench), earlier)
        except Unsupported as reason:
            record = replace(record, status="skipped", reason=str(reason))
        except (Exception, SystemExit) as error:
            if isinstance(error, InputsChanged):
                workbench.clear()  # The next run must not get the data that was overwritten.
            stage = run.timed.stage if run else "set-up"
            why = f"{spec.method} failed at {stage}: {type(error).__name__}: {error}"
            record = replace(record, status="failed", reason=why, traceback=traceback.format_exc())
    used["finished"] = datetime.now(UTC).isoformat(timespec="milliseconds")
    return record


class _Run:
    def __init__(
        self, record: Record, scenario: Scenario, method: Method[Any], timed: TimedRun
    ) -> None:
        self._record, self._scenario, self._method = record, scenario, method
        self.timed = timed

    def finish(
        self, families: Sequence[MeasureFamily[Any]], pool: Pool, earlier: Record | None
    ) -> Record:
        spec, timed, points = self._record.spec, self.timed, []
        followed = [name for family in families for name in family.along_queue]
        earlier_codes = (
            {name: part["code"] for name, part in earlier.parts.items()} if earlier else {}
        )
        kept = [n for n, part in self._record.parts.items() if earlier_codes.get(n) == part["code"]]
        new = [family for family in families if family.name not in kept]
        for served, unlearned in timed.serve():
            so_far = self._scenario.until(served)
            due = [one for one in new if served == spec.requests or one.along_queue]
            found = self._measure(RunInProgress(spec, so_far, timed, pool, unlearned), due)
            values = {name: found.values[name] for name in followed if name in found.values}
            points.append(QueuePoint(served=served, measures=values))
        if spec.requests > 1:
            found.details["queue"] = QueueHistory(seconds=timed.seconds, points=points)
            if timed.learn_seconds:
                found.details["queue"]["learn_seconds"] = timed.learn_seconds
        notes = {**timed.first.notes, **unlearned.notes}
        if timed.users_reset:
            notes["users_reset"] = timed.users_reset
        if timed.under_load:
            self._record.environment["under_load"] = True
        declared = [one for family in families for one in family.measures]
        record = replace(
            self._record,
            status="ok",
            reason="",
            counts=self._record.counts | found.counts,
            measures={m.name: found.values[m.name] for m in declared if m.name in found.values},
            empty=found.empty,
            notes=_as_json(notes),
            details=_as_json(found.details),
            intervals=found.intervals,
            texts=found.texts,
            definitions=[asdict(one) for one in declared if one.name not in MEASURES],
        )
        return _merged(record, earlier, kept) if earlier and kept else record

    def _measure(self, run: MeasuredRun, families: Sequence[MeasureFamily[Any]]) -> Findings:
        found = Findings()
        for family in families:
            self.timed.stage = f"measure ({family.name})"
            names, earlier = {one.name for one in family.measures}, set(found.values)
            try:
                family.measure(run, found)
            except Unsupported as reason:
                found.leave_empty(sorted(names - set(found.values)), str(reason))
            if stray := set(found.values) - earlier - names:
                raise LookupError(f"it sets {min(stray)!r}, which is not among its `measures`")
            if unset := names - set(found.values) - set(found.empty):
                raise LookupError(f"it declares {min(unset)!r} and does not set it")
            self.timed.check_load()
        return found


def _merged(new: Record, earlier: Record, kept: list[str]) -> Record:
    """With the columns of the `kept` families, and the times, as the earlier record has them."""
    columns = [column for name in kept for column in new.parts[name]["columns"]]

    def joined(field: str) -> dict[str, Any]:
        old = getattr(earlier, field)
        return {name: old[name] for name in columns if name in old} | dict(getattr(new, field))

    details = earlier.details | new.details
    if queue := earlier.details.get("queue"):
        both = zip(queue["points"], new.details["queue"]["points"], strict=True)
        points = [old | {"measures": old["measures"] | own["measures"]} for old, own in both]
        details["queue"] = queue | {"points": points}
    return replace(
        new,
        **{field: joined(field) for field in ("measures", "empty", "intervals")},  # type: ignore[arg-type]
        details=details,
        texts=earlier.texts | new.texts,
        counts=earlier.counts | new.counts,
        environment=new.environment if "cost" not in kept else earlier.environment,
    )


def _as_json(values: dict[str, Any]) -> dict[str, Any]:
    """With whatever JSON cannot hold turned into something that it can."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    return dict(json.loads(json.dumps(values, default=plain), parse_constant=str))
