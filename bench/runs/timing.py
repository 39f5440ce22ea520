"""Serving a run's requests on the clock."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bench.auditing.design import points_of
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.data.remaining import Remaining
from bench.data.request import Request
from bench.measures.family import Timings
from bench.models.fitted import Fitted
from bench.models.given import given
from bench.runs import clock
from bench.runs.cache import ModelCache, Trained
from bench.runs.inputs import untouched
from bench.runs.load import LoadMeter
from bench.runs.scenario import Scenario
from bench.unlearning.method import Method
from bench.unlearning.roles import ROLES

#: Seconds below which a request is served once more, from end to end.
_QUICK = 0.1


class TimedRun:
    """Every method, Retrain included, is timed by the same rule, in the sweep `sweep`."""

    original: Fitted

    def __init__(
        self, method: Method[Any], scenario: Scenario, cache: ModelCache, sweep: str, threads: int
    ) -> None:
        self.method, self.scenario, self.cache = method, scenario, cache
        #: What the run is doing, for the message if it fails.
        self.stage = "fit"
        #: Each request's time. None where Retrain skips a request that the next one supersedes.
        self.seconds: list[float | None] = []
        self.users_reset, self.under_load = 0, False
        self._sweep, self._threads = sweep, threads
        self._parallel: list[float] = []
        self._meter: LoadMeter | None = None

    def serve(self, count: int) -> Iterator[tuple[int, Fitted]]:
        """Serve a queue of `count` requests, and give the state at a few points and at the end."""
        scenario = self.scenario
        trained = self.cache.fit(self.method, scenario.train, scenario.train)
        self.fit_seconds, self.original = trained.seconds, trained.fitted
        state, queue = self.original, enumerate(scenario.queue(count), 1)
        for point in points_of(count):
            self.stage, self._meter = "unlearn", self._meter or LoadMeter(self._threads)
            with untouched(
                self.original, scenario.train, scenario.retained, scenario.request.pairs
            ):
                for served, (request, retained) in queue:
                    before = state
                    if not self.method.retrains:
                        state = self._unlearn(state, request, retained, steady=count == 1)
                    elif served == point:  # Retraining is the model's fit, which runs share.
                        twin = self.retrain(retained)
                        state = twin.fitted
                        self.seconds.append(twin.seconds)
                    else:
                        self.seconds.append(None)
                    if served == point:
                        break
            self._last = before, request, state
            self.check_load()
            yield point, state

    @property
    def request_seconds(self) -> float:
        """The mean over the requests that were served so far."""
        return statistics.fmean(value for value in self.seconds if value is not None)

    def retrain(self, retained: Interactions) -> Trained:
        """The plain model on `retained`, with a time that was taken in this sweep."""
        trained = self.cache.timed_in(self._sweep, self.method.model, retained, self._threads)
        self.under_load |= trained.under_load
        return trained

    def check_load(self) -> None:
        """Note whether the cores were busy since the requests began, once that can be told."""
        if self._meter and (busy := self._meter.busy()) is not None:
            self.under_load, self._meter = self.under_load or busy, None

    def timings(self) -> Timings:
        serves, trains = ROLES[self.method.role].acts, self.method.model.can_train
        unlearn = self.request_seconds
        return Timings(
            unlearn=unlearn if serves else None,
            serve=self._serve_seconds() if serves else None,
            retrain=self._retrain_seconds(unlearn) if trains else None,
            parallel=statistics.fmean(self._parallel) if self._parallel else None,
        )

    def _retrain_seconds(self, own: float) -> float:
        return own if self.method.retrains else self.retrain(self.scenario.retained).seconds

    def _unlearn(
        self, state: Fitted, request: Request, retained: Interactions, steady: bool
    ) -> Fitted:
        def prepare() -> Callable[[], Fitted]:
            # A fresh view each time: an index that a method builds on R is on its clock.
            return partial(self._fresh().unlearn, state, request, retained.unindexed())

        on_gpu = self.method.model.gpu_name and (self.method.name, self.method.model.name)
        unlearned, seconds = clock.timed(prepare, steady, on_gpu)
        if not isinstance(unlearned, Fitted):
            raise TypeError(f"unlearn must return a fitted state, not {type(unlearned).__name__}")
        self.seconds.append(seconds)
        self.users_reset += unlearned.notes.get("users_reset", 0)
        if slowest := unlearned.notes.get("slowest_shard_seconds"):
            rest = max(seconds - unlearned.notes["all_shards_seconds"], 0)
            self._parallel.append(min(rest + slowest, seconds))
        return unlearned

    def _serve_seconds(self) -> float:
        """Of the last request, served as `Recommender.unlearn` and `recommend` serve it.

        A method that is not quick is not run again: its own time is added to that of the rest.
        """
        before, request, after = self._last
        seconds, user = self.seconds[-1] or 0.0, int(request.pairs.users[0])
        data = Remaining.of(request.train)

        def serve(method: Method[Any]) -> None:
            asked = Request(data, request.positions)
            retained, state = asked.retained(), after
            if seconds < _QUICK:
                state = method.unlearn(before, asked, retained)
            else:
                _ = retained.users
            given(state, Inputs(retained)).user_scores(user)
            retained.items_of(user)
            # The next request starts by rebuilding the indexes, if the method read all pairs.
            retained.without(request.positions[:0])

        with untouched(self.original, request.train):
            rest = clock.timed(lambda: partial(serve, self._fresh()), seconds < _QUICK / 5)[1]
        return rest + seconds * (seconds >= _QUICK)

    def _fresh(self) -> Method[Any]:
        return self.method.reseeded(self.method.seed)
