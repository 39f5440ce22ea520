"""The plugins that only the SVD study needs. Its sweeps load this as a plugin file."""

import statistics
import time
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats, Mask
from bench.core.errors import InputError
from bench.core.options import NoOptions, option
from bench.data.dataset import Data
from bench.data.interactions import Interactions
from bench.data.privacy import rating_privacy
from bench.data.request import Request
from bench.data.splits import ShareOptions, Splitter
from bench.measures.family import Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings
from bench.models.fitted import Factors, Fitted
from bench.models.svd.release import Release
from bench.unlearning.method import Method


class RandomPairs(Splitter[ShareOptions]):
    """A random share of all pairs, whoever they belong to."""

    name = "random_pairs"
    Options = ShareOptions

    def held_out(self, data: Data, seed: int) -> Mask:
        pairs = data.interactions
        draws = hashing.uniform(hashing.key(seed, "split"), pairs.users, pairs.items)
        return draws < self.options.share


@dataclass(frozen=True)
class BatchOptions:
    update: Literal["none", "rows", "columns"] = option("none", "how the later ratings arrive")
    start_share: float = option(0.4, "ρ₁, the share that is in the start matrix", above=0, below=1)
    batches: int = option(10, "1/ρ₂, the number of batches that hold the rest", at_least=1)
    rank: int = option(13, "singular triplets kept", at_least=1)
    noise_mean: float = option(0.0, "mean of the Gaussian noise on every appended cell")
    noise_std: float = option(0.0, "standard deviation of that noise", at_least=0)
    repeats: int = option(1, "the time is the median of so many readings", at_least=1)


class BatchRelease(Method[BatchOptions]):
    """Releases all training ratings in batches, as the paper does. It forgets nothing."""

    name = "release"
    label = "SVD release"
    Options = BatchOptions
    role = "control"
    own_model = "svd"

    def check(self, train: Interactions) -> None:
        if train.ratings is None:
            raise InputError("The SVD study needs data with ratings.")

    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        """Notes the seconds of all updates together or, without updates, of the full SVD."""
        train, options = request.train, self.options
        ratings = np.full((train.n_users, train.n_items), np.nan)
        ratings[train.users, train.items] = train.ratings
        axis, scale = int(options.update == "columns"), _scale(train)
        first, rest = np.split(ratings, [round(options.start_share * ratings.shape[axis])], axis)
        start = None if options.update == "none" else self._start(first, scale)
        seconds = []
        for _ in range(options.repeats):
            began = time.perf_counter()
            release = start or self._start(ratings, scale)
            if start:
                for batch in np.array_split(rest, min(options.batches, rest.shape[axis]), axis):
                    release = release.add_items(batch) if axis else release.add_users(batch)
            seconds.append(time.perf_counter() - began)
        svd = release.svd
        return Factors(svd.u * svd.values, svd.v).noting(seconds=statistics.median(seconds))

    def _start(self, ratings: Floats, scale: tuple[float, float]) -> Release:
        options = self.options
        # Jester's start matrix has 10 columns at ρ₁ = 0.1, so its rank grows with the batches.
        release = Release.start(
            ratings,
            rank=min(options.rank, min(ratings.shape) - 1),
            low=scale[0],
            high=scale[1],
            noise_mean=options.noise_mean,
            noise_std=options.noise_std,
            recompute_above=None,
            seed=self.seed,
        )
        return replace(release, options=replace(release.options, rank=options.rank))


class ReleaseMeasures(MeasureFamily[NoOptions]):
    """The paper's measures. Unlike `mae` and `privacy_level`, they ignore the request."""

    name = "release_measures"
    measures = (
        Measure("release_mae", "MAE", "utility", "lower", "Mean absolute error of test ratings."),
        Measure("release_privacy_prior", "Prior privacy", "utility", "higher", "Π(Y)."),
        Measure("release_privacy_level", "Privacy level", "utility", "higher", "Π(Y|X)."),
        Measure("release_privacy_loss", "Privacy loss", "utility", "lower", "1 − Π(Y|X) / Π(Y)."),
        Measure("release_seconds", "Time (s)", "cost", "lower", "Of all updates.", machine=True),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        train, test = run.request.train, run.test
        assert train.ratings is not None and test.ratings is not None
        scale = _scale(train)
        released, predicted = (
            np.clip(run.unlearned.pair_scores(pairs.users, pairs.items), *scale)
            for pairs in (train, test)
        )
        found.set("release_mae", float(np.abs(predicted - test.ratings).mean()))
        privacy = rating_privacy(train.ratings, released, *scale)
        for part in ("prior", "level", "loss"):
            found.set(f"release_privacy_{part}", getattr(privacy, part))
        found.set("release_seconds", run.unlearned.notes.get("seconds"), "nothing is released")
        bins = f"ratings in {privacy.true_bins}, released values in {privacy.released_bins}"
        found.details["bins"] = bins


def _scale(train: Interactions) -> tuple[float, float]:
    """The nearest whole numbers around the ratings: Jester's lowest rating is −9.95."""
    assert train.ratings is not None
    return float(np.floor(train.ratings.min())), float(np.ceil(train.ratings.max()))
