"""A hash of everything that a function's machine code is compiled from.

We hash the bytecode in memory, with the constants and the other kernels that it refers to, in
whichever file they are. No path, line number or comment enters the hash, and a file that is edited
after its import cannot give old code a new hash.
"""

import dis
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from bench.core.hashing import digest

#: What Numba implements itself, so that a name and the versions stand for the code.
_LIBRARIES = {"builtins", "cmath", "math", "numba", "numpy", "operator", "_operator", "random"}
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)


class Opaque(Exception):
    """The function depends on something whose definition we cannot see."""


def fingerprint(value: Any) -> str:
    """The hash of a constant, a Numba type, a code object or a kernel; or `Opaque` is raised.

    A kernel or an extension of Numba supplies its hash through a method `fingerprint`.
    """
    return digest(_describe(value))


def of_function(function: FunctionType) -> str:
    """The hash of a function's code, its defaults, and the outside values that it reads."""
    code = function.__code__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    scopes = {
        "LOAD_GLOBAL": function.__globals__,
        "LOAD_DEREF": {name: cell.cell_contents for name, cell in cells},
    }
    read = []
    for load, name, *attributes in _references(code):
        if name in scopes[load]:
            value = scopes[load][name]
            for attribute in attributes:
                if isinstance(value, ModuleType) and not in_library(value.__name__):
                    value = getattr(value, attribute, None)
            read.append((name, value))
    keywords = sorted((function.__kwdefaults__ or {}).items())
    return fingerprint((code, function.__defaults__, tuple(keywords), tuple(read)))


def of_calling_module() -> Callable[[], str]:
    """The `fingerprint` method for the extensions of Numba that the calling module defines.

    Call it at the top level of a module whose extensions use no other module of the project.
    """
    frame = inspect.currentframe()
    assert frame and frame.f_back
    code = frame.f_back.f_code
    return cache(lambda: fingerprint(code))


def in_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


@cache
def _references(code: CodeType) -> tuple[tuple[str, ...], ...]:
    """For each outside name: the instruction that loads it, the name, and its attributes."""
    found: list[list[str]] = []
    chain: list[str] = []
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            found.append(chain := [step.opname, step.argval])
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chain.append(step.argval)
        elif step.opname != "EXTENDED_ARG":
            chain = []
    inner = (each for c in code.co_consts if isinstance(c, CodeType) for each in _references(c))
    return tuple(dict.fromkeys((*map(tuple, found), *inner)))


def _describe(value: Any) -> Any:
    """JSON that differs between any two values that Numba would compile differently."""
    kind = type(value)
    if kind in _PLAIN:
        return repr(value)
    if isinstance(value, np.ndarray | np.generic):
        return [kind.__name__, value.flags.c_contiguous, digest(np.asarray(value))]
    if isinstance(value, np.dtype):
        return repr(value)
    if isinstance(value, tuple):
        return [_describe(kind), *map(_describe, value)]
    if isinstance(value, frozenset):
        return ["frozenset", *sorted(map(fingerprint, value))]
    if isinstance(value, CodeType):
        return list(_describe_code(value))
    if isinstance(value, ModuleType):
        if in_library(value.__name__):
            return ["module", value.__name__]
    elif callable(own := getattr(value, "fingerprint", None)) and not isinstance(value, type):
        return ["fingerprint", own(), str(value) if isinstance(value, numba.types.Type) else ""]
    elif isinstance(value, numba.types.Type):
        # The key of an omitted argument holds an address.
        key = value.value if isinstance(value, numba.types.Omitted) else value.key
        return [_describe(kind), _describe(key)]
    elif isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
        # A stored kernel finds the class by its name, which a script or a function does not keep.
        if value.__module__ != "__main__" and "<locals>" not in value.__qualname__:
            defaults = tuple(getattr(value, "_field_defaults", {}).items())
            return [value.__module__, value.__qualname__, value._fields, _describe(defaults)]
    elif in_library(getattr(value, "__module__", None)) and hasattr(value, "__name__"):
        return [value.__module__, value.__name__]
    raise Opaque(repr(value))


def _describe_code(code: CodeType) -> Iterator[Any]:
    yield code.co_code.hex(), code.co_exceptiontable.hex(), code.co_flags
    yield code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    yield code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    yield _describe(code.co_consts)
