"""LightGCN's compiled path against its PyTorch path."""

import numpy as np
import pytest

from bench.data.interactions import Interactions
from bench.runs.clock import using_threads

pytest.importorskip("torch")
from bench.models.pytorch.lightgcn import LightGCN, LightGCNOptions


class InPyTorch(LightGCN):
    compiled = False


@pytest.fixture(scope="module")
def data():
    """With a user who has nothing, one who has everything, and so no negative."""
    owned = np.random.default_rng(0).random((40, 50)) < 0.15
    owned[3], owned[4] = False, True
    return Interactions.from_rows(*np.nonzero(owned), 40, 50)


SHAPES = [{"dim": 64}, {"dim": 77, "layers": 2, "negatives": 9}, {"dim": 5, "layers": 0}]


@pytest.mark.parametrize("draws", ["ids", "fresh"])
@pytest.mark.parametrize("options", SHAPES, ids=str)
def test_both_paths_train_the_same_model_and_threads_change_no_bit(data, options, draws):
    settings, fits = LightGCNOptions(epochs=3, **options), []
    for kind, threads in ((InPyTorch, 1), (LightGCN, 1), (LightGCN, 2)):
        with using_threads(threads):
            fits.append(kind(settings, 1).drawing(draws).fit(data).arrays())
    for name, wanted in fits[0].items():
        np.testing.assert_allclose(fits[1][name], wanted, atol=2e-4)
        assert np.array_equal(fits[1][name], fits[2][name])


@pytest.mark.parametrize("options", SHAPES, ids=str)
def test_both_paths_have_the_same_derivatives(data, options):
    found, rng = [], np.random.default_rng(1)
    theta, direction = rng.normal(0, 0.4, (2, 90 * options["dim"])).astype(np.float32)
    for kind in (InPyTorch, LightGCN):
        objective = kind(LightGCNOptions(epochs=2, reg=0.01, **options)).objective(data)
        terms = objective.trained_terms(data.take(np.arange(0, len(data), 2)))
        hessians = [objective.curvature(theta, terms, 2.0, form) for form in (False, True)]
        gradients = [objective.gradient(theta, terms, label) for label in (1, 0.5)]
        found.append([*gradients, *(h.product(direction) for h in hessians), hessians[0].ridge()])
    np.testing.assert_allclose(found[1], found[0], atol=5e-5)


def test_a_subclass_with_its_own_loss_is_trained_on_that_loss(data):
    class Hinge(LightGCN):
        def loss(self, positive, negative):
            return (1 + negative - positive).relu()

    ours, usual = (kind(LightGCNOptions(epochs=2)).fit(data) for kind in (Hinge, LightGCN))
    assert np.abs(ours.vectors()[0] - usual.vectors()[0]).max() > 0.01
