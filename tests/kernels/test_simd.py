import numba
import numpy as np
from scipy.special import expit

from bench.kernels import simd


@numba.njit
def exercise(table, out):
    a, b, c, d = (
        simd.load(table, 0),
        simd.load(table, 8),
        simd.load(table, 16),
        simd.load(table, 24),
    )
    simd.store(out, 0, simd.fma(a, b, c) - a * simd.splat(2) + c / d)
    simd.store(out, 8, simd.totals(a, b, c, d))
    simd.prefetch_row(table, 0, 16)
    simd.add_scaled(out, 16, 3.0, table, 8, 8)
    return simd.total(a), simd.lane(b, 5), simd.dot(table, 0, table, 16, 16)


@numba.njit
def sigmoids(values):
    for at in range(0, len(values), 8):
        simd.store(values, at, simd.sigmoid_of_minus(simd.load(values, at)))
    return values


def test_operations_match_numpy():
    table = np.random.default_rng(0).normal(size=(4, 8)).astype(np.float32)
    a, b, c, d = table
    out = np.ones((3, 8), np.float32)
    scalars = exercise(table, out)
    wanted = [a * b + c - 2 * a + c / d, np.tile(table.sum(axis=1), 2), 1 + 3 * b]
    np.testing.assert_allclose(out, wanted, atol=1e-5)
    np.testing.assert_allclose(scalars, [a.sum(), b[5], a @ c + b @ d], atol=1e-5)


def test_sigmoid_is_accurate_saturates_and_keeps_nan():
    x = np.linspace(-30, 30, 8000, dtype=np.float32)
    np.testing.assert_allclose(sigmoids(x.copy()), expit(-x.astype(float)), rtol=5e-6)
    extreme = np.array([np.inf, 1e30, -np.inf, -1e30, np.nan, 0, 0, 0], np.float32)
    np.testing.assert_allclose(sigmoids(extreme), [0, 0, 1, 1, np.nan, 0.5, 0.5, 0.5], atol=1e-12)


def test_padded_tables_are_aligned_and_zero_filled():
    table = simd.padded(np.ones((3, 10)))
    assert table.shape == (3, 16)
    assert table.ctypes.data % 64 == 0
    assert table.sum() == 30
