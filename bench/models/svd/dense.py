"""The truncated SVD of a dense matrix, and its update when rows or columns are appended."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from bench.core.arrays import Floats


@dataclass(frozen=True)
class DenseSvd:
    """U Σ Vᵀ, of shapes (m, k), (k,) and (n, k), largest value first."""

    u: Floats
    values: Floats
    v: Floats

    @classmethod
    def of(cls, matrix: Floats, rank: int) -> "DenseSvd":
        try:
            u, values, vt = scipy.linalg.svd(matrix, full_matrices=False)
        except np.linalg.LinAlgError:
            # The fast driver can fail to converge on a matrix of deficient rank.
            u, values, vt = scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")
        return cls(u[:, :rank].copy(), values[:rank].copy(), vt[:rank].T.copy())

    def transposed(self) -> "DenseSvd":
        return DenseSvd(self.v, self.values, self.u)

    def block(self, rows: slice = slice(None), columns: slice = slice(None)) -> Floats:
        """These rows and columns of U Σ Vᵀ."""
        return (self.u[rows] * self.values) @ self.v[columns].T

    def with_rows(self, rows: Floats, rank: int) -> "DenseSvd":
        """The SVD of U Σ Vᵀ with the rows T below it, cut to `rank`.

        The paper factors (I − V Vᵀ) Tᵀ = Q R and decomposes the core [[Σ, 0], [T V, Rᵀ]]. One QR
        of [V, Tᵀ] gives the same core, and a basis [V, Q] that stays orthonormal when T adds
        fewer directions than it has rows.
        """
        k = len(self.values)
        basis, r = scipy.linalg.qr(np.hstack([self.v, rows.T]), mode="economic")
        r[:, :k] *= self.values
        core = DenseSvd.of(r.T, rank)
        return DenseSvd(np.vstack([self.u @ core.u[:k], core.u[k:]]), core.values, basis @ core.v)

    def with_columns(self, columns: Floats, rank: int) -> "DenseSvd":
        return self.transposed().with_rows(columns.T, rank).transposed()
