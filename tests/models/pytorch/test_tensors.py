import numpy as np
import pytest
import torch

import bench
from bench.plugins.registry import Registry


@pytest.fixture(params=["bpr", "wmf", "bpr_torch", "lightgcn", "neural"])
def model(request, kinds):
    kind = kinds.get(request.param) or Registry().load("model", request.param)
    return kind(kind.Options(dim=5, epochs=3))


def values(tensor):
    return tensor.detach().numpy()


def gradient(network, loss):
    parts = [network.users, network.items, *network.weights.values()]
    assert set(parts) == set(network.parameters())
    return np.concatenate([values(part) for part in torch.autograd.grad(loss, parts)], axis=None)


def test_scores_are_the_states_and_follow_the_given_graph(model, tastes):
    fitted, fewer = model.fit(tastes), tastes.without(np.arange(0, len(tastes), 3))
    after = model.with_parameters(model.parameters(fitted), fewer)
    for data, state in ((tastes, fitted), (fewer, after)):
        network, pairs = bench.differentiable(model, fitted, data), (tastes.users, tastes.items)
        assert values(network(*pairs)) == pytest.approx(state.pair_scores(*pairs), abs=1e-5)
        grid = network(torch.arange(4)[:, None], np.arange(data.n_items))
        assert values(grid) == pytest.approx(state.scores(np.arange(4)), abs=1e-5)


def test_gradients_are_finite_differences_of_the_states_scores(model, tastes):
    fitted, rng = model.fit(tastes), np.random.default_rng(0)
    network, theta = bench.differentiable(model, fitted, tastes), model.parameters(fitted)
    pairs, weights = (tastes.users, tastes.items), rng.normal(size=len(tastes))
    found = gradient(network, (network(*pairs) * torch.tensor(weights)).sum())
    for direction in rng.normal(size=(3, len(theta))).astype(np.float32):
        ends = (model.with_parameters(theta + h * direction, tastes) for h in (1e-3, -1e-3))
        up, down = (state.pair_scores(*pairs) @ weights for state in ends)
        assert found @ direction == pytest.approx((up - down) / 2e-3, rel=0.01)


def test_bprs_loss_written_in_pytorch_has_the_compiled_gradient(tastes):
    kind = Registry().load("model", "bpr")
    model = kind(kind.Options(dim=5, reg=0))
    fitted, objective = model.fit(tastes), model.objective(tastes)
    terms = objective.terms(tastes, 2, np.uint64(1))
    network = bench.differentiable(model, fitted, tastes)
    users = terms.users[:, None]
    margins = network(users, terms.items[:, None]) - network(users, terms.negatives)
    found = gradient(network, torch.nn.functional.softplus(-margins).mean(dim=1).sum())
    assert found == pytest.approx(objective.gradient(model.parameters(fitted), terms), abs=1e-3)


def test_the_round_trip_keeps_every_bit_and_shares_no_memory(model, tastes):
    fitted = model.fit(tastes)
    before = {name: array.tobytes() for name, array in fitted.arrays().items()}
    network = bench.differentiable(model, fitted, tastes)
    back = network.fitted()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 1
    for state in (fitted, back):
        assert {name: array.tobytes() for name, array in state.arrays().items()} == before
    assert np.array_equal(model.parameters(network.fitted()), model.parameters(fitted) + 1)


def test_a_model_that_scores_in_another_way_is_unsupported(tastes):
    class Squared(bench.Factors):
        def scores(self, users):
            return super().scores(users) ** 2

    svd, bpr = (Registry().load("model", name)() for name in ("svd", "bpr"))
    for model, state in ((svd, svd.fit(tastes)), (bpr, Squared(*bpr.fit(tastes).vectors()))):
        with pytest.raises(bench.Unsupported, match=f"{model.name} gives no differentiable"):
            bench.differentiable(model, state, tastes)
