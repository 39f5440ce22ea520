"""The nearest users of sparse vectors, by Euclidean distance."""

from typing import TypeAlias

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.kernels.compiling import kernel, prange, threaded

#: The starts, indices and values of a compressed matrix.
Sparse: TypeAlias = tuple[Ints, Ints, Floats]


@threaded
def mix_with_nearest(
    own: Sparse,
    users: Ints,
    by_user: Sparse,
    by_item: Sparse,
    squares: Floats,
    k: int,
    alpha: float,
    scores: Floats,
) -> None:
    """Add to each row of `scores` α × its `own` vector, and 1 − α × the mean of its k nearest.

    A query's own row in `users` does not count, nor does a row whose square is infinite. Ties go to
    the earlier row.
    """
    for query in prange(len(users)):
        nearest = _nearest(own, int(np.int64(query)), users[query], by_item, squares, k)
        for user in nearest:
            _add(by_user, user, (1 - alpha) / len(nearest), scores[query])
        _add(own, int(np.int64(query)), alpha, scores[query])


@kernel
def _nearest(own: Sparse, query: int, user: int, by_item: Sparse, squares: Floats, k: int) -> Ints:
    distances = squares.copy()  # Less the query's own square, which orders nothing.
    for at in range(own[0][query], own[0][query + 1]):
        _add(by_item, int(own[1][at]), -2.0 * own[2][at], distances)
    if user >= 0:
        distances[user] = np.inf
    k = min(k, len(distances))
    limit = np.partition(distances, k - 1)[k - 1]
    ties = k - (distances < limit).sum() if limit < np.inf else 0
    found, count = np.empty(k, np.int64), 0
    for other in range(len(distances)):
        if distances[other] < limit or (distances[other] == limit and ties > 0):
            ties -= distances[other] == limit
            found[count], count = other, count + 1
    return found[:count]


@kernel
def _add(matrix: Sparse, row: int, weight: float, total: Floats) -> None:
    for at in range(matrix[0][row], matrix[0][row + 1]):
        total[matrix[1][at]] += weight * matrix[2][at]
