"""Choosing a method's options with Optuna, on validation data and seeds of its own."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_type_hints

import optuna

from bench.core.errors import InputError, NumericalError
from bench.core.hashing import digest
from bench.core.options import Range, canonical, search_ranges
from bench.measures import gaps
from bench.measures.audit import FromPool
from bench.runs.executors.in_process import InProcessExecutor
from bench.runs.record import Record
from bench.runs.requirements import Requirement
from bench.runs.scenario import Workbench
from bench.runs.sweep import run_sweep

#: Seeds below this are left for reporting.
FIRST_SEED = 100
#: NDCG@10 over Retrain's, less 1. A goal can name it beside the measures.
NDCG_CHANGE = "ndcg_change"
#: What a preset's header states of its winner.
_STATED = (*gaps.NAMES, "neighbour_noise_ratio", "speedup", NDCG_CHANGE)


@dataclass(frozen=True)
class Protocol:
    """A goal and a budget. The defaults are those that every method gets."""

    #: The goal is the mean of these measures, with those to `minimise` counted as negative.
    maximise: Sequence[str] = ()
    minimise: Sequence[str] = ("score_shift",)
    #: The share of Retrain's NDCG@10 that may be lost.
    quality: float = 0.01
    min_speedup: float = 2.0
    #: Further bounds. One on `neighbour_noise_ratio` replaces the usual one.
    require: Sequence[Requirement] = ()
    trials: int = 24
    seeds: int = 2
    #: `measures.models` of each audit.
    models: int = 4

    def shortened(self) -> "Protocol":
        """For slow models."""
        return replace(self, seeds=1)

    @property
    def bounds(self) -> list[Requirement]:
        usual = [
            Requirement(NDCG_CHANGE, ">=", -self.quality),
            Requirement("neighbour_noise_ratio", "<=", 1),
            *[Requirement("speedup", ">=", self.min_speedup)] * bool(self.min_speedup),
        ]
        named = {one.measure for one in self.require}
        return [*(one for one in usual if one.measure not in named), *self.require]

    @property
    def measures(self) -> list[str]:
        return [*self.maximise, *self.minimise, *(one.measure for one in self.bounds)]


@dataclass(frozen=True)
class Trial:
    options: dict[str, Any]
    #: Over all seeds and requests. Empty if the method failed.
    means: dict[str, float]
    score: float
    #: The sum of the bounds' misses.
    miss: float


def search_space(method: type[Any], fixed: Sequence[str] = ()) -> dict[str, Any]:
    """Optuna's distribution for each option that declares a range and is not `fixed`."""
    hints, space = get_type_hints(method.Options), {}
    kinds: Any = optuna.distributions
    for name, declared in search_ranges(method.Options).items():
        if name in fixed:
            continue
        if isinstance(declared, Range):
            whole = hints[name] in (int, int | None)
            kind = kinds.IntDistribution if whole else kinds.FloatDistribution
            space[name] = kind(declared.low, declared.high, log=declared.log)
        else:
            space[name] = kinds.CategoricalDistribution(declared)
    if not space:
        raise InputError(
            f"{method.name} has no option left to tune. Declare one with "
            "option(..., tune=Range(low, high)), and do not set it on the command line."
        )
    return space


def tune(
    configs: Sequence[Mapping[str, Any]],
    workbench: Workbench,
    present: dict[str, Any],
    space: dict[str, Any],
    goal: Protocol,
    threads: int | None,
    show: Callable[[Trial], None],
) -> Trial:
    """The best of the settings that keep the bounds; if none does, the nearest.

    `configs` are the validation runs of one method. The first trial is its `present` setting, so
    tuning never returns a worse one.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    sweeps, done = _Sweeps(configs, workbench, threads), []
    for number in range(goal.trials):
        asked = study.ask(space) if number else None
        options = {k: _rounded(v) for k, v in asked.params.items()} if asked else present
        done.append(trial := sweeps.evaluate(options, goal))
        show(trial)
        if asked:
            study.tell(asked, _for_sampler(trial))
    return max(done, key=lambda trial: (-trial.miss, trial.score))


class _Sweeps:
    """Each trial is a sweep over the validation runs, with only the measures that it needs."""

    def __init__(
        self, configs: Sequence[Mapping[str, Any]], workbench: Workbench, threads: int | None
    ) -> None:
        self._configs, self._workbench = configs, workbench
        self._executor = InProcessExecutor(workbench, threads=threads)
        families = (one for one in workbench.registry.families() if issubclass(one, FromPool))
        self._audited = {measure.name for family in families for measure in family.measures}
        runs = self._run({}, ["ndcg@10"], baselines=True)
        twins = [run for run in runs if run.role.retrained]
        self._quality = {_case(run): run.measures.get("ndcg@10") for run in twins}

    def evaluate(self, options: dict[str, Any], goal: Protocol) -> Trial:
        wanted = [name for name in (*_STATED, *goal.measures) if name != NDCG_CHANGE]
        means = self._means(options, ["ndcg@10", *(n for n in wanted if n not in self._audited)])
        if means is None:
            return Trial(options, {}, -math.inf, math.inf)
        miss = sum(_miss(one, means) for one in goal.bounds if one.measure not in self._audited)
        if audited := [name for name in wanted if name in self._audited]:
            # The audit costs most, so a setting that is out of bounds already does not get one.
            if miss or (audit := self._means(options, audited, audit="lira")) is None:
                return Trial(options, _among(means, goal), -math.inf, miss or math.inf)
            means |= audit
        if missing := [name for name in (*goal.maximise, *goal.minimise) if name not in means]:
            raise InputError(f"{missing[0]} is undefined for these requests. Forget more.")
        terms = [means[name] for name in goal.maximise] + [-means[name] for name in goal.minimise]
        miss = sum(_miss(one, means) for one in goal.bounds)
        return Trial(options, _among(means, goal), statistics.fmean(terms), miss)

    def _means(
        self, options: dict[str, Any], measures: list[str], audit: str = "basic"
    ) -> dict[str, float] | None:
        """None if a run's step was not sound."""
        found = []
        for run in self._run(options, measures, audit=audit):
            if NumericalError.__name__ in run.reason:
                return None
            if run.status != "ok":
                raise InputError(run.reason)
            found.append(dict(run.measures))
            if "ndcg@10" in run.measures and (reference := self._quality.get(_case(run))):
                found[-1][NDCG_CHANGE] = run.measures["ndcg@10"] / reference - 1
        names = {name for one in found for name in one}
        return {name: statistics.fmean(one[name] for one in found if name in one) for name in names}

    def _run(
        self,
        options: dict[str, Any],
        measures: list[str],
        audit: str = "basic",
        baselines: bool = False,
    ) -> list[Record]:
        section = canonical(self._configs[0]["method"])
        keys = {f"{section}.{name}": value for name, value in options.items()}
        keys |= {"audit": audit, "measures.only": measures, "baselines": baselines}
        configs = [{**config, **keys} for config in self._configs]
        return run_sweep(configs, self._workbench, self._executor)


def _case(run: Record) -> str:
    """Equal for the runs of one validation request on one model, whatever their method."""
    return digest(run.hashes.get("request"), run.spec.model, run.spec.section(run.spec.model))


def _among(means: dict[str, float], goal: Protocol) -> dict[str, float]:
    return {name: means[name] for name in (*_STATED, *goal.measures) if name in means}


def _miss(bound: Requirement, means: dict[str, float]) -> float:
    """By how much the bound is missed, relative to its size; 0 if it holds."""
    if bound.holds(means):
        return 0.0
    return abs(means.get(bound.measure, bound.limit) - bound.limit) / (abs(bound.limit) or 1) or 1.0


def _for_sampler(trial: Trial) -> float:
    """The sampler uses only the order. A near miss comes before a far one, to lead it back."""
    return -1 - min(trial.miss, 10) if trial.miss else math.atan(trial.score) / math.pi


def _rounded(value: Any) -> Any:
    """What is tried is what the preset will say."""
    return float(f"{value:.3g}") if isinstance(value, float) else value
