"""The study's trials: which there are, how one is measured, and how they are kept for resuming."""

import inspect
import json
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bench.core import hashing
from bench.core.storage import write_text
from bench.data.privacy import Privacy
from bench.data.splits import Split
from bench.models.svd.dense import DenseSvd
from bench.models.svd.release import Release
from bench.studies.svd.ratings import dense
from bench.studies.svd.settings import Settings, Source

FORMAT = 1
#: How the ratings beyond the start matrix arrive.
UPDATES = ("rows", "columns")

T = TypeVar("T")


@dataclass(frozen=True, order=True)
class Trial:
    """One setting. With `update="none"`, all ratings are in the start matrix."""

    update: str
    start_share: float
    rank: int
    batches: int = 0
    noise_mean: float = 0.0
    noise_std: float = 0.0


def whole(rank: int) -> Trial:
    return Trial("none", 1.0, rank)


@dataclass(frozen=True)
class Plan:
    """The trials on one data set, each series by the value that it varies."""

    settings: Settings
    source: Source

    def usual(self, update: str) -> Trial:
        if update == "none":
            return whole(self.source.rank)
        return Trial(update, self.settings.start_share, self.source.rank, self.settings.batches)

    def by_rank(self) -> dict[int, Trial]:
        return {rank: whole(rank) for rank in sorted({*self.settings.ranks, self.source.rank})}

    def by_batch_share(self, update: str) -> dict[float, Trial]:
        return {1 / n: replace(self.usual(update), batches=n) for n in self.settings.batch_counts}

    def by_start_share(self, update: str) -> dict[float, Trial]:
        return {
            share: replace(self.usual(update), start_share=share)
            if share < 1
            else self.usual("none")
            for share in self.settings.start_shares
        }

    def by_noise(self, update: str) -> dict[tuple[float, float], Trial]:
        quiet = replace(self.usual(update), batches=self.settings.noise_batches)
        return {
            (mean, std): replace(quiet, noise_mean=mean, noise_std=std)
            for mean, std in self.settings.noise
        }

    def trials(self) -> list[Trial]:
        """Each once, with those that share a start matrix side by side."""
        found = set(self.by_rank().values())
        for update in UPDATES:
            found.add(self.usual(update))
            for series in (self.by_batch_share, self.by_start_share, self.by_noise):
                found.update(series(update).values())
        return sorted(found)


@dataclass(frozen=True)
class Results:
    """The outcome of each trial, by data set and split."""

    settings: Settings
    outcomes: Mapping[tuple[str, int, Trial], Mapping[str, Any]]

    def plan(self, name: str) -> Plan:
        return Plan(self.settings, self.settings.datasets[name])

    def values(self, name: str, trial: Trial, measure: str) -> list[Any]:
        """One value per split."""
        return [self.outcomes[name, n, trial][measure] for n in self.settings.datasets[name].splits]

    def mean(self, name: str, trial: Trial, measure: str) -> float:
        return statistics.fmean(self.values(name, trial, measure))


class Trials:
    """Measures trials on one split. Consecutive ones share the SVD of their start matrix."""

    def __init__(self, plan: Plan, split: Split, seed: int) -> None:
        self.plan, self.seed = plan, seed
        self.train, self.test = dense(split.train), dense(split.test)
        self._starts: dict[tuple[str, float, int], Release] = {}

    def measure(self, trial: Trial) -> dict[str, Any]:
        """`seconds` is the time of all updates together; with none, that of the full SVD."""
        seconds = None
        if trial == self.plan.usual("none"):
            release, seconds = self._timed(lambda: self._start(self.train, trial.rank))
        elif trial.update == "none":
            release = replace(self._widest, svd=self._widest.svd.truncated(trial.rank))
        else:
            release, seconds = self._timed(self._updates(trial))
        privacy = release.privacy()
        return {
            "mae": release.mae(self.test),
            "privacy_prior": privacy.prior,
            "privacy_level": privacy.level,
            "privacy_loss": privacy.loss,
            "seconds": seconds,
            "bins": f"ratings in {privacy.true_bins}, released values in {privacy.released_bins}",
        }

    def _updates(self, trial: Trial) -> Callable[[], Release]:
        axis = UPDATES.index(trial.update)
        cut = round(trial.start_share * self.train.shape[axis])
        first, rest = np.split(self.train, [cut], axis)
        # Jester's start matrix has 10 columns at ρ1 = 0.1, so its rank grows with the batches.
        shared = trial.update, trial.start_share, min(trial.rank, min(first.shape) - 1)
        if shared not in self._starts:
            self._starts = {shared: self._start(first, shared[2])}
        start = self._starts[shared]
        options = replace(
            start.options, rank=trial.rank, noise_mean=trial.noise_mean, noise_std=trial.noise_std
        )
        batches = np.array_split(rest, min(trial.batches, rest.shape[axis]), axis)

        def append() -> Release:
            release = replace(start, options=options)
            for batch in batches:
                release = release.add_items(batch) if axis else release.add_users(batch)
            return release

        return append

    def _start(self, ratings: Any, rank: int) -> Release:
        low, high = self.plan.source.scale
        return Release.start(
            ratings, rank=rank, low=low, high=high, recompute_above=None, seed=self.seed
        )

    @cached_property
    def _widest(self) -> Release:
        return self._start(self.train, max(self.plan.by_rank()))

    def _timed(self, work: Callable[[], T]) -> tuple[T, float]:
        times = []
        for _ in range(self.plan.source.repeats):
            began = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - began)
        return result, statistics.median(times)


def run_trials(
    settings: Settings,
    splits: Mapping[tuple[str, int], Split],
    folder: Path,
    say: Callable[[str], None],
) -> Results:
    """Every trial's outcome: from `folder` if it holds one for the same data, setting and code."""
    measuring = (Trials, Release, DenseSvd, Privacy)
    code = hashing.digest(*(Path(inspect.getfile(part)).read_bytes() for part in measuring))
    outcomes = {}
    for (name, number), split in splits.items():
        source = settings.datasets[name]
        plan = Plan(settings, source)
        trials = plan.trials() if number in source.splits else [plan.usual("none")]
        context = code, split.train.digest, split.test.digest, number, source.scale, source.repeats
        paths = {t: folder / f"{hashing.digest(context, asdict(t))}.json" for t in trials}
        stored = {trial: _stored(path) for trial, path in paths.items()}
        missing = sum(outcome is None for outcome in stored.values())
        word = "fold" if source.split == "fold" else "seed"
        say(f"{source.label}, {word} {number}: {missing} of {len(trials)} trials to run")
        runner = Trials(plan, split, number)
        for trial, outcome in stored.items():
            if outcome is None:
                outcome = runner.measure(trial)
                record = {"format": FORMAT, "dataset": name, "split": number, **asdict(trial)}
                write_text(paths[trial], json.dumps(record | {"outcome": outcome}, indent=1))
            outcomes[name, number, trial] = outcome
    return Results(settings, outcomes)


def _stored(path: Path) -> dict[str, Any] | None:
    """None for a trial that is absent or unreadable: running it again loses nothing."""
    try:
        record = json.loads(path.read_bytes())
        return dict(record["outcome"]) if record["format"] == FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
