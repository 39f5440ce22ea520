"""A plugin's source files: which they are, and importing them as they are now."""

import ast
import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from bench.core.hashing import digest

#: How the names of plugin files' modules start.
FILE_MODULES = "bench_plugin_"

#: For each plugin file: its own files when it was last imported, and the module.
_imported: dict[Path, tuple[dict[Path, bytes], ModuleType]] = {}
#: The folders that were added to `sys.path`, where they come last.
_added: set[str] = set()


def own_files(path: Path, relative_only: bool = False) -> dict[Path, bytes]:
    """The content of a file and of all that it imports, except bench and installed libraries."""
    files: dict[Path, bytes] = {}
    waiting = [path.resolve()]
    while waiting:
        if (file := waiting.pop()) not in files:
            files[file] = file.read_bytes()
            waiting += (found.resolve() for found in _imports(file, files[file], relative_only))
    return files


def import_file(path: Path) -> ModuleType:
    """The module in a plugin file; imported again if it, or a file that it imports, has changed."""
    if path.suffix != ".py":
        raise ImportError("it is not a Python file")
    path = path.resolve()
    files = own_files(path)
    if path in _imported and _imported[path][0] == files:
        return _imported[path][1]
    _make_way(path, files)
    name = FILE_MODULES + digest(str(path), *files.values())
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    # Bytecode is neither read nor left behind: it misses an edit made within the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(files[path], path, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = before
    _imported[path] = files, module
    return module


def _make_way(path: Path, files: dict[Path, bytes]) -> None:
    """Let the file import those beside it: not older versions, nor another plugin's namesakes."""
    folder = str(path.parent)
    if folder in _added or folder not in sys.path:
        # After installed packages, which it must not shadow.
        sys.path[:] = [entry for entry in sys.path if entry != folder]
        first = next((at for at, entry in enumerate(sys.path) if entry in _added), len(sys.path))
        sys.path.insert(first, folder)
        _added.add(folder)
    earlier = {file: text for known, _ in _imported.values() for file, text in known.items()}
    edited = any(earlier.get(file, text) != text for file, text in files.items() if file != path)
    stale = {file for file in files if edited or file.is_relative_to(path.parent)}
    beside = {f.relative_to(folder).parts[0] for f in files if f.is_relative_to(folder)}
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if not isinstance(file, str) or top == "__main__" or top.startswith(FILE_MODULES):
            continue
        namesake = bool({top, f"{top}.py"} & beside) and Path(file).resolve() in earlier
        if namesake or Path(file) in stale:
            del sys.modules[name]
    importlib.invalidate_caches()


def _imports(path: Path, source: bytes, relative_only: bool) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # Whoever imports the file will be told.
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            level, names = 0, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            level, names = node.level, [f"{node.module or ''}.{a.name}" for a in node.names]
        else:
            continue
        for parts in (name.strip(".").split(".") for name in names):
            if level:
                roots = list(path.parents[level - 1 : level])
                yield from filter(Path.is_file, (root / "__init__.py" for root in roots))
            else:
                roots = [] if relative_only else _roots(path, parts[0])
            for stem in (r.joinpath(*parts[: n + 1]) for r in roots for n in range(len(parts))):
                yield from filter(Path.is_file, (Path(f"{stem}.py"), stem / "__init__.py"))


def _roots(path: Path, top: str) -> list[Path]:
    """The folders in which the top-level name `top` may be the own code of the file at `path`."""
    if top == "bench" or top in sys.stdlib_module_names:
        return []
    roots = [folder.parent for folder in path.parents if folder.name == top]
    if not _is_installed(path):
        roots.append(path.parent)
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        spec = None
    if spec:
        places = spec.submodule_search_locations or [spec.origin or ""] * spec.has_location
        roots += [Path(p).parent for p in places if p and not _is_installed(Path(p))]
    return roots


def _is_installed(path: Path) -> bool:
    in_python = path.is_relative_to(sysconfig.get_path("stdlib"))
    return in_python or bool({"site-packages", "dist-packages"} & set(path.parts))
