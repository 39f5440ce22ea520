"""A truncated SVD that takes new data, by the updates of Lu and Du (2017) that `Release` uses."""

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.data.addition import Addition
from bench.models.svd.dense import DenseSvd
from bench.models.svd.matrices import Matrix, training_matrix
from bench.models.svd.solvers import Triplets, downdate

#: The most rows or columns that are appended at once, since they are dense.
_BLOCK = 128


def grown(
    old: Triplets, addition: Addition, means: tuple[Floats, Floats] | None, sweeps: int
) -> Triplets:
    """New items are appended as columns, and new users as rows. `means` fill before and after.

    The paper has no update for a new cell in an old row and column, so those go in as a deletion
    does, with the other sign.
    """
    rank, data = len(old.values), addition.after
    before = training_matrix(addition.before, means and means[0])
    after = training_matrix(data, means and means[1])
    users = np.flatnonzero(~np.isin(addition.users, addition.new_users))
    items = np.flatnonzero(~np.isin(addition.items, addition.new_items))
    rows, columns = addition.users[users], addition.items[items]
    now, then = _part(after, rows, columns), _part(before, users, items)
    change = Matrix(now.sparse - then.sparse, now.left, now.right - then.right)
    basis, factor = np.linalg.qr(old.right[items])
    core = DenseSvd.of(old.left[users] @ factor.T, rank)
    found = downdate(Triplets(core.u * core.values, core.values, basis @ core.v), change, sweeps)
    core = DenseSvd.of(found.left, rank)
    svd = DenseSvd(core.u, core.values, found.right @ core.v)
    for block in _blocks(np.setdiff1d(np.arange(data.n_items), columns)):
        svd = svd.with_columns(_dense(_part(after, rows, block)), rank)
        columns = np.append(columns, block)
    for block in _blocks(np.setdiff1d(np.arange(data.n_users), rows)):
        svd, rows = (
            svd.with_rows(_dense(_part(after, block, columns)), rank),
            np.append(rows, block),
        )
    return Triplets((svd.u * svd.values)[np.argsort(rows)], svd.values, svd.v[np.argsort(columns)])


def _blocks(rows: Ints) -> list[Ints]:
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]


def _part(matrix: Matrix, rows: Ints, columns: Ints) -> Matrix:
    return Matrix(matrix.sparse[rows][:, columns], matrix.left[rows], matrix.right[columns])


def _dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.sparse.toarray() + matrix.left @ matrix.right.T)
