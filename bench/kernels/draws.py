"""`bench.core.hashing` for compiled code: the same bits."""

import numpy as np

from bench.core.hashing import FIRST, GOLDEN, SECOND
from bench.kernels.compiling import inlined


@inlined
def mix(bits: np.uint64, subject: int) -> np.uint64:
    """Fold one more subject into a key."""
    return mix_spread(bits, spread(subject))


@inlined
def spread(subject: int) -> np.uint64:
    """The part of `mix` that needs no key, for a subject that is mixed into many."""
    return (np.uint64(subject) + np.uint64(1)) * GOLDEN


@inlined
def mix_spread(bits: np.uint64, subject: np.uint64) -> np.uint64:
    bits = bits + subject
    bits = (bits ^ (bits >> np.uint64(30))) * FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * SECOND
    return bits ^ (bits >> np.uint64(31))


@inlined
def below(bits: np.uint64, bound: int) -> int:
    """A number from 0 to `bound` − 1."""
    high = bits >> np.uint64(32)
    return int(np.int64((high * np.uint64(bound)) >> np.uint64(32)))
