"""Numba decorators that keep their functions' types, and whose cache cannot go stale."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

from bench.core.hashing import digest
from bench.core.storage import kernel_folder
from bench.kernels.checksums import CheckedFiles

F = TypeVar("F", bound=Callable[..., Any])

#: `range`, spread over the threads of a `threaded` kernel.
prange = cast(Callable[[int], range], numba.prange)

# Numba watches only the file that defines a kernel. Kernels call across files only into this
# package, so a cache folder per state of the package covers the rest.
_SOURCES = [
    *sorted(Path(__file__).parent.glob("*.py")),
    Path(__file__).parents[1] / "core/hashing.py",
]
_CACHE = kernel_folder() / digest(*(source.read_bytes() for source in _SOURCES))


def _compiler(**flags: Any) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        # Numba reads both as it decorates, so other libraries' kernels are not affected.
        usual = numba.config.CACHE_DIR, caching.IndexDataCacheFile
        numba.config.CACHE_DIR, caching.IndexDataCacheFile = str(_CACHE), CheckedFiles
        try:
            return cast(F, numba.njit(nogil=True, error_model="numpy", **flags)(function))
        finally:
            numba.config.CACHE_DIR, caching.IndexDataCacheFile = usual

    return decorate


def kernel(function: F) -> F:
    """Compile for one thread. Floating-point operations keep their written order."""
    return _compiler(cache=True)(function)


def threaded(function: F) -> F:
    """Compile with `prange`. Its iterations must write to disjoint memory, and reduce nothing."""
    only_loops = dict.fromkeys(
        ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion"),
        False,
    )
    return _compiler(cache=True, parallel=numba.core.cpu.ParallelOptions(only_loops))(function)


def inlined(function: F) -> F:
    """A small piece of a kernel, which leaves no call behind."""
    return _compiler(forceinline=True, _nrt=False)(function)
