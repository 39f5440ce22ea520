"""The leading singular triplets of a `Matrix`: from scratch, or from those of a nearby one."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from bench.core import hashing
from bench.core.arrays import Floats, Ints
from bench.core.errors import NumericalError
from bench.models.svd.matrices import Matrix

#: `refine` drops a new direction that is this much shorter than the longest.
NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Triplets:
    """U Σ Vᵀ, largest value first. Keeping U Σ as one array means never dividing by a value."""

    #: U Σ, of shape (m, K).
    left: Floats
    #: The diagonal of Σ.
    values: Floats
    #: V, of shape (n, K), with orthonormal columns.
    right: Floats


def converged(matrix: Matrix, count: int, seed: int) -> Triplets:
    """The `count` leading triplets to rounding error, by Lanczos on the smaller of MᵀM and MMᵀ."""
    m, n = matrix.shape
    if m >= n:
        basis = _leading_right_vectors(matrix, count, seed)
    else:
        wide = matrix.transposed()
        basis = _orthonormal(wide.times(_leading_right_vectors(wide, count, seed)))
    return _ritz(matrix.times(basis), basis, count)


def downdate(old: Triplets, matrix: Matrix, sweeps: int) -> Triplets:
    """The triplets of U Σ Vᵀ + `matrix`, by subspace iteration from V.

    It tends to Brand's (2006) modification, whose cost is cubic in the number of rows touched.
    """
    matrix = matrix.plus_low_rank(old.left, old.right)
    short = matrix.condensed()
    back, basis = short.transposed(), old.right
    for _ in range(sweeps):
        basis = _orthonormal(back.times(short.times(basis)))
    # The short matrix has the same V and Σ, so the tall one is read only once.
    small = _ritz(short.times(basis), basis, len(old.values))
    return Triplets(matrix.times(small.right), small.values, small.right)


def refine(old: Triplets, matrix: Matrix, sweeps: int) -> Triplets:
    """The best triplets of `matrix` in the block Krylov space that grows from V."""
    back, basis = matrix.transposed(), old.right
    images = [matrix.times(basis)]
    for _ in range(sweeps):
        block = _new_directions(back.times(images[-1]), basis)
        if not block.shape[1]:
            break
        basis = np.hstack([basis, block])
        images.append(matrix.times(block))
    return _ritz(np.hstack(images), basis, len(old.values))


def perturbed(old: Triplets, noise: Floats) -> Triplets:
    """The triplets of (U Σ + `noise`) Vᵀ, where `noise` has the shape of U."""
    return _ritz(old.left + noise, old.right, len(old.values))


def restricted(old: Triplets, rank: int, rows: Ints, columns: Ints) -> Triplets:
    """Only these rows and columns, with V orthonormal again.

    The first `rank` triplets give the same entries as before. To that end U is left only nearly
    orthogonal, which neither `downdate` nor `refine` relies on.
    """
    basis, factor = np.linalg.qr(old.right[columns])
    factor[:rank, rank:] = 0
    left = old.left[rows] @ factor.T
    return Triplets(left, np.linalg.norm(left, axis=0), basis)


def _leading_right_vectors(matrix: Matrix, count: int, seed: int) -> Floats:
    n, back = matrix.shape[1], matrix.transposed()
    if n <= max(2 * count + 1, 20):
        # Lanczos would span the whole space anyway.
        return _ritz(matrix.times(np.eye(n)), np.eye(n), count).right

    def gram(vector: Any) -> Any:
        return back.times(matrix.times(vector))

    purpose = hashing.key(seed, "lanczos")
    start = hashing.normal(purpose, np.arange(n))
    if not gram(start).any():
        return np.eye(n, count)
    # On a matrix of low rank ARPACK draws further vectors, which later SciPy leaves unseeded.
    seeded: dict[str, Any] = {}
    if "rng" in inspect.signature(eigsh).parameters:
        seeded["rng"] = np.random.default_rng(int(purpose))
    try:
        operator = LinearOperator(shape=(n, n), dtype=np.float64, matvec=gram)
        _, vectors = eigsh(operator, count, v0=start, tol=1e-12, **seeded)
    except ArpackError as error:
        raise NumericalError(f"The sparse SVD did not converge: {error}") from error
    return _orthonormal(vectors)


def _ritz(image: Floats, basis: Floats, count: int) -> Triplets:
    """The best `count` triplets of M whose V lies in the span of `basis`; `image` is M `basis`."""
    squares, turn = np.linalg.eigh(image.T @ image)
    turn = np.ascontiguousarray(turn[:, ::-1][:, :count])
    return Triplets(image @ turn, np.sqrt(np.maximum(squares[::-1][:count], 0)), basis @ turn)


def _orthonormal(block: Floats) -> Floats:
    """As many orthonormal columns, whose span holds those of `block`."""
    gram = block.T @ block
    lengths = np.sqrt(np.diag(gram))
    if lengths.all():
        # Cholesky QR takes two matrix products, but is accurate only on well-spread columns.
        cosines = gram / np.outer(lengths, lengths)
        if np.linalg.eigvalsh(cosines)[0] > 1e-3:
            factor = np.linalg.inv(np.linalg.cholesky(cosines)).T / lengths[:, None]
            return np.asarray(block @ factor)
    return np.ascontiguousarray(scipy.linalg.qr(block, mode="economic", check_finite=False)[0])


def _new_directions(block: Floats, basis: Floats) -> Floats:
    """Orthonormal columns for what `block` adds to the span of `basis`."""
    rounding = (1e-13 * np.linalg.norm(block)) ** 2
    block = block - basis @ (basis.T @ block)
    squares, turn = np.linalg.eigh(block.T @ block)
    kept = squares > max(NEGLIGIBLE**2 * squares[-1], rounding)
    block = block @ (turn[:, kept] / np.sqrt(squares[kept]))
    # Stretching the short directions stretched their rounding errors too.
    return _orthonormal(block - basis @ (basis.T @ block)) if kept.any() else block
