"""Gaussian noise on a model's parameters."""

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats
from bench.data.request import Request


def standard_normal(size: int, *purpose: int | str) -> Floats:
    """Float32 draws, one per parameter. No data decides their number, so they can be a stream."""
    generator = np.random.Generator(np.random.SFC64(int(hashing.key(*purpose))))
    return generator.standard_normal(size, np.float32)


def name_of(request: Request) -> str:
    """A part of a key that gives each request of a queue draws of its own."""
    return hashing.digest(request.pairs.users, request.pairs.items)
