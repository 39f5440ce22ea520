"""Catches a plugin that writes into the state or the data that it was given."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bench.core.arrays import Array
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted

#: Words are summed by their place modulo this prime, so that a change of order shows too.
_COLUMNS = 509


class InputsChanged(RuntimeError):
    """What the plugin was given is spoilt, and must not be used again."""


@contextmanager
def untouched(*inputs: Fitted | Interactions) -> Iterator[None]:
    """Raise `InputsChanged` if the block changes their arrays, even if it raises itself."""
    arrays: list[Array] = []
    for each in inputs:
        if isinstance(each, Fitted):
            arrays += () if each.opaque else each.arrays().values()
        else:
            indexes = (value for value in vars(each).values() if isinstance(value, np.ndarray))
            arrays += {id(a): a for a in (*each.columns().values(), *indexes)}.values()
    before = list(map(_checksum, arrays))
    try:
        yield
    finally:
        if list(map(_checksum, arrays)) != before:
            raise InputsChanged(
                "it overwrote the state or the data that it was given. Copy an array before you "
                "change it; torch.from_numpy shares its memory."
            )


def _checksum(array: Array) -> bytes:
    """Many times as fast as a hash, as it is taken around each of the audit's requests."""
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    whole, rest = np.split(raw, [len(raw) // (8 * _COLUMNS) * 8 * _COLUMNS])
    return bytes(whole.view(np.uint64).reshape(-1, _COLUMNS).sum(axis=0).tobytes() + rest.tobytes())
