"""Digests of source code, so that edited code never gets a stale result."""

import ast
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import bench
from bench.hashing import digest

_BENCH = Path(bench.__file__).parent
_FITTING = ("*.py", "data/interactions.py", "kernels/*.py", "models/**/*.py")
_MEASURING = (*_FITTING, "data/request.py", "measures/*.py", "runs/run.py", "runs/scenario.py")


def fitting_code(*plugins: type[Any]) -> str:
    """Of the code that these plugins fit a model with."""
    return digest(_core(_FITTING), [_plugin(plugin) for plugin in plugins])


def run_code(*plugins: type[Any]) -> str:
    """Of the code that fits, unlearns and measures."""
    return digest(_core(_MEASURING), [_plugin(plugin) for plugin in plugins])


@cache
def _core(patterns: tuple[str, ...]) -> str:
    paths = (path for pattern in patterns for path in sorted(_BENCH.glob(pattern)))
    return digest(*(path.read_bytes() for path in paths))


@cache
def _plugin(plugin: type[Any]) -> str:
    """Of the files that define a class and its bases, and of their own project's imports."""
    files: set[Path] = set()
    for base in plugin.__mro__:
        package = base.__module__.partition(".")[0]
        if package in sys.stdlib_module_names or package == "torch":
            continue
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if file is None or "<locals>" in base.__qualname__ or not Path(file).is_file():
            # Defined in a notebook or a function: what it depends on is unknown, so share nothing.
            return uuid.uuid4().hex
        if package != "bench" or base.__module__.startswith("bench.methods"):
            _follow(Path(file), files, own_package=package != "bench")
    return digest(plugin.__qualname__, *sorted(path.read_bytes() for path in files))


def _follow(path: Path, files: set[Path], own_package: bool) -> None:
    if path not in files:
        files.add(path)
        for imported in _imports(path, own_package) if path.suffix == ".py" else ():
            _follow(imported, files, own_package)


def _imports(path: Path, own_package: bool) -> Iterator[Path]:
    """Relative imports; and with `own_package`, those of the file's package or beside it."""
    root, package = path.parent, None
    while (root / "__init__.py").exists() and root != root.parent:
        root, package = root.parent, root.name
    installed = root.name in ("site-packages", "dist-packages")
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            level, names = 0, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            level, names = node.level, [module, *(f"{module}.{a.name}" for a in node.names)]
        else:
            continue
        for parts in (name.strip(".").split(".") for name in names):
            foreign = not own_package or parts[0] == "bench" or (installed and parts[0] != package)
            if level or not foreign:
                stem = (path.parents[level - 1] if level else root).joinpath(*parts)
                yield from filter(Path.is_file, (Path(f"{stem}.py"), stem / "__init__.py"))
