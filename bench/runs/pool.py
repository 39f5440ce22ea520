"""Fits and unlearns the audit's models, and caches what each attack reads from each of them."""

import statistics
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from bench.auditing.attack import Attack
from bench.auditing.control import Control
from bench.auditing.design import Design, points_of
from bench.auditing.pool import ModelFacts, Pool
from bench.auditing.probe import Probe
from bench.core.arrays import Arrays, Floats
from bench.core.errors import Unsupported
from bench.core.hashing import digest
from bench.core.options import values_of
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted, require_finite
from bench.models.given import given
from bench.models.model import NO_SCORES
from bench.plugins.source import part_code, pool_code
from bench.runs import clock
from bench.runs.cache import Contents, ModelCache, identity_of
from bench.runs.inputs import untouched
from bench.unlearning.method import Method

#: The size of the samples of pairs whose centred scores are kept.
SAMPLE = 2000
#: Rounding may leave this share of the difference that doing nothing leaves.
ROUNDING = 1e-3
#: Stands among the attacks' names for what every model gives: its facts and centred scores.
_FACTS = ""


class CachedPool(Pool):
    """A model's job needs no other model. Methods that keep the model's `fit` share its fits."""

    def __init__(
        self,
        method: Method[Any],
        design: Design,
        attacks: Sequence[Attack[Any]],
        seeds: int,
        cache: ModelCache,
    ) -> None:
        super().__init__()
        self.design, self.attacks, self.asked_seeds = design, list(attacks), seeds
        self._method, self._cache = method.on(method.model.drawing("ids")), cache.untimed
        self._points = points_of(design.requests)
        #: What the cache could not take.
        self._unsaved: dict[tuple[int, int, str], Contents] = {}

    @cached_property
    def seeds(self) -> int:
        return 1 if self._method.exactness == "exact" and self._first_is_exact else self.asked_seeds

    @cached_property
    def control(self) -> "CachedPool":
        control = Control(self._method.model.drawing("ids"))
        return CachedPool(control, self.design, self.attacks, self.asked_seeds, self._cache)

    def facts(self, number: int) -> list[ModelFacts]:
        return [cast(ModelFacts, self._read(number, side, _FACTS)[1]) for side in (0, 1)]

    def features(self, attack: Attack[Any], served: int, number: int) -> Floats:
        both = []
        for side in (0, 1):
            arrays, reasons = self._read(number, side, attack.name)
            if str(served) not in arrays:
                raise Unsupported(reasons[str(served)])
            both.append(arrays[str(served)])
        if both[0].shape != both[1].shape:
            raise Unsupported("its features have another shape from model to model")
        units = self.design.target(served, attack.most_pairs).units
        return _inside_first(both, self.design.sides(number)[units][:, None])

    def features_of(self, attack: Attack[Any], served: int, state: Fitted) -> Floats:
        return self._attacked(attack, served, state, self._method, {})

    def centred(self, kind: str) -> Floats:
        if not self._method.model.shows_scores:
            raise Unsupported(NO_SCORES)
        units, seeds = self._samples[kind][1], []
        for number in range(self.seeds):
            both = [self._read(number, side, _FACTS)[0][kind] for side in (0, 1)]
            seeds.append(_inside_first(both, self.design.sides(number)[units]))
        return np.stack(seeds, axis=1)

    def retrained(self, seeds: int) -> Floats:
        retained = self.design.retained
        fits = (self._fit(number, retained) for number in range(seeds))
        return np.array([self._centred(state)["forgotten"] for state in fits])

    def lacks(self, number: int, side: int) -> list[str]:
        """The names of what is not cached yet for this model."""
        return [
            name
            for name in (_FACTS, *(attack.name for attack in self.attacks))
            if not self._cache.holds(self._identity(number, side, name))
            if (number, side, name) not in self._unsaved
        ]

    def complete(self, number: int, side: int) -> None:
        """Make one model, if anything of it is missing, and cache that."""
        if names := self.lacks(number, side):
            for name, contents in self._make(number, side, names).items():
                identity = self._identity(number, side, name)
                self._cache.entry(identity, partial(lambda made: made, contents))
                if not self._cache.holds(identity):
                    self._unsaved[number, side, name] = contents

    def fits(self, number: int, side: int) -> Iterator[str | None]:
        """For each fit that this model needs, a key that is equal where runs share it, or None."""
        design, method = self.design, self._seeded(number)
        compared = self._points[-1 if method.exactness == "approximate" else 0 :]
        for served in (0, *compared) if number == 0 else (0,):
            name = design.stream.name_of(design.absent(number, side, served), served)
            yield self._cache.missing_fit(method, name)

    @cached_property
    def _first_is_exact(self) -> bool:
        return all(one["exact_points"] == len(self._points) for one in self.facts(0))

    def _read(self, number: int, side: int, name: str) -> Contents:
        if not self._cache.holds(identity := self._identity(number, side, name)):
            self.complete(number, side)
        if (number, side, name) in self._unsaved:
            return self._unsaved[number, side, name]
        return self._cache.entry(identity, lambda: self._make(number, side, [name])[name])

    def _make(self, number: int, side: int, names: list[str]) -> dict[str, Contents]:
        made: dict[str, Contents] = {name: ({}, {}) for name in names}
        # The comparison costs a fit, so it goes only as far as the first seed was exact.
        compared = len(self._points) * (_FACTS in names)
        if number and compared:
            compared = min(one["exact_points"] for one in self.facts(0))
        method = self._seeded(number)
        facts = ModelFacts(exact_points=0, seconds=0.0, pairs=0.0, size=1.0)
        for point, (served, before, state) in enumerate(self._serve(number, side, facts)):
            if point == facts["exact_points"] < compared:
                own = self._own_fit(number, side, served)
                facts["exact_points"] += equal_but_for_rounding(state, own, before)
            probes: dict[int, Probe] = {}
            for attack in (one for one in self.attacks if one.name in names):
                arrays, reasons = made[attack.name]
                try:
                    found = self._attacked(attack, served, state, method, probes)
                    arrays[str(served)] = found
                except Unsupported as reason:
                    reasons[str(served)] = str(reason)
        if _FACTS in names:
            if number == 0:
                facts["size"] = state.nbytes / max(self._own_fit(0, side, served).nbytes, 1)
            made[_FACTS] = self._centred(state), dict(facts)
        return made

    def _serve(
        self, number: int, side: int, facts: ModelFacts
    ) -> Iterator[tuple[int, Fitted, Fitted]]:
        """At each point of the queue: the requests served, an earlier state, and the present one.

        The earlier state is the first one, or the last that has learned.
        """
        design, history, seconds, sizes = self.design, self._method.model.history, [], []
        data = design.data(design.absent(number, side, 0), 0).indexed()
        state = first = before = self._fit(number, data)
        queue = design.queue(number, side, merged=bool(self._method.retrains))
        for point in self._points:
            # This ends before the state is looked at, so that nothing spoilt is ever cached.
            with untouched(first, data, design.retained):
                for turn in queue:
                    request, retrains = turn.request.for_model(history), self._method.retrains
                    if turn.addition and not retrains:
                        state = before = self._seeded(number).learn(state, turn.addition)
                    # The other side has shown that it retrains.
                    if retrains and (side or not len(request)):
                        state = self._own_fit(number, side, turn.number)
                    elif len(request):
                        method = self._seeded(number)
                        state = method.handed(state) if method.model.external else state
                        call = partial(method.unlearn, state, request, turn.retained)
                        state, elapsed = clock.once(call)
                        seconds.append(elapsed)
                        sizes.append(len(request))
                    if turn.number == point:
                        break
            yield point, before, state
        facts["seconds"] = statistics.median(seconds or [0.0])
        facts["pairs"] = statistics.fmean(sizes or [0.0])

    def _attacked(
        self,
        attack: Attack[Any],
        served: int,
        state: Fitted,
        method: Method[Any],
        probes: dict[int, Probe],
    ) -> Floats:
        """Attacks on the same pairs share a probe, and so what it has computed."""
        if attack.needs_scores and not method.model.shows_scores:
            raise Unsupported(NO_SCORES)
        target, kept = self.design.target(served, attack.most_pairs), self.design.kept
        if (key := (type(attack), repr(attack.options), served)) not in kept:
            prepared = type(attack)(attack.options)
            prepared.prepare(target)
            kept[key] = prepared
        if len(target.pairs) not in probes:
            probes[len(target.pairs)] = Probe(state, target, method.model, self._shapes)
        found = np.asarray(kept[key].features(probes[len(target.pairs)]), np.float32)
        if found.ndim not in (1, 2) or len(found) != len(target.pairs) or not found.size:
            raise ValueError(
                f"{attack.name}.features must give a value or a row for each of the "
                f"{len(target.pairs)} pairs; got the shape {found.shape}."
            )
        require_finite(f"The attack {attack.name}", found)
        return found.reshape(len(found), -1)

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        design, model = self.design, self._seeded(0).model.drawing("ids")
        if (key := ("shapes", repr(identity_of(model)))) not in design.kept:
            plain = self._cache.plain(model, design.retained).fitted
            design.kept[key] = {name: array.shape for name, array in plain.arrays().items()}
        return dict(design.kept[key])

    def _centred(self, state: Fitted) -> Arrays:
        scorer = given(state, self.design.target(self.design.requests, SAMPLE).inputs)
        found = {
            kind: scorer.centred_scores(pairs.users, pairs.items) if len(pairs) else np.empty(0)
            for kind, (pairs, _) in self._samples.items()
        }
        require_finite("A model of the audit", *found.values())
        return found

    @cached_property
    def _samples(self) -> dict[str, tuple[Interactions, Any]]:
        target = self.design.target(self.design.requests, SAMPLE)
        return {
            "forgotten": (target.pairs, target.units),
            "retained": self.design.neighbours(SAMPLE),
        }

    def _own_fit(self, number: int, side: int, served: int) -> Fitted:
        absent = self.design.absent(number, side, served)
        return self._fit(number, self.design.data(absent, served))

    def _fit(self, number: int, data: Interactions) -> Fitted:
        return self._cache.fit(self._seeded(number), data, data).fitted

    def _seeded(self, number: int) -> Method[Any]:
        """A new instance, so that nothing is carried from one call to the next."""
        return self._method.reseeded(self.design.model_seed(number))

    def _identity(self, number: int, side: int, name: str) -> list[Any]:
        return [self._who, number, side, self._attack_identities.get(name)]

    @cached_property
    def _who(self) -> str:
        method = self._seeded(0)
        return digest(
            identity_of(method.model), identity_of(method), self.design.digest, pool_code()
        )

    @cached_property
    def _attack_identities(self) -> dict[str, Any]:
        return {
            a.name: digest(a.name, values_of(a.options), part_code(type(a))) for a in self.attacks
        }


def equal_but_for_rounding(state: Fitted, own: Fitted, before: Fitted) -> bool:
    """Whether every saved array is that of the method's `own` fit on the retained data."""
    ours, theirs, earlier = state.arrays(), own.arrays(), before.arrays()

    def equal(name: str) -> bool:
        a, b, old = ours[name], theirs[name], earlier.get(name, theirs[name])
        if a.dtype.kind != "f" or a.shape != b.shape or np.array_equal(a, b):
            return np.array_equal(a, b)
        # An array that has lost rows has no such difference, so its own size sets the scale.
        left_by_nothing = old - b if old.shape == b.shape else ROUNDING * b
        return bool(np.linalg.norm(a - b) <= ROUNDING * np.linalg.norm(left_by_nothing))

    return ours.keys() == theirs.keys() and all(map(equal, ours))


def _inside_first(both: list[Floats], sides: Any) -> Floats:
    """The values of a seed's two models, as those of the inside and of the outside one."""
    return np.where(sides == 0, both, both[::-1])
