import numpy as np
import pytest

from bench import hashing
from bench.models.wmf.model import WMF, WMFOptions

torch = pytest.importorskip("torch")

OPTIONS = WMFOptions(dim=10, alpha=2.5, reg=0.3, ridge=0.7)


@pytest.fixture
def point(small):
    """θ and a direction."""
    return np.random.default_rng(3).normal(0, 0.4, (2, 24 * OPTIONS.dim)).astype(np.float32)


def cells_of(theta):
    """The scores of the users who have data."""
    rows = theta.view(24, -1)
    return rows[1:13] @ rows[13:].T


def ridge_of(pairs, weight=1.0):
    counts = np.concatenate([pairs.user_degrees, pairs.item_degrees])
    per_row = weight * OPTIONS.reg * counts + OPTIONS.ridge * (np.arange(24) > 0)
    return torch.tensor(per_row).repeat_interleave(OPTIONS.dim)


def dense_loss(theta, pairs, target=1.0):
    """The loss as Hu et al. write it: a weighted square for every cell."""
    ones = torch.tensor(pairs.matrix().toarray()[1:]).double()
    squares = (1 + OPTIONS.alpha * ones) * (target * ones - cells_of(theta)) ** 2
    return squares.sum() / 2 + (ridge_of(pairs) * theta**2).sum() / 2


@pytest.mark.parametrize(("label", "target"), [(1.0, 1.0), (0.5, 0.0)])
def test_terms_and_shared_part_add_up_to_the_dense_gradient(small, point, label, target):
    objective, theta = WMF(OPTIONS).objective(small), point[0]
    for pairs in (small, small.take(np.arange(0, len(small), 3)), small.take(np.arange(0))):
        terms = objective.terms(pairs, 4, hashing.key("unused"))
        found = objective.gradient(theta, terms, label) + objective.shared_gradient(theta)
        expected = torch.func.grad(dense_loss)(torch.tensor(theta).double(), pairs, target)
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("gauss_newton", [False, True])
def test_products_match_the_dense_matrix(small, point, gauss_newton):
    objective, (theta, direction) = WMF(OPTIONS).objective(small), point
    pairs, none = small.take(np.arange(0, len(small), 3)), small.take(np.arange(0))
    at, ridge = torch.tensor(theta).double(), ridge_of(pairs, weight=3)
    if gauss_newton:
        jacobian = torch.func.jacrev(cells_of)(at).flatten(0, 1)
        weights = 1 + 3 * OPTIONS.alpha * torch.tensor(pairs.matrix().toarray()[1:]).flatten()
        matrix = jacobian.T * weights @ jacobian + torch.diag(ridge)
    else:
        matrix = torch.autograd.functional.hessian(
            lambda x: 3 * dense_loss(x, pairs) - 2 * dense_loss(x, none), at
        )
    curvature = objective.curvature(theta, objective.trained_terms(pairs), 3, gauss_newton)
    np.testing.assert_allclose(curvature.product(direction), matrix.numpy() @ direction, atol=1e-4)
    np.testing.assert_allclose(curvature.ridge(), ridge, rtol=1e-6)
