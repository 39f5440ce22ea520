"""A SciPy matrix of users × items. The ids are its row and column numbers."""

from typing import Any

import numpy as np
import pyarrow as pa

from bench.core.errors import InputError
from bench.data.files import limits, values
from bench.data.files.source import InputFile
from bench.data.merge import Rows


def read_npz(source: InputFile) -> Rows:
    from scipy.sparse import load_npz

    with source.seekable("is not a matrix saved by scipy.sparse.save_npz") as file:
        matrix: Any = load_npz(file)  # Loads no pickle.
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    return of_matrix(matrix, source.origin)


def of_matrix(matrix: Any, origin: str) -> Rows:
    """Every stored entry is an interaction, and its value the rating."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.nnz:
        raise InputError(
            f"{origin}: expected real numbers for users × items, found shape {matrix.shape} with "
            f"{matrix.nnz} entries of type {matrix.dtype}."
        )
    limits.check_memory(origin, matrix.nnz * limits.ROW_BYTES)
    entries = matrix.tocoo(copy=True)
    if matrix.format == "bsr":  # Its blocks are padded with zeros.
        entries.eliminate_zeros()
    ratings = entries.data.astype(np.float64)
    if not (finite := np.isfinite(ratings)).all():
        at = finite.argmin()
        raise InputError(
            f"{origin}, row {entries.row[at]}, column {entries.col[at]}: expected a rating, "
            f"found {ratings[at]}."
        )
    users, user_ids = values.ids(pa.chunked_array([entries.row]), origin)
    items, item_ids = values.ids(pa.chunked_array([entries.col]), origin)
    size = "{:,} users × {:,} items".format(*matrix.shape)
    note = f"{origin}: sparse matrix of {size}; those without entries are left out."
    return Rows(users, items, user_ids, item_ids, ratings, notes=(note,))
