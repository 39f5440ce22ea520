"""Checks that any method must pass. Each raises `AssertionError`, and says what is wrong."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bench.core import hashing
from bench.core.options import build
from bench.core.storage import load_arrays, save_arrays
from bench.data.dataset import Folders
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.model import Model
from bench.plugins.registry import Registry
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
        synthetic = registry.load("dataset", "synthetic")
        size = synthetic.Options(users=120, items=300, interactions=3000)
        self.train: Interactions = synthetic(size).load(Folders.choose()).interactions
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
    _require_same(again, subject.fitted, "two fits differ")
    second = subject.unlearn(again, subject.requests["some pairs"])
    _require_same(second, subject.unlearned["some pairs"], "serving one request twice differs")


def inputs_untouched(subject: Subject) -> None:
    """`unlearn` changes neither the fitted state nor the data."""
    request = subject.requests["a whole user"]
    fitted, retained = subject.new().fit(subject.train), request.retained()

    def content() -> str:
        data = (pairs.unindexed().digest for pairs in (request.train, request.pairs, retained))
        return hashing.digest(*fitted.arrays().values(), _scores(fitted), *data)

    before = content()
    subject.new().unlearn(fitted, request, retained)
    _require(content() == before, "unlearn changed its inputs")


def empty_request(subject: Subject) -> None:
    """Forgetting nothing changes no score."""
    after = subject.unlearn(subject.fitted, Request(subject.train, np.arange(0)))
    _require(np.array_equal(_scores(after), _scores(subject.fitted)), "an empty request had effect")


def save_and_load(subject: Subject) -> None:
    """A state comes back from disk whole, and then unlearns as it would have."""
    unlearned = subject.unlearned["some pairs"]
    with tempfile.TemporaryDirectory() as folder:
        restored = []
        for number, state in enumerate((subject.fitted, unlearned)):
            save_arrays(path := Path(folder, str(number)), state.arrays(), {})
            restored.append(subject.new().restore(load_arrays(path)[0]))
            _require_same(restored[-1], state, "a state differs after save and load")
    later = subject.unlearn(restored[0], subject.requests["some pairs"])
    _require_same(later, unlearned, "a loaded state unlearns differently")


def sound_scores(subject: Subject) -> None:
    """Scores are finite and of the full shape, and all ways to ask for them agree."""
    train = subject.train
    for name, state in {"no request": subject.fitted, **subject.unlearned}.items():
        scores = _scores(state)
        _require(scores.shape == (train.n_users, train.n_items), f"the shape changed after {name}")
        _require(np.isfinite(scores).all(), f"scores are not finite after {name}")
        rounding = 1e-4 * np.abs(scores).max()
        for asked, wanted in (
            (state.pair_scores(train.users, train.items), scores[train.users, train.items]),
            (state.mean_scores(np.arange(train.n_users)), scores.mean(axis=1)),
        ):
            agree = (np.abs(asked - wanted) <= rounding).all()
            _require(agree, f"pair_scores or mean_scores disagrees with scores after {name}")


def exact_if_declared(subject: Subject) -> None:
    """For an exact method, unlearn(fit(D), F) is fit(D − F) bit for bit, also along a queue.

    Any method must get through the queue.
    """
    method = subject.new()
    plan = method.plan(subject.train) if isinstance(method, PlannedMethod) else {}
    for name, state, retained in _served(subject):
        _require(np.isfinite(_scores(state)).all(), f"scores are not finite after {name}")
        if method.exact:
            twin = (
                method.fit_planned(retained, plan)
                if isinstance(method, PlannedMethod)
                else method.fit(retained)
            )
            _require_same(state, twin, f"declared exact, but not its twin after {name}")


CHECKS: tuple[Callable[[Subject], None], ...] = (
    repeatable,
    inputs_untouched,
    empty_request,
    save_and_load,
    sound_scores,
    exact_if_declared,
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


def _scores(state: Fitted) -> Any:
    return state.scores(np.arange(state.shape[0]))


def _require_same(a: Fitted, b: Fitted, problem: str) -> None:
    ours, theirs = a.arrays(), b.arrays()
    _require(ours.keys() == theirs.keys(), f"{problem}: they store different arrays")
    for name, array in ours.items():
        _require(np.array_equal(array, theirs[name]), f"{problem}: in the array {name!r}")
    _require(np.array_equal(_scores(a), _scores(b)), f"{problem}: in the scores")


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)
