import numba
import numpy as np
import pytest

from bench import hashing
from bench.data.interactions import Interactions
from bench.models.bpr.derivatives import _CHOSEN
from bench.models.bpr.model import BPR, BprOptions

torch = pytest.importorskip("torch")
REG = 0.03


def problem(dim, negatives):
    rng = np.random.default_rng(dim)
    dense = rng.random((25, 12)) < 0.4
    dense[3] = True  # No negative exists for this user.
    data = Interactions.from_rows(*np.nonzero(dense), *dense.shape)
    objective = BPR(BprOptions(dim=dim, reg=REG)).objective(data)
    theta, direction = rng.normal(0, 0.5, (2, 37 * dim)).astype(np.float32)
    return objective, objective.terms(data, negatives, hashing.key(0)), theta, direction


def margins_and_ridge(theta, terms):
    rows = theta.reshape(37, -1)
    pair, slot = np.nonzero(terms.negatives >= 0)
    p, qi = rows[terms.users[pair].tolist()], rows[25 + terms.items[pair]]
    qj = rows[25 + terms.negatives[pair, slot]]
    return (p * (qi - qj)).sum(1), REG / 2 * (p**2 + qi**2 + qj**2).sum()


def loss(theta, terms, label=1.0):
    x, ridge = margins_and_ridge(theta, terms)
    log = torch.nn.functional.logsigmoid
    return (ridge - (label * log(x) + (1 - label) * log(-x)).sum()) / terms.negatives.shape[1]


@pytest.mark.parametrize("label", [1.0, 0.5])
@pytest.mark.parametrize(("dim", "negatives"), [(8, 1), (5, 40)])
def test_gradient_matches_autograd(dim, negatives, label):
    objective, terms, theta, _ = problem(dim, negatives)
    wanted = torch.func.grad(loss)(torch.tensor(theta).double(), terms, label)
    np.testing.assert_allclose(objective.gradient(theta, terms, label), wanted, atol=3e-5)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("dim", "negatives"), [(16, 1), (5, 40)])
def test_product_matches_double_backward(dim, negatives, sparse):
    objective, terms, theta, direction = problem(dim, negatives)
    if sparse:
        direction.reshape(37, -1)[np.arange(37) % 7 > 0] = 0
    _, wanted = torch.autograd.functional.vhp(
        lambda t: 2 * loss(t, terms), torch.tensor(theta).double(), torch.tensor(direction).double()
    )
    product = objective.curvature(theta, terms, 2.0).product(direction)
    np.testing.assert_allclose(product, wanted, atol=1e-4)


def test_gauss_newton_matches_the_dense_jacobian():
    objective, terms, theta, direction = problem(4, 3)
    at = torch.tensor(theta).double()
    jacobian = torch.func.jacrev(lambda t: margins_and_ridge(t, terms)[0])(at).numpy()
    s = torch.sigmoid(margins_and_ridge(at, terms)[0]).numpy()
    ridge = torch.func.hessian(lambda t: margins_and_ridge(t, terms)[1])(at).numpy() / 3
    dense = jacobian.T @ (jacobian * (s * (1 - s))[:, None]) / 3 + ridge
    curvature = objective.curvature(theta, terms, gauss_newton=True)
    np.testing.assert_allclose(curvature.product(direction), dense @ direction, atol=1e-4)
    np.testing.assert_allclose(curvature.ridge(), np.diag(ridge), rtol=1e-5)


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
def test_threads_change_no_bit():
    objective, terms, theta, direction = problem(8, 40)
    many = objective.curvature(theta, terms).product(direction)
    numba.set_num_threads(1)
    try:
        one = objective.curvature(theta, terms).product(direction)
    finally:
        numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    assert np.array_equal(one, many)


def test_more_triples_than_are_summed_at_once():
    data = Interactions.from_rows([0] * 5, range(5), 25, 12)
    objective = BPR(BprOptions(dim=2, reg=REG)).objective(data)
    terms = objective.terms(data, _CHOSEN // 4, hashing.key(0))
    theta, direction = np.random.default_rng(0).normal(0, 0.5, (2, 74)).astype(np.float32)
    at = torch.tensor(theta).double()
    gradient = torch.func.grad(loss)(at, terms)
    np.testing.assert_allclose(objective.gradient(theta, terms), gradient, atol=5e-3)
    _, product = torch.autograd.functional.vhp(
        lambda t: loss(t, terms), at, torch.tensor(direction).double()
    )
    found = objective.curvature(theta, terms).product(direction)
    np.testing.assert_allclose(found, product, atol=5e-3)
