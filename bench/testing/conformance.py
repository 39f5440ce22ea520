"""Checks that any method must pass. Each raises `AssertionError`, and says what is wrong."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bench.core import hashing
from bench.core.options import build
from bench.data.addition import Addition
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.model import Model
from bench.plugins.registry import Registry
from bench.testing.assertions import (
    all_scores,
    generated_pairs,
    leaving_untouched,
    reloaded,
    require,
    require_same,
    require_sound_scores,
)
from bench.unlearning.method import Method, PlannedMethod


class Subject:
    """A method with its options and model, on small generated data.

    `method` and `model` are classes or registered names. Raises `Unsupported` if they do not go
    together.
    """

    def __init__(
        self,
        method: type[Method[Any]] | str,
        options: Mapping[str, Any] | None = None,
        model: type[Model[Any]] | str = "bpr",
        model_options: Mapping[str, Any] | None = None,
    ) -> None:
        registry = Registry()
        self._kind = registry.load("method", method) if isinstance(method, str) else method
        self._options = build(self._kind.Options, options or {}, self._kind.name)
        chosen = self._kind.own_model or model
        self._model = registry.load("model", chosen) if isinstance(chosen, str) else chosen
        values = {**(model_options or {}), **self._kind.model_options(self._options)}
        self._model_options = build(self._model.Options, values, self._model.name)
        self.train = generated_pairs()
        self.new().check(self.train)

    def new(self) -> Method[Any]:
        """A fresh instance, so that nothing can be carried from call to call."""
        method: Method[Any] = self._kind(self._model(self._model_options, 3), self._options)
        return method

    @cached_property
    def fitted(self) -> Fitted:
        return self.new().fit(self.train)

    @cached_property
    def requests(self) -> dict[str, Request]:
        train = self.train
        pairs = hashing.integers(hashing.key("conformance"), len(train), np.arange(12))
        popular = np.argsort(-train.item_degrees, kind="stable")[5:6]
        return {
            "some pairs": Request(train, pairs),
            "a whole user": Request(train, train.of_users(np.array([train.n_users - 1]))),
            "a whole item": Request(train, train.of_items(popular)),
        }

    def unlearn(self, fitted: Fitted, request: Request) -> Fitted:
        return self.new().unlearn(fitted, request, request.retained())

    @cached_property
    def unlearned(self) -> dict[str, Fitted]:
        return {name: self.unlearn(self.fitted, request) for name, request in self.requests.items()}


def repeatable(subject: Subject) -> None:
    """The same seed gives the same bits."""
    again = subject.new().fit(subject.train)
    require_same(again, subject.fitted, "two fits differ")
    if (method := subject.new()).fit_keeps_scores:
        same = np.array_equal(all_scores(again), all_scores(method.model.fit(subject.train)))
        require(same, "fit_keeps_scores is set, but the model's own fit scores differently")
    second = subject.unlearn(again, subject.requests["some pairs"])
    require_same(second, subject.unlearned["some pairs"], "serving one request twice differs")


def inputs_untouched(subject: Subject) -> None:
    """Neither `fit` nor `unlearn` changes the data or the fitted state."""
    train = generated_pairs()
    with leaving_untouched("fit", {"train": train}):
        fitted = subject.new().fit(train)
    for asked in subject.requests.values():
        request = Request(train, asked.positions)
        retained = request.retained()
        data = {"request.train": train, "request.pairs": request.pairs, "retained": retained}
        with leaving_untouched("unlearn", {"fitted": fitted, **data}):
            subject.new().unlearn(fitted, request, retained)


def empty_request(subject: Subject) -> None:
    """Forgetting nothing changes no score."""
    after = subject.unlearn(subject.fitted, Request(subject.train, np.arange(0)))
    require(
        np.array_equal(all_scores(after), all_scores(subject.fitted)), "an empty request had effect"
    )


def save_and_load(subject: Subject) -> None:
    """A state comes back from disk whole, and then unlearns as it would have."""
    unlearned = subject.unlearned["some pairs"]
    restored = reloaded(subject.fitted, subject.new().restore)
    reloaded(unlearned, subject.new().restore)
    later = subject.unlearn(restored, subject.requests["some pairs"])
    require_same(later, unlearned, "a loaded state unlearns differently")


def sound_scores(subject: Subject) -> None:
    """Scores are finite and of the full shape, and all ways to ask for them agree."""
    for name, state in {"no request": subject.fitted, **subject.unlearned}.items():
        require_sound_scores(state, subject.train, f"after {name}")


def exact_if_declared(subject: Subject) -> None:
    """For an exact method, unlearn(fit(D), F) is fit(D − F) bit for bit, also along a queue.

    Any method must get through the queue.
    """
    method = subject.new()
    plan = method.plan(subject.train) if isinstance(method, PlannedMethod) else {}
    for name, state, retained in _served(subject):
        require(np.isfinite(all_scores(state)).all(), f"scores are not finite after {name}")
        if method.exact:
            twin = (
                method.fit_planned(retained, plan)
                if isinstance(method, PlannedMethod)
                else method.fit(retained)
            )
            require_same(state, twin, f"declared exact, but not its twin after {name}")


def learns(subject: Subject) -> None:
    """New events and a new user leave the inputs untouched, and an exact method at its own fit."""
    train, method = subject.train, subject.new()
    late = (train.users == 0) | (np.arange(len(train)) % 100 == 0)
    addition = Addition.of(train.take(~late), train.take(late))
    fitted = method.fit(addition.before)
    with leaving_untouched("learn", {"fitted": fitted, "addition.after": addition.after}):
        learned = subject.new().learn(fitted, addition)
    require_sound_scores(learned, train, "after learn")
    if method.exact and method.exactness == "exact":
        require_same(learned, subject.fitted, "declared exact, but not its own fit after learn")


CHECKS: tuple[Callable[[Subject], None], ...] = (
    inputs_untouched,
    repeatable,
    empty_request,
    save_and_load,
    sound_scores,
    exact_if_declared,
    learns,
)


def check_method(method: type[Method[Any]] | str, **subject: Any) -> None:
    """Run every check. The keywords are those of `Subject`."""
    made = Subject(method, **subject)
    for check in CHECKS:
        check(made)


def _served(subject: Subject) -> Iterator[tuple[str, Fitted, Interactions]]:
    for name, request in subject.requests.items():
        yield name, subject.unlearned[name], request.retained()
    left = subject.requests["some pairs"].retained()
    second = Request(left, np.array([len(left) // 2]))
    state = subject.unlearn(subject.unlearned["some pairs"], second)
    yield "a second request", state, second.retained()
