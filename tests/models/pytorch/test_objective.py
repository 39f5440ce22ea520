"""Gradients and products against the whole loss, written out densely in float64."""

import numpy as np
import pytest
import torch

from bench import hashing
from bench.models.bpr.model import BPR, BprOptions
from bench.models.pytorch import loss as chunked
from bench.models.pytorch.model import TorchModel, TorchOptions
from bench.models.pytorch.sampling import Sampler


class Dense:
    def __init__(self, model, data, terms):
        self.model, self.data, self.k = model, data, terms.negatives.shape[1]
        pair, slot = np.nonzero(terms.negatives >= 0)
        triples = terms.users[pair], terms.items[pair], terms.negatives[pair, slot]
        self.u, self.i, self.j = (torch.tensor(rows).long() for rows in triples)

    def propagate(self, nodes):
        cells = self.data.matrix().toarray().astype(float)
        adjacency = np.block([[np.zeros((9, 9)), cells], [cells.T, np.zeros((7, 7))]])
        scale = np.maximum(adjacency.sum(1), 1) ** -0.5
        return torch.tensor(scale[:, None] * adjacency * scale) @ nodes

    def parts(self, theta):
        at, weights = 16 * self.model.dim, {}
        rows = theta[:at].view(16, -1)
        for name, weight in self.model.weights(9, 7).items():
            size = int(np.prod(weight.shape))
            weights[name], at = theta[at : at + size].view(weight.shape), at + size
        return rows[:9], rows[9:], weights

    def scores(self, theta):
        users, items, weights = self.parts(theta)
        p, q = self.model.encode(users, items, weights, self)
        return torch.cat([self.model.score(p[self.u], q[x], weights) for x in (self.i, self.j)])

    def misfit(self, scores, label=1.0):
        high, low = scores.view(2, -1)
        losses = label * self.model.loss(high, low) + (1 - label) * self.model.loss(low, high)
        return losses.sum() / self.k

    def penalty(self, theta):
        p, q, weights = self.parts(theta)
        total = self.model.options.reg * (p[self.u] ** 2 + q[self.i] ** 2 + q[self.j] ** 2).sum()
        for name, weight in self.model.weights(9, 7).items():
            total = total + len(self.u) * weight.reg * (weights[name] ** 2).sum()
        return total / 2 / self.k

    def loss(self, theta, label=1.0):
        return self.misfit(self.scores(theta), label) + self.penalty(theta)


def setting(model, data):
    objective = model.objective(data)
    terms = objective.terms(data.take(np.arange(0, len(data), 2)), 3, hashing.key("test"))
    assert (terms.negatives == -1).any()
    size = len(model.parameters(model.fit(data)))
    theta, direction = np.random.default_rng(1).normal(0, 0.6, (2, size)).astype(np.float32)
    return objective, terms, theta, direction, Dense(model, data, terms)


@pytest.fixture(autouse=True)
def several_chunks(monkeypatch):
    monkeypatch.setattr(chunked, "SCORES_PER_CHUNK", 20)


@pytest.mark.parametrize("label", [1.0, 0.5])
def test_gradient(make, small, label):
    objective, terms, theta, _, dense = setting(make(reg=0.2), small)
    expected = torch.func.grad(dense.loss)(torch.tensor(theta).double(), label)
    np.testing.assert_allclose(objective.gradient(theta, terms, label), expected, atol=1e-4)


@pytest.mark.parametrize("gauss_newton", [False, True])
def test_products(make, small, gauss_newton):
    objective, terms, theta, direction, dense = setting(make(reg=0.2), small)
    at, hessian = torch.tensor(theta).double(), torch.autograd.functional.hessian
    ridge = hessian(dense.penalty, at)
    if gauss_newton:
        jacobian = torch.autograd.functional.jacobian(dense.scores, at)
        matrix = jacobian.T @ hessian(dense.misfit, dense.scores(at)) @ jacobian + ridge
    else:
        matrix = hessian(dense.loss, at)
    curvature = objective.curvature(theta, terms, 2.0, gauss_newton)
    for v in (direction, theta):
        np.testing.assert_allclose(curvature.product(v), 2 * matrix.numpy() @ v, atol=5e-4)
    beside_tables = np.arange(len(theta)) >= 16 * dense.model.dim
    expected = 2 * (ridge.diag().numpy() + len(terms) * beside_tables)
    np.testing.assert_allclose(curvature.ridge(), expected, rtol=1e-5)


def test_a_loss_with_no_curvature_leaves_the_ridge(small):
    class Linear(TorchModel):
        def loss(self, positive, negative):
            return negative - positive

    objective, terms, theta, direction, _ = setting(Linear(TorchOptions(dim=2, epochs=1)), small)
    curvature = objective.curvature(theta, terms, gauss_newton=True)
    np.testing.assert_allclose(curvature.product(direction), curvature.ridge() * direction)


def test_no_terms_give_zero(make, small):
    objective, _, theta, direction, _ = setting(make(), small)
    terms = objective.terms(small.take(np.arange(0)), 3, hashing.key("test"))
    assert not objective.gradient(theta, terms).any()
    assert not objective.curvature(theta, terms).product(direction).any()


def test_only_graph_models_are_coupled(make, small):
    assert make().objective(small).coupled == (make().name != "bpr_torch")


def test_only_plain_bpr_claims_its_loss(make, small):
    expected = 0.2 if make().name == "bpr_torch" else None
    assert make(reg=0.2).objective(small).triple_reg == expected


@pytest.mark.parametrize("label", [1.0, 0.5])
def test_bpr_has_one_loss_in_both_forms(kinds, small, label):
    objective, terms, theta, direction, _ = setting(
        kinds["bpr_torch"](TorchOptions(dim=3, epochs=1, reg=0.2)), small
    )
    compiled = BPR(BprOptions(dim=3, reg=0.2)).objective(small)
    for ask in (
        lambda loss: loss.gradient(theta, terms, label),
        lambda loss: loss.curvature(theta, terms, 2.0).product(direction),
    ):
        np.testing.assert_allclose(ask(objective), ask(compiled), atol=1e-4)


def test_trained_terms_are_those_of_training(kinds, tastes):
    model = kinds["bpr_torch"](TorchOptions(epochs=2), seed=5)
    sampler = Sampler(tastes, torch.device("cpu"))
    trained = [next(sampler.epoch(5, epoch, 1, 4)).items[:, 1:] for epoch in range(2)]
    terms = model.objective(tastes).trained_terms(tastes.take(np.arange(0, len(tastes), 7)))
    assert np.array_equal(terms.negatives, torch.cat(trained, 1)[::7])
