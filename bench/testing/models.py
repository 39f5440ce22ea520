"""Checks that any model must pass. Each raises `AssertionError`, and says what is wrong.

A check of a capability that the model lacks, such as gradients, passes.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats
from bench.core.errors import Unsupported
from bench.core.options import build
from bench.models.fitted import Fitted
from bench.models.model import IterativeModel, Model, Schedule
from bench.models.objective import Terms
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

_SEED = 3
#: Removing one pair may change other users' scores by this share of what another seed does.
_TWIN_NOISE = 0.3
#: A model that converges hardly feels its seed, so this share of the scores' spread is allowed too.
_PAIR_EFFECT = 0.03
#: The relative error allowed to a finite difference in float32, which may cross a ReLU's kink.
_DIFFERENCE_ERROR = 0.05


class ModelSubject:
    """A model with its options, on small generated data.

    `model` is a class or a registered name. `random` says whether the seed changes the result by
    more than rounding; by default, that is expected of an `IterativeModel` and of no other.
    """

    def __init__(
        self,
        model: type[Model[Any]] | str,
        options: Mapping[str, Any] | None = None,
        random: bool | None = None,
    ) -> None:
        self._kind = Registry().load("model", model) if isinstance(model, str) else model
        self._options = build(self._kind.Options, options or {}, self._kind.name)
        self.random = issubclass(self._kind, IterativeModel) if random is None else random
        self.train = generated_pairs()
        self.new().check(self.train)

    def new(self, seed: int = _SEED) -> Model[Any]:
        """A fresh instance, so that nothing can be carried from call to call."""
        model: Model[Any] = self._kind(self._options, seed)
        return model

    @cached_property
    def fitted(self) -> Fitted:
        return self.new().fit(self.train)

    @cached_property
    def reseeded(self) -> Fitted:
        return self.new().reseeded(_SEED + 1).fit(self.train)


def repeatable(subject: ModelSubject) -> None:
    """The same seed gives the same bits, also from an instance that has been used."""
    used = subject.new()
    used.fit(subject.train.without(np.arange(10)))
    require_same(used.fit(subject.train), subject.fitted, "two fits differ")


def follows_the_seed(subject: ModelSubject) -> None:
    """Another seed gives another model if, and only if, the model draws at random."""
    direct = subject.new(_SEED + 1).fit(subject.train)
    require_same(subject.reseeded, direct, "`reseeded` differs from a new model with that seed")
    rounding = 1e-3 * np.abs(all_scores(subject.fitted)).mean()
    if _distance(subject.fitted, subject.reseeded) > rounding:
        require(subject.random, "the seed changes the scores; test the model with random=True")
    else:
        require(not subject.random, "another seed gives the same scores; key draws on self.seed")


def has_a_twin(subject: ModelSubject) -> None:
    """Removing a pair leaves the draws for all other data as they were."""
    if not subject.random:
        return
    twins = (subject.new().fit(subject.train.without(np.array([at]))) for at in (0, 30, 60))
    moved = np.median([_distance(subject.fitted, twin) for twin in twins])
    noise = _distance(subject.fitted, subject.reseeded)
    require(
        moved <= max(_TWIN_NOISE * noise, _PAIR_EFFECT * float(all_scores(subject.fitted).std())),
        f"removing one pair changes a typical user's scores by {moved:.3g}, and another seed by "
        f"{noise:.3g}. Draw from bench.hashing by user and item, not from a stream or by position",
    )


def inputs_untouched(subject: ModelSubject) -> None:
    """Training changes neither the data nor the state that it starts from."""
    model, train = subject.new(), generated_pairs()
    with leaving_untouched("fit", {"train": train}):
        start = model.fit(train)
    if isinstance(model, IterativeModel):
        with leaving_untouched("train", {"data": train, "start": start}):
            model.train(train, Schedule(0, 1, model.epochs), start)
        with leaving_untouched("writing to the result of parameters", {"fitted": start}):
            model.parameters(start)[:] = 0


def save_and_load(subject: ModelSubject) -> None:
    """A state comes back from disk whole."""
    reloaded(subject.fitted, subject.new().restore)


def sound_scores(subject: ModelSubject) -> None:
    """Scores are finite and of the full shape, and all ways to ask for them agree."""
    require_sound_scores(subject.fitted, subject.train, "after fit")


def rows_without_data(subject: ModelSubject) -> None:
    """Users and items without pairs still get scores, and such a user's row is not trained."""
    model, train = subject.new(), subject.train
    users, items = np.array([0, train.n_users - 1]), np.array([0, train.n_items - 1])
    left = train.without(np.union1d(train.of_users(users), train.of_items(items)))
    state = model.fit(left)
    require_sound_scores(state, left, "when some users and items have no pairs")
    if isinstance(model, IterativeModel) and not model.history:
        rows = model.tables(model.parameters(state), left)[0][users]
        kept = np.array_equal(rows, model.initial_users(model.subjects(train.user_ids, users)))
        require(
            kept or not rows.any(), "a user without pairs has neither zeros nor the initial row"
        )


def trains_in_stages(subject: ModelSubject) -> None:
    """Training continues from a state, through nothing but its arrays, as SISA needs."""
    model, train = subject.new(), subject.train
    if not isinstance(model, IterativeModel):
        return
    total = max(2, model.epochs)
    first, second = Schedule(0, total // 2, total), Schedule(total // 2, total, total)
    half = model.train(train, first)
    whole, theta = model.train(train, second, half), model.parameters(half)
    resumed = model.train(train, second, reloaded(half, model.restore))
    require_same(resumed, whole, "training continues differently from a loaded state")
    require(_distance(half, whole) > 0, "a second stage of training changes nothing")
    require(_distance(model.train(train, second), whole) > 0, "train ignores `start`")
    idle = model.parameters(model.train(train.take(np.arange(0)), second, half))
    # An item without pairs may go back to its initial row.
    model.tables(idle, train)[1][:] = model.tables(theta, train)[1]
    require(np.array_equal(idle, theta), "training on no pairs changes the parameters")
    require_same(model.with_parameters(theta, train), half, "with_parameters(parameters) differs")


def derivatives_agree(subject: ModelSubject) -> None:
    """The Hessian-vector product is the gradient's finite difference; Gauss-Newton's is convex."""
    model, train = subject.new(), subject.train
    if not isinstance(model, IterativeModel):
        return
    try:
        objective = model.objective(train)
    except Unsupported:
        return
    theta, key = model.parameters(subject.fitted), hashing.key("conformance")
    terms = objective.terms(train, 2, key)
    direction = hashing.normal(key, np.arange(len(theta))).astype(np.float32)

    def error(terms: Terms) -> float:
        def gradient(step: float) -> Floats:
            at = theta + np.float32(step) * direction
            shared = objective.shared_gradient(at)
            return objective.gradient(at, terms) + (0 if shared is None else shared)

        step = 1e-3 * float(theta.std())
        wanted = (gradient(step) - gradient(-step)) / (2 * step)
        missed = objective.curvature(theta, terms).product(direction) - wanted
        return float(np.linalg.norm(missed) / np.linalg.norm(wanted)) if wanted.any() else np.inf

    if (share := error(terms)) >= _DIFFERENCE_ERROR:
        # Where a step crosses a kink, as of a ReLU, the gradient jumps. One pair seldom does.
        alone = (train.take(np.array([at])) for at in range(0, len(train), 1 + len(train) // 15))
        shares = sorted(error(objective.terms(pair, 1, key)) for pair in alone)
        share = shares[len(shares) // 3]
    require(
        share < _DIFFERENCE_ERROR,
        f"the Hessian-vector product is {share:.0%} away from the gradient's finite difference",
    )
    convex = objective.curvature(theta, terms, gauss_newton=True).product(direction)
    require(direction @ convex > 0, "the Gauss-Newton product is not positive")


MODEL_CHECKS: tuple[Callable[[ModelSubject], None], ...] = (
    inputs_untouched,
    repeatable,
    sound_scores,
    follows_the_seed,
    has_a_twin,
    save_and_load,
    rows_without_data,
    trains_in_stages,
    derivatives_agree,
)


def check_model(model: type[Model[Any]] | str, **subject: Any) -> None:
    """Run every check. The keywords are those of `ModelSubject`."""
    made = ModelSubject(model, **subject)
    for check in MODEL_CHECKS:
        check(made)


def _distance(a: Fitted, b: Fitted) -> float:
    """The median user's mean change of score."""
    return float(np.median(np.abs(all_scores(a) - all_scores(b)).mean(axis=1)))
