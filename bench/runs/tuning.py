"""Choosing a method's options with Optuna, on validation data and seeds of its own."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_type_hints

import optuna

from bench.core.errors import InputError, NumericalError
from bench.core.hashing import digest
from bench.core.options import Range, canonical, search_ranges
from bench.measures import gaps
from bench.runs.executors.in_process import InProcessExecutor
from bench.runs.record import Record
from bench.runs.scenario import Workbench
from bench.runs.sweep import run_sweep

#: Seeds below this are left for reporting.
FIRST_SEED = 100
#: What a goal can be stated in. `ndcg_change` is NDCG@10 over Retrain's, less 1.
QUANTITIES = (*gaps.NAMES, "neighbour_noise_ratio", "speedup", "ndcg_change", "score_shift")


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
class Goal:
    """The mean of `maximise`, less that of `minimise`, among the settings that keep `bounds`."""

    maximise: Sequence[str] = ()
    minimise: Sequence[str] = ()
    bounds: Sequence[Bound] = ()


#: The common protocol: the same goal, trials, seeds and audit for every method.
PROTOCOL_GOAL = Goal(
    minimise=["score_shift"],
    bounds=[
        Bound("ndcg_change", -0.01),
        Bound("neighbour_noise_ratio", high=1),
        Bound("speedup", 2),
    ],
)
PROTOCOL_TRIALS, PROTOCOL_SEEDS, PROTOCOL_MODELS = 24, 2, 8
#: Its short form, for slow models, has the same goal and trials.
SHORT_SEEDS, SHORT_MODELS = 1, 4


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
    goal: Goal,
    trials: int,
    threads: int | None,
    show: Callable[[Trial], None],
) -> Trial:
    """The best of `trials` settings that keep the bounds; if none does, the nearest.

    `configs` are the validation runs of one method. The first trial is its `present` setting, so
    tuning never returns a worse one.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    sweeps, done = _Sweeps(configs, workbench, threads), []
    for number in range(trials):
        asked = study.ask(space) if number else None
        options = {k: _rounded(v) for k, v in asked.params.items()} if asked else present
        done.append(trial := sweeps.evaluate(options, goal))
        show(trial)
        if asked:
            study.tell(asked, _for_sampler(trial, goal))
    return max(done, key=lambda trial: (-trial.miss, trial.score))


class _Sweeps:
    """Each trial is a sweep over the validation runs, with only the measures that it needs."""

    def __init__(
        self, configs: Sequence[Mapping[str, Any]], workbench: Workbench, threads: int | None
    ) -> None:
        self._configs, self._workbench = configs, workbench
        self._executor = InProcessExecutor(workbench, threads=threads)
        runs = self._run({}, ["ndcg@10"], baselines=True)
        twins = [run for run in runs if run.traits.get("role") == "twin"]
        self._quality = {_case(run): run.measures.get("ndcg@10") for run in twins}

    def evaluate(self, options: dict[str, Any], goal: Goal) -> Trial:
        wanted = [*goal.maximise, *goal.minimise, *(bound.quantity for bound in goal.bounds)]
        noise = [name for name in wanted if name == "neighbour_noise_ratio"]
        means = self._means(options, ["ndcg@10", "speedup", *gaps.NAMES, *noise])
        if means is None:
            return Trial(options, {}, -math.inf, math.inf)
        miss = sum(bound.miss(means) for bound in goal.bounds if bound.quantity != "score_shift")
        if "score_shift" in wanted:
            # The audit costs most, so a setting that is out of bounds already does not get one.
            if miss or (audit := self._means(options, ["score_shift"], audit="lira")) is None:
                return Trial(options, means, -math.inf, miss or math.inf)
            means |= audit
        if missing := [name for name in (*goal.maximise, *goal.minimise) if name not in means]:
            raise InputError(f"{missing[0]} is undefined for these requests. Forget more.")
        terms = [means[name] for name in goal.maximise] + [-means[name] for name in goal.minimise]
        miss = sum(bound.miss(means) for bound in goal.bounds)
        return Trial(options, means, statistics.fmean(terms), miss)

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
                found[-1]["ndcg_change"] = run.measures["ndcg@10"] / reference - 1
        defined = {name: [one[name] for one in found if name in one] for name in QUANTITIES}
        return {name: statistics.fmean(values) for name, values in defined.items() if values}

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


def _for_sampler(trial: Trial, goal: Goal) -> float:
    """Missing a bound is a penalty and not a wall, so that the search can find its way back."""
    if goal.minimise:  # Such a score has no lower end, and the sampler uses only the order.
        return -1 - min(trial.miss, 10) if trial.miss else math.atan(trial.score) / math.pi
    return max(trial.score, -10) - min(trial.miss, 10)


def _rounded(value: Any) -> Any:
    """What is tried is what the preset will say."""
    return float(f"{value:.3g}") if isinstance(value, float) else value
