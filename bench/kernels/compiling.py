"""Numba decorators that keep their functions' types, and whose cache cannot go stale.

A kernel may call other functions with these decorators, in any file. One that calls a function
compiled in another way, such as by `numba.njit`, works too, but is compiled in every process.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba

from bench.kernels.caching import cached_jit

F = TypeVar("F", bound=Callable[..., Any])

#: `range`, spread over the threads of a `threaded` kernel.
prange = cast(Callable[[int], range], numba.prange)

_ONLY_LOOPS = dict.fromkeys(
    ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion"), False
)


def kernel(function: F) -> F:
    """Compile for one thread. Floating-point operations keep their written order."""
    return _compile(function)


def threaded(function: F) -> F:
    """Compile with `prange`. Its iterations must write to disjoint memory, and reduce nothing."""
    return _compile(function, parallel=_ONLY_LOOPS)


def inlined(function: F) -> F:
    """A small piece of a kernel, which leaves no call behind."""
    return _compile(function, forceinline=True, _nrt=False)


def _compile(function: F, **options: Any) -> F:
    plain = cast(FunctionType, function)
    return cast(F, cached_jit(plain, nogil=True, error_model="numpy", **options))
