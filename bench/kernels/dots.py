"""Dot products of many pairs of rows, summed in float64."""

import numpy as np

from bench.core.arrays import Floats, Ints, frozen
from bench.kernels.compiling import prange, threaded


def pair_dots(left: Floats, right: Floats, users: Ints, items: Ints) -> Floats:
    """`left[users[n]] · right[items[n]]` for each n. The tables are float32, and the rows valid."""
    result = np.empty(len(users))
    _dots(frozen(left), frozen(right), frozen(users, np.int32), frozen(items, np.int32), result)
    return result


@threaded
def _dots(left: Floats, right: Floats, users: Ints, items: Ints, result: Floats) -> None:
    for at in prange(len(users)):
        p, q = left[users[at]], right[items[at]]
        a = b = c = d = 0.0
        for k in range(0, len(p) - 3, 4):
            a, b = a + np.float64(p[k]) * q[k], b + np.float64(p[k + 1]) * q[k + 1]
            c, d = c + np.float64(p[k + 2]) * q[k + 2], d + np.float64(p[k + 3]) * q[k + 3]
        for k in range(len(p) // 4 * 4, len(p)):
            a = a + np.float64(p[k]) * q[k]
        result[at] = (a + b) + (c + d)
