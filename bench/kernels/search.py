"""Looking a value up in compiled code."""

import numpy as np

from bench.arrays import Ints
from bench.kernels.compiling import inlined


@inlined
def contains(ascending: Ints, start: int, stop: int, value: int) -> bool:
    """A binary search of `ascending[start:stop]`."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (ascending[np.uint64(start + half)] <= value)
        size -= half
    return bool(size == 1 and ascending[start] == value)
