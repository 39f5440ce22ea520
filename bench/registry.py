"""Finds plugins by name, and imports each only when it is asked for.

Built-in plugins are the classes that set `name` in the places below, found by reading their
source. Others come from installed packages' entry points, or from the files in `plugins=[...]`.
"""

import ast
import importlib
import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import bench
from bench.errors import InputError, unknown
from bench.options import canonical
from bench.plugin import Plugin

Kind = Literal["method", "model", "dataset", "split", "forget"]

#: For each kind: its base class, and the package that holds the built-in ones.
_KINDS: dict[Kind, tuple[str, str]] = {
    "method": ("bench.method:Method", "methods/**/*.py"),
    "model": ("bench.models.model:Model", "models/**/*.py"),
    "dataset": ("bench.data.dataset:Dataset", "datasets/*.py"),
    "split": ("bench.data.splits:Splitter", "data/splits.py"),
    "forget": ("bench.data.request:RequestKind", "data/requests/*.py"),
}
KINDS = tuple(_KINDS)


class BrokenPlugin(InputError):
    """A plugin exists but cannot be loaded."""


@dataclass(frozen=True)
class Entry:
    kind: Kind
    name: str
    summary: str
    #: "built in", or the package or file that it comes from.
    origin: str
    loader: Callable[[], Any]

    def load(self) -> type[Any]:
        try:
            plugin = self.loader()
        except (Exception, SystemExit) as error:
            advice = ""
            if isinstance(error, ModuleNotFoundError) and error.name == "torch":
                advice = " Install PyTorch first: pip install torch"
            raise BrokenPlugin(
                f"The {self.kind} {self.name!r} ({self.origin}) cannot be loaded: "
                f"{type(error).__name__}: {error}.{advice}"
            ) from error
        base = _attribute(_KINDS[self.kind][0])
        if not (isinstance(plugin, type) and issubclass(plugin, base)):
            problem = f"is not a subclass of {base.__name__}"
        elif canonical(plugin.name) != canonical(self.name):
            problem = f"must set name = {self.name!r}, not {plugin.name!r}"
        elif inspect.isabstract(plugin):
            problem = f"lacks {', '.join(sorted(plugin.__abstractmethods__))}"
        else:
            return plugin
        raise BrokenPlugin(f"The {self.kind} {self.name!r} ({self.origin}) {problem}.")


class Registry:
    """The built-in and installed plugins, plus those in `files` and `classes`."""

    def __init__(
        self, files: Sequence[str | Path] = (), classes: Sequence[type[Plugin[Any]]] = ()
    ) -> None:
        self._entries: dict[str, Entry] = {}
        #: One message per plugin that was left out. The others work regardless.
        self.problems: list[str] = []
        given = [entry for file in files for entry in self._from_file(Path(file))]
        given += [_of_class(plugin, "passed from Python") for plugin in classes]
        for entry in (*_built_in(), *_installed(), *given):
            # Options live under a plugin's name, so kinds share one namespace.
            taken = self._entries.setdefault(canonical(entry.name), entry)
            if taken is not entry:
                self.problems.append(
                    f"The {entry.kind} {entry.name!r} ({entry.origin}) is left out: the "
                    f"{taken.kind} {taken.name!r} ({taken.origin}) already has that name."
                )

    def entries(self, kind: Kind | None = None) -> list[Entry]:
        return [e for _, e in sorted(self._entries.items()) if kind in (None, e.kind)]

    def find(self, name: str) -> Entry | None:
        return self._entries.get(canonical(name))

    def entry(self, kind: Kind, name: str) -> Entry:
        entry = self.find(name)
        if entry is None or entry.kind != kind:
            error = unknown(kind, name, (known.name for known in self.entries(kind)))
            raise InputError(" ".join([str(error), *self.problems]))
        return entry

    def load(self, kind: Kind, name: str) -> type[Any]:
        return self.entry(kind, name).load()

    def _from_file(self, path: Path) -> list[Entry]:
        if not path.is_file():
            raise InputError(f"The plugin file {path} does not exist.")
        try:
            module = _import_file(path.resolve(), path.read_bytes())
        except (Exception, SystemExit) as error:
            self.problems.append(
                f"The plugin file {path} cannot be loaded: {type(error).__name__}: {error}."
            )
            return _stand_ins(path, error)
        found = [
            _of_class(value, path.name)
            for value in dict.fromkeys(v for v in vars(module).values() if isinstance(v, type))
            if issubclass(value, Plugin)
            and value.__module__ == module.__name__
            and vars(value).get("name")
        ]
        if not found:
            self.problems.append(f"The plugin file {path} has no plugin class that sets `name`.")
        return found


def _attribute(target: str) -> Any:
    module, _, name = target.partition(":")
    return getattr(importlib.import_module(module), name)


def _first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0]


def _of_class(plugin: type[Plugin[Any]], origin: str) -> Entry:
    for kind, (base, _) in _KINDS.items():
        if issubclass(plugin, _attribute(base)) and plugin.name:
            return Entry(kind, plugin.name, _first_line(plugin.__doc__), origin, lambda: plugin)
    raise InputError(f"{plugin.__name__} must be a method, model or data set, and set `name`.")


def _stand_ins(path: Path, error: BaseException) -> list[Entry]:
    """Entries for what a broken file seems to define, so that only their own runs fail."""

    def fail() -> None:
        raise error

    try:
        classes = [(name, ast.unparse(node).split("\n")[0]) for node, name in _named_classes(path)]
    except (SyntaxError, ValueError):
        classes = []
    entries = []
    for name, header in classes or [(path.stem, "")]:
        bases = header.partition("(")[2]
        is_model = "Model" in bases or "Recommender" in bases
        kind: Kind = "dataset" if "Dataset" in bases else "model" if is_model else "method"
        entries.append(Entry(kind, name, "(broken)", path.name, fail))
    return entries


@cache
def _import_file(path: Path, source: bytes) -> Any:
    from bench.hashing import digest

    name = f"bench_plugin_{digest(str(path), source)}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise ImportError("it is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # A plugin may import the files beside it, which must not shadow installed packages.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # Compiled from source, since bytecode misses an edit made within the same second.
    exec(compile(source, path, "exec"), vars(module))
    return module


@cache
def _built_in() -> tuple[Entry, ...]:
    entries = []
    for kind, (_, pattern) in _KINDS.items():
        root = next(Path(p) for p in bench.__path__ if (Path(p) / pattern.split("/")[0]).is_dir())
        for path in sorted(root.glob(pattern)):
            parts = path.relative_to(root).with_suffix("").parts
            module = ".".join(("bench", *parts)).removesuffix(".__init__")
            for node, name in _named_classes(path):
                loader = partial(_attribute, f"{module}:{node.name}")
                summary = _first_line(ast.get_docstring(node))
                entries.append(Entry(kind, name, summary, "built in", loader))
    return tuple(entries)


def _named_classes(path: Path) -> Iterator[tuple[ast.ClassDef, str]]:
    source = path.read_text("utf-8")
    for node in ast.parse(source).body if "    name = " in source else ():
        if isinstance(node, ast.ClassDef):
            for line in node.body:
                match line:
                    case ast.Assign([ast.Name("name")], ast.Constant(str(name))):
                        yield node, name


def _installed() -> Iterator[Entry]:
    points = importlib.metadata.entry_points()
    for kind in ("method", "model", "dataset"):
        for point in points.select(group=f"bench.{kind}s"):
            origin = f"package {point.dist.name}" if point.dist else point.value
            yield Entry(kind, point.name, "", origin, point.load)
