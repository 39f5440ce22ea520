"""Every built-in model conforms, and each check catches the fault that it is there for."""

from dataclasses import replace

import numpy as np
import pytest

from bench.models.bpr.model import BPR
from bench.models.fitted import Factors
from bench.models.model import Schedule
from bench.plugins.registry import Registry
from bench.testing import MODEL_CHECKS, ModelSubject, check_model, models

SHORT = {name: {"dim": 16, "epochs": 4, "batches": 4} for name in ("sasrec", "gru4rec", "neumf")}
SHORT["dnntsp"] = {"dim": 8, "epochs": 3, "batches": 4}
#: Other code draws their random numbers, so they have tests of their own.
EXTERNAL = ("command", "cornac", "implicit_als", "implicit_bpr", "lenskit")
OURS = [entry.name for entry in Registry().entries("model") if entry.name not in EXTERNAL]
VARIANTS = [
    *((name, SHORT.get(name, {})) for name in OURS),
    ("bpr", {"dim": 11, "fixed_negatives": True}),
    ("svd", {"feedback": "explicit"}),
]


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
def test_every_model_conforms(name, options):
    if name not in ("bpr", "wmf", "svd", "ease", "item_knn", "top_frequency", "tifu_knn"):
        pytest.importorskip("torch")
    check_model(name, options=options)


def scaled(state, factor):
    users, items = state.vectors()
    return Factors(users * np.float32(factor), items)


class Unseeded(BPR):
    def fit(self, train):
        return scaled(super().fit(train), np.random.default_rng().random())


class FixedSeed(BPR):
    def __init__(self, options, seed, device="cpu"):
        super().__init__(options, 0, device)


class Streaming(BPR):
    """It starts from hashed rows, but its order and negatives shift when a pair is removed."""

    def train(self, data, schedule, start=None):
        self.size = len(data)
        return super().train(data, schedule, start)

    def keys(self, epoch):
        return super().keys(epoch + 100 * self.size)


class InPlace(BPR):
    def train(self, data, schedule, start=None):
        if start is not None:
            users = start.vectors()[0]
            users.flags.writeable = True
            users[0] = 0
        return super().train(data, schedule, start)


class Rounding(BPR):
    def restore(self, arrays):
        return Factors(*(arrays[name].astype(np.float16) for name in ("users", "items")))


class Biased(BPR):
    """It adds a bias to `scores`, and inherits a `pair_scores` without one."""

    def fit(self, train):
        class State(Factors):
            def scores(self, users):
                return super().scores(users) + train.item_degrees

        return State(*super().fit(train).vectors())


class Dividing(BPR):
    def fit(self, train):
        degrees = train.user_degrees[:, None]
        with np.errstate(invalid="ignore"):
            return scaled(super().fit(train), degrees / degrees)


class Decaying(BPR):
    def fit(self, train):
        return scaled(self.train(train, Schedule.whole(self.epochs)), 0.99)


class Restarting(BPR):
    def train(self, data, schedule, start=None):
        return super().train(data, schedule)


class Remembering(BPR):
    """It keeps part of its state outside `arrays()`."""

    def train(self, data, schedule, start=None):
        rate = start.notes.get("rate", 1.0) if start else 1.0
        return super().train(data, replace(schedule, rate=rate), start).noting(rate=rate / 2)


class OnlyGaussNewton(BPR):
    def objective(self, data):
        objective = super().objective(data)
        curvature = objective.curvature
        objective.curvature = lambda theta, terms, **_: curvature(theta, terms, gauss_newton=True)
        return objective


FAULTS = [
    (Unseeded, models.repeatable, "two fits differ"),
    (FixedSeed, models.follows_the_seed, "another seed gives the same"),
    (Streaming, models.has_a_twin, "removing one pair"),
    (InPlace, models.inputs_untouched, "changed its input `start`"),
    (Rounding, models.save_and_load, "after save and load"),
    (Biased, models.sound_scores, "pair_scores disagrees"),
    (Dividing, models.rows_without_data, "not finite"),
    (Decaying, models.rows_without_data, "neither zeros nor"),
    (Restarting, models.trains_in_stages, "ignores `start`"),
    (Remembering, models.trains_in_stages, "from a loaded state"),
    (OnlyGaussNewton, models.derivatives_agree, "finite difference"),
]


@pytest.mark.parametrize(("kind", "check", "told"), FAULTS, ids=[f[0].__name__ for f in FAULTS])
def test_a_planted_fault_is_caught(kind, check, told):
    with pytest.raises(AssertionError, match=told):
        check(ModelSubject(kind))


def test_every_check_has_a_planted_fault():
    assert {check for _, check, _ in FAULTS} == set(MODEL_CHECKS)


def test_a_model_that_draws_cannot_skip_the_check_of_its_twin():
    with pytest.raises(AssertionError, match="random=True"):
        check_model("bpr", random=False)
