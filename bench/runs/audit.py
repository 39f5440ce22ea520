"""The independent models of the per-example audit. Each one's scores are cached on their own."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from bench.core import hashing
from bench.core.arrays import Arrays
from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.measures import lira
from bench.measures.family import AuditScores
from bench.measures.gaps import centred
from bench.models.fitted import Fitted, require_finite
from bench.models.given import given
from bench.runs.cache import ModelCache, fit_identity, identity_of
from bench.runs.scenario import Scenario
from bench.unlearning.method import Method

#: An `inside` model is fitted on all the training data and then unlearned; an `outside` model is
#: fitted on the retained data alone.
Side = Literal["inside", "outside"]
SIDES: tuple[Side, ...] = ("inside", "outside")


def with_seed(method: Method[Any], seed: int) -> Method[Any]:
    """The same method and model, with other random draws."""
    return type(method)(method.model.reseeded(seed), method.options)


def for_scores(method: Method[Any]) -> Method[Any]:
    """A method whose fits score as this one's do, and are shared as widely as possible."""
    return _Plain(method.model) if method.fit_keeps_scores else method


class _Plain(Method[NoOptions]):
    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        return self.fit(retained)


class AuditModels:
    """No two of them share a seed. Methods that keep the model's own `fit` share its fits."""

    def __init__(
        self, method: Method[Any], scenario: Scenario, requests: int, cache: ModelCache
    ) -> None:
        self._method, self._scenario, self._cache = method, scenario, cache.untimed
        # Retraining serves a whole queue at once, as its last request supersedes the others.
        self._requests = 1 if method.retrains else requests
        self._numbers = range(scenario.options.models)

    def scores(self) -> dict[str, AuditScores]:
        sides = [[self.scores_of(side, number) for number in self._numbers] for side in SIDES]
        return {
            kind: AuditScores(*(np.array([one[kind] for one in side]) for side in sides))
            for kind in self._examples
        }

    def scores_of(self, side: Side, number: int) -> Arrays:
        """One model's centred scores of each kind of example."""
        make = partial(self._make, side, self._seeded(side, number))
        return self._cache.entry(self._identity(side, number), make)[0]

    def missing(self) -> Iterator[tuple[Side, int, str | None]]:
        """The models whose scores are not cached, each with a key for the fit that it needs.

        The key is None where the fit is cached, and equal where several runs share the fit.
        """
        retained = self._scenario.retained
        for number in self._numbers if self._method.model.can_train else ():
            for side in SIDES:
                if self._cache.holds(needed := self._identity(side, number)):
                    continue
                method, train = self._seeded(side, number), self._scenario.train
                if side == "inside" and not method.retrains:
                    needed = [fit_identity(method, train), train.digest]
                elif _noisy(method):
                    needed = [fit_identity(method, retained), retained.digest]
                yield side, number, None if self._cache.holds(needed) else hashing.digest(needed)

    def _make(self, side: Side, method: Method[Any]) -> tuple[Arrays, dict[str, Any]]:
        state = self._unlearned(method) if side == "inside" else self._retrained(method)
        state = given(state, self._scenario.inputs)
        scores = {kind: centred(state, pairs) for kind, pairs in self._examples.items()}
        require_finite("A model of the audit", *scores.values())
        return scores, {}

    def _unlearned(self, method: Method[Any]) -> Fitted:
        if method.retrains:
            return method.fit(self._scenario.retained)
        train = self._scenario.train
        state = self._cache.fit(method, train, train).fitted
        for request, retained in self._scenario.queue(self._requests):
            state = method.unlearn(state, request, retained.unindexed())
        return state

    def _retrained(self, method: Method[Any]) -> Fitted:
        retained = self._scenario.retained
        if not _noisy(method):
            return method.fit(retained)
        # Its scores depend on its options, and its fit may not, so the fit is kept too.
        state = self._cache.fit(method, retained, retained).fitted
        for request, left in self._scenario.queue(self._requests):
            state = method.add_noise(state, request, left)
        return state

    def _seeded(self, side: Side, number: int) -> Method[Any]:
        first = hashing.other_seed(self._scenario.seed, "audit")
        method = (
            self._method if side == "inside" or _noisy(self._method) else for_scores(self._method)
        )
        return with_seed(method, first + 2 * number + SIDES.index(side))

    def _identity(self, side: Side, number: int) -> list[Any]:
        method = self._seeded(side, number)
        if side == "inside" or _noisy(method):
            who = [identity_of(method.model), identity_of(method), self._requests]
        else:
            who = fit_identity(method, self._scenario.retained)
        return [side, who, self._scored]

    @cached_property
    def _examples(self) -> dict[str, Interactions]:
        scenario = self._scenario
        return lira.examples(scenario.request, scenario.test, scenario.seed)

    @cached_property
    def _scored(self) -> str:
        """A digest of which scores are stored."""
        examples = [pairs.digest for pairs in self._examples.values()]
        return hashing.digest(self._scenario.digest, examples)


def _noisy(method: Method[Any]) -> bool:
    return not method.noiseless
