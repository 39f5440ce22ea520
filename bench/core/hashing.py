"""Hashed randomness and content digests.

A draw is a hash of the seed and of what it is drawn for, never the next value of a stream, so
removing some data leaves the draws for all other data as they were. That is what makes a twin.
"""

import hashlib
import json
from typing import Any

import numpy as np

from bench.core.arrays import Array, Floats, Ints

# The constants of SplitMix64 (Steele, Lea and Flood 2014).
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
FIRST = np.uint64(0xBF58476D1CE4E5B9)
SECOND = np.uint64(0x94D049BB133111EB)


def key(*parts: int | str) -> np.uint64:
    """The 64-bit key of one purpose, such as `key(seed, "shard")`."""
    text = "\x1f".join(str(part) for part in parts).encode("utf-8", "surrogatepass")
    return np.uint64(int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little"))


def other_seed(seed: int, *purpose: int | str) -> int:
    """A seed for an independent model, beyond the small numbers that people choose."""
    return int(key(seed, *purpose)) % 2**30 + 2**30


def draw(purpose: np.uint64, *subjects: Ints | int) -> Array:
    """64 random bits for each combination of the subjects, which broadcast."""
    bits = np.array([purpose], np.uint64)
    for subject in subjects:
        bits = bits + (np.atleast_1d(subject).astype(np.uint64) + np.uint64(1)) * GOLDEN
        bits = (bits ^ (bits >> np.uint64(30))) * FIRST
        bits = (bits ^ (bits >> np.uint64(27))) * SECOND
        bits ^= bits >> np.uint64(31)
    return bits


def uniform(purpose: np.uint64, *subjects: Ints | int) -> Floats:
    """Draws from the open interval (0, 1)."""
    return ((draw(purpose, *subjects) >> np.uint64(12)).astype(np.float64) + 0.5) / 2.0**52


def integers(purpose: np.uint64, bound: int, *subjects: Ints | int) -> Ints:
    """Draws from 0 to `bound` − 1."""
    high = draw(purpose, *subjects) >> np.uint64(32)
    return ((high * np.uint64(bound)) >> np.uint64(32)).astype(np.int64)


def normal(purpose: np.uint64, *subjects: Ints | int) -> Floats:
    """Standard normal draws."""
    from scipy.special import ndtri

    return np.asarray(ndtri(uniform(purpose, *subjects)))


def digest(*parts: Any) -> str:
    """A content hash of arrays, bytes and JSON values."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            raw = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
            state.update(f"{len(raw)}:".encode() + raw)
    return state.hexdigest()[:24]
