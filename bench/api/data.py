"""Reading data once, for several calls."""

import warnings
from dataclasses import replace
from typing import Any

from bench.data.dataset import Data, Folders
from bench.plugins.registry import Registry
from bench.runs.sources import read


def load_data(source: Any, test: Any = None, **options: Any) -> Data:
    """Read a named data set, a path, a pandas DataFrame or a SciPy matrix of users × items.

    `options` are those of the named data set, or else of `dataset=file`, such as
    `user="customer"`. `test` holds your own test pairs, and is read with the same options.
    """
    data = read(source, test, options, Registry(), replace(Folders.choose(), keeps_parsed=False))
    for note in data.checks:
        warnings.warn(note, stacklevel=2)
    return data
