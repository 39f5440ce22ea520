"""Choosing a method's options with Optuna, on validation data and seeds of its own."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_type_hints

import optuna

from bench.core.errors import InputError, NumericalError
from bench.core.options import Range, fields_of
from bench.measures import gaps
from bench.measures.findings import Findings
from bench.measures.utility import Utility
from bench.runs import clock
from bench.runs.cache import ModelCache
from bench.runs.scenario import Workbench
from bench.runs.spec import RunSpec

#: Seeds below this are left for reporting.
FIRST_SEED = 100
#: What a goal can be stated in. `ndcg_change` is NDCG@10 over Retrain's, less 1.
QUANTITIES = (*gaps.NAMES, "speedup", "ndcg_change")


@dataclass(frozen=True)
class Bound:
    quantity: str
    low: float = -math.inf
    high: float = math.inf

    def miss(self, means: dict[str, float]) -> float:
        """By how much the bound is missed, relative to its size; 0 if it holds."""
        if (value := means.get(self.quantity)) is None:
            return 1.0
        limit = min(max(value, self.low), self.high)
        return abs(value - limit) / (abs(limit) or 1)


@dataclass(frozen=True)
class Outcome:
    options: dict[str, Any]
    #: Over all seeds and requests. Empty if the method failed.
    means: dict[str, float]
    score: float
    #: The sum of the bounds' misses.
    miss: float


class _Case:
    """One validation request, with all that a trial needs ready."""

    def __init__(self, spec: RunSpec, workbench: Workbench, cache: ModelCache) -> None:
        self._spec, self._workbench, self._cache = spec, workbench, cache
        scenario = self._scenario = workbench.scenario(spec)
        self._gaps = gaps.Gaps.of(scenario.request, spec.seed)
        self._utility = Utility(scenario.request, scenario.test, spec.seed, scenario.options)
        self._retrained = cache.plain(workbench.method(spec).model, scenario.retained)
        self._utility.measure(self._retrained.fitted, found := Findings())
        self._quality = found.values.get("ndcg@10")

    def measure(self, options: dict[str, Any]) -> dict[str, float]:
        spec, scenario = self._spec, self._scenario
        sections = spec.options | {spec.method: spec.section(spec.method) | options}
        method = self._workbench.method(replace(spec, options=sections))
        original, twin = (
            self._cache.fit(method, data, scenario.train).fitted
            for data in (scenario.train, scenario.retained)
        )
        unlearned, seconds = clock.timed(
            lambda: method.unlearn(original, scenario.request, scenario.retained.unindexed()),
            gpu_work=method.model.gpu_name and spec.method,
        )
        found = Findings()
        self._gaps.measure(original, twin, unlearned, method.model.explicit, found)
        self._utility.measure(unlearned, found)
        found.set("speedup", self._retrained.seconds / seconds)
        if self._quality:
            found.set("ndcg_change", found.values["ndcg@10"] / self._quality - 1)
        return {name: value for name, value in found.values.items() if name in QUANTITIES}


def search_space(method: type[Any], fixed: Sequence[str] = ()) -> dict[str, Any]:
    """Optuna's distribution for each option that declares a range and is not `fixed`."""
    hints, space = get_type_hints(method.Options), {}
    kinds: Any = optuna.distributions
    for field in fields_of(method.Options):
        declared = None if field.name in fixed else field.metadata.get("tune")
        if isinstance(declared, Range):
            whole = hints[field.name] in (int, int | None)
            kind = kinds.IntDistribution if whole else kinds.FloatDistribution
            space[field.name] = kind(declared.low, declared.high, log=declared.log)
        elif declared:
            space[field.name] = kinds.CategoricalDistribution(declared)
    if not space:
        raise InputError(
            f"{method.name} has no option left to tune. Declare one with "
            "option(..., tune=Range(low, high)), and do not set it on the command line."
        )
    return space


def tune(
    specs: Sequence[RunSpec],
    workbench: Workbench,
    space: dict[str, Any],
    maximise: Sequence[str],
    bounds: Sequence[Bound],
    trials: int,
    threads: int | None,
    show: Callable[[Outcome], None],
) -> Outcome:
    """The best of `trials` settings that keep the bounds; if none does, the nearest.

    The first trial is the method's present setting, so tuning never returns a worse one.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    present = {name: specs[0].section(specs[0].method)[name] for name in space}
    outcomes = []
    with clock.using_threads(threads) as count:
        cache = ModelCache(workbench.folders.cache, [clock.cpu(), count, False])
        cases = [_Case(spec, workbench, cache) for spec in specs]
        for number in range(trials):
            trial = study.ask(space) if number else None
            options = {k: _rounded(v) for k, v in trial.params.items()} if trial else present
            outcome = _judge(options, cases, maximise, bounds)
            outcomes.append(outcome)
            show(outcome)
            if trial:
                # A penalty, not a wall, so that the search can find its way back inside.
                study.tell(trial, max(outcome.score, -10) - min(outcome.miss, 10))
    return max(outcomes, key=lambda outcome: (-outcome.miss, outcome.score))


def _judge(
    options: dict[str, Any], cases: list[_Case], maximise: Sequence[str], bounds: Sequence[Bound]
) -> Outcome:
    try:
        found = [case.measure(options) for case in cases]
    except NumericalError:
        return Outcome(options, {}, -math.inf, math.inf)
    defined = {name: [one[name] for one in found if name in one] for name in QUANTITIES}
    means = {name: statistics.fmean(values) for name, values in defined.items() if values}
    if missing := [name for name in maximise if name not in means]:
        raise InputError(f"{missing[0]} is undefined for these requests. Forget more.")
    score = statistics.fmean(means[name] for name in maximise)
    return Outcome(options, means, score, sum(bound.miss(means) for bound in bounds))


def _rounded(value: Any) -> Any:
    """What is tried is what the preset will say."""
    return float(f"{value:.3g}") if isinstance(value, float) else value
