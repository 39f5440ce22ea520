"""What the measures of a run look at."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bench.core import hashing
from bench.core.errors import Unsupported
from bench.data.events import joined
from bench.measures.family import AuditScores, MeasuredRun, Timings
from bench.models.fitted import Fitted
from bench.models.given import given
from bench.runs import clock
from bench.runs.audit import AuditModels, for_scores, with_seed
from bench.runs.plan import NO_TWIN
from bench.runs.scenario import Scenario
from bench.runs.spec import RunSpec
from bench.runs.timing import TimedRun


class RunInProgress(MeasuredRun):
    """A run at a point of its queue; `scenario` holds what has been forgotten by then."""

    def __init__(
        self, spec: RunSpec, scenario: Scenario, timed: TimedRun, unlearned: Fitted
    ) -> None:
        self._spec, self._scenario, self._timed = spec, scenario, timed
        self._method, self._cache = for_scores(timed.method), timed.cache
        self.request, self.retained, self.test = scenario.request, scenario.retained, scenario.test
        self.selection, self.options = scenario.selection, scenario.options
        self.original, self.unlearned = map(self._given, (timed.original, unlearned))
        model, sessions = self._method.model, scenario.selection.split.sessions
        self.fit_seconds = timed.fit_seconds if model.can_train else None
        self.seen = scenario.train
        if model.history and sessions is not None:
            self.seen = joined(scenario.train, sessions)[0]
        masks = (
            scenario.data.masks_seen if self.options.mask_seen is None else self.options.mask_seen
        )
        self.masked = self.seen if masks else self.seen.take(np.arange(0))
        self.seed, self.audit, self.explicit = spec.seed, spec.audit, self._method.model.explicit
        self.anonymous = scenario.names_people and not self.options.name_users

    def twin(self) -> Fitted:
        self._require_training()
        if not self._method.model.has_twin(self.retained):
            raise Unsupported(NO_TWIN)
        return self._twin

    def reseeded(self) -> Fitted:
        self._require_training()
        other = with_seed(self._method, hashing.other_seed(self.seed, "reseed"))
        return self._given(self._cache.untimed.fit(other, self.retained, self.retained).fitted)

    def shadows(self) -> Iterator[Fitted]:
        self._require_training()
        for number in range(self.options.shadows):
            shadow = with_seed(self._method, hashing.other_seed(self.seed, "shadow", number))
            yield self._given(self._cache.untimed.fit(shadow, self.retained, self.retained).fitted)

    def audit_scores(self) -> dict[str, AuditScores]:
        self._require_training()
        method, requests = self._timed.method, self._spec.requests
        return AuditModels(method, self._scenario, requests, self._cache).scores()

    def timings(self) -> Timings:
        return self._timed.timings()

    def peak_memory(self) -> int | None:
        return clock.peak_memory()

    @cached_property
    def _twin(self) -> Fitted:
        method, train = self._method, self._scenario.train
        if not method.keeps_model_fit:
            trained = self._cache.fit(method, self.retained, train)
        elif method.model.draws == "ids" and self._scenario is self._timed.scenario:
            trained = self._timed.retrain(self.retained)
        else:
            trained = self._cache.plain(method.model.settled(train), self.retained)
        return self._given(trained.fitted)

    def _given(self, state: Fitted) -> Fitted:
        return given(state, self._scenario.inputs)

    def _require_training(self) -> None:
        if not self._method.model.can_train:
            raise Unsupported("the vectors were trained elsewhere, so there is no twin")
