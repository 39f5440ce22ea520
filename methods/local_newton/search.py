"""Looking a value up in compiled code."""

import numpy as np

from bench.core.arrays import Ints
from bench.kernels.compiling import inlined


@inlined
def contains(ascending: Ints, start: int, stop: int, low: int, high: int) -> bool:
    """Whether `ascending[start:stop]` has a value from `low` to `high`: a binary search."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (ascending[np.uint64(start + half)] <= high)
        size -= half
    return bool(size == 1 and low <= ascending[start] <= high)
