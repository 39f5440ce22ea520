import numpy as np
import pytest

from bench.core.errors import NumericalError
from bench.unlearning.solver import conjugate_gradient, inner

ONES = np.ones(3)


def solve(eigenvalues, gradient=ONES, **options):
    return conjugate_gradient(lambda v: np.array(eigenvalues) * v, gradient, ONES, 10, **options)


def test_it_matches_a_dense_solve_and_reports_its_residual():
    rng = np.random.default_rng(0)
    root, gradient = rng.normal(size=(300, 300)), rng.normal(size=300)
    matrix = root @ root.T / 300 + np.eye(300)
    full = conjugate_gradient(lambda v: matrix @ v, gradient, 1 / np.diag(matrix), 100, 1e-7)
    np.testing.assert_allclose(full.step, np.linalg.solve(matrix, gradient), atol=1e-5)
    assert full.stopped == "converged"
    short = conjugate_gradient(lambda v: matrix @ v, gradient, np.ones(300), 3)
    left = np.linalg.norm(gradient - matrix @ short.step) / np.linalg.norm(gradient)
    assert (short.iterations, short.stopped) == (3, "iteration limit")
    assert short.residual == pytest.approx(left, rel=1e-4)


def test_a_blow_up_is_cut_off_by_the_trust_region():
    assert np.abs(solve([1, 2, 1e-3], radius=1e9).step).max() == pytest.approx(1000, rel=1e-2)
    guarded = solve([1, 2, 1e-3])
    assert guarded.stopped == "trust region"
    assert np.abs(guarded.step).max() < 7
    assert guarded.residual < 1


def test_negative_curvature_gives_the_best_iterate_so_far():
    solution = solve([1, 2, -0.5], np.array([1, 1, 0.3]), radius=1e9)
    assert solution.stopped == "negative curvature"
    assert solution.residual < 0.5


@pytest.mark.parametrize("eigenvalues", [[-1, -1, 1], [np.nan, 1, 1], [1, 1, -1.99]])
def test_a_solve_with_no_sound_iterate_is_an_error(eigenvalues):
    with pytest.raises(NumericalError):
        solve(eigenvalues)


def test_a_zero_gradient_gives_a_zero_step():
    assert not solve(ONES, np.zeros(3)).step.any()


def test_inner_matches_float64():
    a, b = np.random.default_rng(0).random((2, 1000), np.float32)
    assert inner(a, b) == pytest.approx(a.astype(float) @ b, rel=1e-6)
