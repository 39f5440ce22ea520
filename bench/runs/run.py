"""One run: fit, unlearn, measure."""

import json
import statistics
import traceback
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats
from bench.core.errors import Unsupported
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.measures import attack, gaps
from bench.measures.catalogue import MEASURES
from bench.measures.details import QueueHistory, QueuePoint
from bench.measures.exposure import Exposure
from bench.measures.findings import Findings
from bench.measures.preference import Preferences
from bench.measures.ratings import rating_measures
from bench.measures.utility import Utility
from bench.models.fitted import Fitted
from bench.plugins.source import run_code
from bench.runs import clock
from bench.runs.cache import ModelCache
from bench.runs.plan import require_runnable
from bench.runs.record import Environment, Record
from bench.runs.scenario import Scenario, Workbench
from bench.unlearning.method import Method

_QUEUE_POINTS = 5
_NO_TWIN = "the vectors were trained elsewhere, so there is no twin"


def execute(start: Record, workbench: Workbench, environment: Environment) -> Record:
    """The finished record of a planned run. Whatever goes wrong ends up in it."""
    clock.reset_peak_memory()
    run = None
    with clock.using_threads(environment.get("threads")) as threads:
        used = Environment(**environment)
        used.update({"threads": threads, "cpu": clock.cpu(), "versions": clock.versions()})
        record = replace(start, environment=used)
        try:
            scenario, method = workbench.scenario(start.spec), workbench.method(start.spec)
            if scenario.digest != start.hashes["request"]:
                raise RuntimeError("The data has changed since the sweep began.")
            code = run_code(type(method), type(method.model))
            if code != start.hashes["code"]:
                raise RuntimeError("The code has changed since the sweep began.")
            require_runnable(method, scenario.train, here=True)
            if gpu := method.model.gpu_name:
                used["gpu"] = gpu
            conditions = [used["cpu"], threads, used.get("shared_cores", False)]
            run = _Run(record, scenario, method, ModelCache(workbench.folders.cache, conditions))
            record = run.finish()
        except Unsupported as reason:
            record = replace(record, status="skipped", reason=str(reason))
        except (Exception, SystemExit) as error:
            stage = run.stage if run else "set-up"
            why = f"{start.spec.method} failed at {stage}: {type(error).__name__}: {error}"
            record = replace(record, status="failed", reason=why, traceback=traceback.format_exc())
    used["finished"] = datetime.now(UTC).isoformat(timespec="seconds")
    return record


class _Run:
    def __init__(
        self, record: Record, scenario: Scenario, method: Method[Any], cache: ModelCache
    ) -> None:
        self.stage = "fit"
        self._record, self._scenario, self._method, self._cache = record, scenario, method, cache
        self._found = Findings()
        self._seconds: list[float | None] = []
        self._parallel: list[float] = []
        self._users_reset = 0

    def finish(self) -> Record:
        scenario, found, spec = self._scenario, self._found, self._record.spec
        original = self._cache.fit(self._method, scenario.train, scenario.train)
        points = []
        for served, unlearned in self._serve(original.fitted):
            so_far = scenario.until(served, spec.requests)
            at_point = found if served == spec.requests else Findings()
            utility = self._measure_progress(so_far, original.fitted, unlearned, at_point)
            kept = {k: v for k, v in at_point.values.items() if k in (*gaps.NAMES, "ndcg@10")}
            points.append(QueuePoint(served=served, measures=kept))
        if spec.requests > 1:
            found.details["queue"] = QueueHistory(seconds=self._seconds, points=points)
        self._audit(original.fitted, unlearned, utility.test)
        self._cost(original.seconds, unlearned)
        notes = {**original.fitted.notes, **unlearned.notes}
        if self._users_reset:
            notes["users_reset"] = self._users_reset
        return replace(
            self._record,
            status="ok",
            reason="",
            counts=self._record.counts | utility.counts,
            measures={name: found.values[name] for name in MEASURES if name in found.values},
            empty=found.empty,
            notes=json.loads(json.dumps(notes, default=_plain), parse_constant=str),
            details=found.details,
        )

    def _serve(self, state: Fitted) -> Iterator[tuple[int, Fitted]]:
        """Serve the queue, and give the state at a few points, the last among them."""
        scenario, count = self._scenario, self._record.spec.requests
        points = {-(-count * point // _QUEUE_POINTS) for point in range(1, _QUEUE_POINTS + 1)}
        single = [(scenario.request, scenario.retained)]
        queue = scenario.selection.queue(count) if count > 1 else single
        for served, (request, retained) in enumerate(queue, 1):
            self.stage = "unlearn"
            if self._method.role != "twin":
                state = self._unlearn(state, request, retained, steady=count == 1)
            elif served in points:  # Retraining is the twin's own fit, which the cache shares.
                twin = self._cache.plain(self._method.model, retained)
                state = twin.fitted
                self._seconds.append(twin.seconds)
            else:
                self._seconds.append(None)
            if served in points:
                yield served, state

    def _unlearn(
        self, state: Fitted, request: Request, retained: Interactions, steady: bool
    ) -> Fitted:
        def call() -> Fitted:
            # A fresh view each time: an index that a method builds on R is on its clock.
            result = self._method.unlearn(state, request, retained.unindexed())
            if not isinstance(result, Fitted):
                raise TypeError(f"unlearn must return a fitted state, not {type(result).__name__}")
            return result

        unlearned, seconds = clock.timed(
            call, steady, self._method.model.gpu_name and self._record.id
        )
        self._seconds.append(seconds)
        self._users_reset += unlearned.notes.get("users_reset", 0)
        if slowest := unlearned.notes.get("slowest_shard_seconds"):
            rest = max(seconds - unlearned.notes["all_shards_seconds"], 0)
            self._parallel.append(min(rest + slowest, seconds))
        return unlearned

    def _measure_progress(
        self, scenario: Scenario, original: Fitted, unlearned: Fitted, found: Findings
    ) -> Utility:
        """Ranking quality and the gaps."""
        self.stage = "measure"
        utility = Utility(scenario.request, scenario.test, scenario.seed, scenario.options)
        utility.measure(unlearned, found)
        model = self._method.model
        if model.can_train:
            twin = self._twin(scenario)
            pairs = gaps.Gaps.of(scenario.request, scenario.seed)
            pairs.measure(original, twin, unlearned, model.explicit, found)
        else:
            found.leave_empty(gaps.NAMES, _NO_TWIN)
        return utility

    def _twin(self, scenario: Scenario) -> Fitted:
        self.stage = "twin"
        twin = self._cache.fit(self._method, scenario.retained, scenario.train).fitted
        self.stage = "measure"
        return twin

    def _audit(self, original: Fitted, unlearned: Fitted, test: Interactions) -> None:
        scenario, found, model = self._scenario, self._found, self._method.model
        request, retained, rest = (
            scenario.request,
            scenario.retained,
            (scenario.seed, scenario.options),
        )
        Preferences(request, retained, scenario.test, *rest).measure(original, unlearned, found)
        Exposure(request, retained, scenario.selection.targets, *rest).measure(unlearned, found)
        rated = rating_measures(unlearned, retained, test) if model.explicit and len(test) else {}
        why = "all training ratings are equal" if rated else "no ratings were predicted"
        for name in ("mae", "rmse", "privacy_level", "privacy_loss"):
            found.set(name, rated.get(name), why)
        if not model.can_train:
            found.leave_empty(attack.NAMES, _NO_TWIN)
        elif self._record.spec.audit != "full":
            found.leave_empty(attack.NAMES, "needs audit=full")
        else:
            m, t = (
                gaps.centred(state, request.pairs) for state in (unlearned, self._twin(scenario))
            )
            units = scenario.selection.units[np.argsort(scenario.selection.positions)]
            self.stage = "attack"
            attack.measure(m, t, self._shadows(), units, scenario.seed, found)

    def _shadows(self) -> Iterator[Floats]:
        scenario, method = self._scenario, self._method
        for number in range(scenario.options.shadows):
            model = method.model.reseeded(hashing.other_seed(scenario.seed, "shadow", number))
            shadow = type(method)(model, method.options)
            fitted = self._cache.fit(shadow, scenario.retained, scenario.retained).fitted
            yield gaps.centred(fitted, scenario.request.pairs)

    def _cost(self, fit_seconds: float, unlearned: Fitted) -> None:
        found, method = self._found, self._method
        seconds = statistics.fmean(value for value in self._seconds if value is not None)
        serves = method.role != "original"
        found.set("unlearn_seconds", seconds if serves else None, "nothing is done")
        if method.model.can_train:
            retrain = self._cache.plain(method.model, self._scenario.retained).seconds
            found.set("fit_seconds", fit_seconds)
            found.set("retrain_seconds", retrain)
            speedup = 1.0 if method.role == "twin" else retrain / seconds
            found.set("speedup", speedup if serves else None, "nothing is done")
        else:
            found.leave_empty(["fit_seconds", "retrain_seconds", "speedup"], _NO_TWIN)
        parallel = statistics.fmean(self._parallel) if self._parallel else None
        found.set("parallel_seconds", parallel, "the method has no shards")
        found.set("stored_bytes", unlearned.nbytes)
        found.set("peak_rss_bytes", clock.peak_memory())


def _plain(value: Any) -> Any:
    """A note that JSON cannot hold, as something that it can."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
