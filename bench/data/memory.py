"""Data that is already in memory, read with the same guesses and checks as a file."""

from typing import Any

from bench.core.errors import InputError
from bench.core.options import build
from bench.data.dataset import Data
from bench.data.files.loading import completed
from bench.data.files.options import FileOptions
from bench.data.interactions import Interactions


def as_data(source: Any, **options: Any) -> Data:
    """A pandas data frame or a SciPy sparse matrix of users × items as a data set.

    The options are those of `dataset=file`, such as `user="customer"` or `min_rating=4`.
    `Data` and `Interactions` pass through, and take no options.
    """
    if isinstance(source, Data | Interactions):
        if options:
            raise InputError(f"Data that is already read takes no options; got {min(options)}.")
        return source if isinstance(source, Data) else Data(source)

    import pandas as pd
    from scipy.sparse import issparse

    from bench.data.files.reader import rows_of
    from bench.data.files.shapes import shape_of
    from bench.data.files.sparse import of_matrix
    from bench.data.files.typed import Frame

    chosen = build(FileOptions, options)
    if isinstance(source, pd.DataFrame):
        table = Frame(source, chosen)
        shape = shape_of(table)
        return completed(rows_of(table, shape, chosen), shape, chosen).data
    if issparse(source):
        return completed(of_matrix(source, "The matrix"), "wide", chosen).data
    raise InputError(
        f"Expected a pandas DataFrame or a SciPy sparse matrix; got {type(source).__name__}."
    )
