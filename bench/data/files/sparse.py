"""A SciPy matrix of users × items. The ids are its row and column numbers."""

from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.files import limits
from bench.data.files.source import InputFile
from bench.data.ids import Ids
from bench.data.merge import Rows


def read_npz(source: InputFile) -> Rows:
    from scipy.sparse import load_npz

    try:
        with source.seekable() as file:
            matrix: Any = load_npz(file)  # Loads no pickle.
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except InputError:
        raise
    except Exception as error:  # NumPy and SciPy have no common error for a damaged file.
        raise InputError(
            f"{source.origin}: expected a matrix saved by scipy.sparse.save_npz, found something "
            f"else ({error})."
        ) from error
    return of_matrix(matrix, source.origin)


def of_matrix(matrix: Any, origin: str) -> Rows:
    """Every stored entry is an interaction, and its value the rating."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.nnz:
        raise InputError(
            f"{origin}: expected real numbers for users × items, found shape {matrix.shape} with "
            f"{matrix.nnz} entries of type {matrix.dtype}."
        )
    limits.check_memory(origin, matrix.nnz * limits.ROW_BYTES)
    entries = matrix.tocoo()
    if matrix.format == "bsr":  # Its blocks are padded with zeros.
        entries = entries.copy()
        entries.eliminate_zeros()
    ratings = entries.data.astype(np.float64)
    if not (finite := np.isfinite(ratings)).all():
        at = finite.argmin()
        raise InputError(
            f"{origin}, row {entries.row[at]}, column {entries.col[at]}: expected a rating, "
            f"found {ratings[at]}."
        )
    user_numbers, users = np.unique(entries.row, return_inverse=True)
    item_numbers, items = np.unique(entries.col, return_inverse=True)
    user_ids, item_ids = (Ids(map(str, each.tolist())) for each in (user_numbers, item_numbers))
    note = "{}: sparse matrix of {:,} users × {:,} items; those without entries are left out."
    return Rows(
        users, items, user_ids, item_ids, ratings, None, (note.format(origin, *matrix.shape),)
    )
