"""Vectors of items or users that follow from a state's scores alone, and new rows fitted to them.

They are the leading singular vectors of some retained rows' standardised scores. A state's own
vectors would not do, as they can be stretched in ways that change no score.
"""

import numpy as np

from bench.auditing.design import Target
from bench.core.arrays import Floats, Ints
from bench.models.fitted import Fitted

#: The rank that is assumed of a state that shows only scores.
_RANK = 64
#: The ridge, as a share of the mean eigenvalue.
_RIDGE = 0.01


def item_space(state: Fitted, target: Target) -> Floats:
    """Centred vectors of all items."""
    users = target.reference_users
    if not state.dot_scores:
        scores = np.vstack([scores for _, scores in state.score_chunks(users)]).T
        scores = scores - scores.mean(axis=0)
        return _leading(scores / np.maximum(scores.std(axis=0), 1e-30), _RANK)
    rows, items = state.vectors()
    rows, items = rows[users], items - items.mean(axis=0)
    deviations = (rows @ items[target.reference].T).std(axis=1, keepdims=True)
    triangle = np.asarray(np.linalg.qr(rows / np.maximum(deviations, 1e-30), mode="r"))
    return _leading(items @ triangle.T, len(triangle))


def user_space(state: Fitted, target: Target) -> Floats:
    """Centred vectors of all users."""
    reference, everyone = target.reference, np.arange(state.shape[0])
    if state.dot_scores:
        scores = state.vectors()[0] @ state.vectors()[1][reference].T
    else:
        scores = np.vstack([scores[:, reference] for _, scores in state.score_chunks(everyone)])
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores /= np.maximum(scores.std(axis=1, keepdims=True), 1e-30)
    return _leading(scores - scores.mean(axis=0), _RANK)


def ridge_fits(space: Floats, rows: Ints, members: Ints, count: int) -> Floats:
    """For each of `count` new rows, w = (VᵀV + λI)⁻¹ Σ v over its `members`' vectors."""
    from scipy.sparse import csr_array

    ones = np.ones(len(rows), space.dtype)
    sums = csr_array((ones, (rows, members)), (count, len(space))) @ space
    squares = np.einsum("nd,nd->d", space, space)  # The columns are orthogonal.
    fits: Floats = sums / np.maximum(squares + _RIDGE * squares.mean(), 1e-30)
    return fits


def _leading(matrix: Floats, rank: int) -> Floats:
    """The left singular vectors, each times the root of its singular value."""
    squares, right = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    squares, right = squares[-rank:], right[:, -rank:]
    # What rounding leaves of an absent direction would be taken for a real one.
    weights = (squares > 1e-7 * squares[-1]) / np.maximum(squares, 1e-30) ** 0.25
    vectors: Floats = matrix @ (right * weights).astype(matrix.dtype)
    return vectors
