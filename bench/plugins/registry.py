"""Finds plugins by name, and imports each only when it is asked for.

Built-in plugins are the classes that set `name` in the places below, found by reading their
source. Others come from installed packages' entry points, or from the files in `plugins=[...]`.
"""

import ast
import importlib
import importlib.metadata
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import bench
from bench.core.errors import InputError, unknown
from bench.core.options import canonical, declaration_problem
from bench.core.plugin import Plugin
from bench.plugins.files import import_file
from bench.plugins.source import disable_cache

Kind = Literal["method", "model", "dataset", "split", "forget", "attack", "measure"]

#: For each kind: its base class, and the package that holds the built-in ones.
_KINDS: dict[Kind, tuple[str, str]] = {
    "method": ("bench.unlearning.method:Method", "methods/**/*.py"),
    "model": ("bench.models.model:Model", "models/**/*.py"),
    "dataset": ("bench.data.dataset:Dataset", "datasets/*.py"),
    "split": ("bench.data.splits:Splitter", "data/splits.py"),
    "forget": ("bench.data.request:RequestKind", "data/requests/*.py"),
    "attack": ("bench.auditing.attack:Attack", "auditing/attacks/*.py"),
    # The built-in families have no options of their own, so they take no name from other plugins.
    "measure": ("bench.measures.family:MeasureFamily", ""),
}
KINDS = tuple(_KINDS)
BUILT_IN = "built in"
#: What Hydra and the measures take as the first part of a key.
RESERVED = ("experiment", "hydra", "measures", "study", *KINDS[:-1])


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
            raise BrokenPlugin(f"{self} cannot be loaded: {_told(error)}.{advice}") from error
        if problem := self._problem(plugin):
            raise BrokenPlugin(f"{self} {problem}.")
        loaded: type[Any] = plugin
        return loaded

    def __str__(self) -> str:
        return f"The {self.kind} {self.name!r} ({self.origin})"

    def _problem(self, plugin: Any) -> str | None:
        base = _attribute(_KINDS[self.kind][0])
        if base not in getattr(plugin, "__mro__", ()):
            return f"is not a subclass of {base.__name__}"
        if canonical(str(plugin.name)) != canonical(self.name):
            return f"must set name = {self.name!r}, not {plugin.name!r}"
        if inspect.isabstract(plugin):
            return f"lacks {', '.join(sorted(plugin.__abstractmethods__))}"
        if self.origin == BUILT_IN:
            return None
        if problem := declaration_problem(plugin.Options):
            return f"has an Options that {problem}"
        if self.kind == "measure":
            return _measures_problem(plugin.measures)
        if self.kind == "method":
            from bench.unlearning.look import Look
            from bench.unlearning.method import EditingMethod, EditOptions

            if issubclass(plugin, EditingMethod) and not issubclass(plugin.Options, EditOptions):
                return "edits a model, so its Options must subclass EditOptions"
            if isinstance(plugin.look, Look):
                try:
                    plugin.look.check()
                except ValueError as error:
                    return f"has a look that cannot be drawn: {error}"
        return None


class Registry:
    """The built-in and installed plugins, plus those in `files` and `classes`."""

    def __init__(
        self, files: Sequence[str | Path] = (), classes: Sequence[type[Plugin[Any]]] = ()
    ) -> None:
        self._entries: dict[str, Entry] = {}
        #: One message per plugin that was left out or replaced. The others work regardless.
        self.problems: list[str] = []
        distinct = {Path(file).expanduser().resolve(): Path(file).expanduser() for file in files}
        given = [entry for file in distinct.values() for entry in self._from_file(file)]
        for entry in (*_built_in(), *_installed(), *given):
            if problem := self._add(entry):
                self.problems.append(problem)
        for plugin in classes:
            self._add_class(plugin)

    def entries(self, kind: Kind | None = None) -> list[Entry]:
        return [e for _, e in sorted(self._entries.items()) if kind in (None, e.kind)]

    def added(self) -> list[Entry]:
        """The attacks and the families of measures, whose options concern every run."""
        return [*self.entries("attack"), *self.entries("measure")]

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

    def families(self) -> list[type[Any]]:
        """The built-in families of measures, then the others. A broken package's is left out."""
        from bench.measures.audit import family_of
        from bench.measures.catalogue import FAMILIES

        attacks = [entry for entry in self.entries("attack") if entry.origin != BUILT_IN]
        # A user's plugin of any kind may have taken the name of a built-in attack.
        kept = {entry.name for entry in self.entries("attack") if entry.origin == BUILT_IN}
        found = [one for one in FAMILIES if not one.attack or one.name in kept]
        for entry in (*attacks, *self.entries("measure")):
            try:
                family = family_of(entry.load()) if entry in attacks else entry.load()
                taken = {one.name for earlier in found for one in earlier.measures}
                if twice := [one.name for one in family.measures if one.name in taken]:
                    raise BrokenPlugin(f"{entry} declares {twice[0]!r}, which exists already.")
                found.append(family)
            except BrokenPlugin as error:
                if not entry.origin.startswith("package "):
                    raise
                self.problems += [str(error)] * (str(error) not in self.problems)
        return found

    def name_problem(self, name: Any) -> str | None:
        """Why a new plugin cannot have this name."""
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
            return "a name is letters, digits, _ and -, and starts with a letter"
        # Options live under a plugin's name, so kinds and keys share one namespace.
        if taken := self.find(name):
            return f"the {taken.kind} {taken.name!r} ({taken.origin}) already has that name"
        if canonical(name) in RESERVED:
            return "that name is a key of the command line"
        return None

    def _add(self, entry: Entry) -> str | None:
        # A user's plugin keeps its name, even if a later release builds one in under it.
        if (taken := self.find(str(entry.name))) and taken.origin == BUILT_IN != entry.origin:
            del self._entries[canonical(entry.name)]
            self.problems.append(f"{entry} replaces the built-in {taken.kind} of that name.")
        if problem := self.name_problem(entry.name):
            return f"{entry} is left out: {problem}."
        self._entries[canonical(entry.name)] = entry
        return None

    def _add_class(self, plugin: type[Plugin[Any]]) -> None:
        """Unlike a file, a class that is left out is an error: its namesake would run instead."""
        entry = _of_class(plugin, "passed from Python")
        if entry is None or not entry.name:
            raise InputError(
                f"{plugin.__name__} must be a method, model, measure, attack or data set, "
                "and set `name`."
            )
        taken = self.find(str(entry.name))
        with suppress(BrokenPlugin):
            if taken and taken.load() is plugin:
                return
        if problem := self._add(entry):
            raise InputError(f"{problem} Give {plugin.__name__} another `name`.")
        disable_cache(plugin)

    def _from_file(self, path: Path) -> list[Entry]:
        if not path.is_file():
            raise InputError(f"The plugin file {path} does not exist.")
        try:
            module = import_file(path)
        except (Exception, SystemExit) as error:
            self.problems.append(f"The plugin file {path} cannot be loaded: {_told(error)}.")
            return _stand_ins(path, error)
        found = [
            entry
            for value in dict.fromkeys(v for v in vars(module).values() if isinstance(v, type))
            if value.__module__ == module.__name__
            and vars(value).get("name")
            and (entry := _of_class(value, path.name))
        ]
        if not found:
            self.problems.append(f"The plugin file {path} has no plugin class that sets `name`.")
        return found


def _measures_problem(measures: Any) -> str | None:
    from bench.measures.family import Measure

    if not isinstance(measures, tuple | list) or not measures:
        return "must set `measures` to a tuple of Measure"
    problems = (m.problem() if isinstance(m, Measure) else f"{m!r} is no Measure" for m in measures)
    return next((f"has a bad measure: {problem}" for problem in problems if problem), None)


def _told(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".rstrip(".")


def _attribute(target: str) -> Any:
    module, _, name = target.partition(":")
    return getattr(importlib.import_module(module), name)


def _first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0]


def _of_class(plugin: type[Any], origin: str) -> Entry | None:
    for kind, (base, _) in _KINDS.items():
        if issubclass(plugin, _attribute(base)):
            return Entry(kind, plugin.name, _first_line(plugin.__doc__), origin, lambda: plugin)
    return None


def _stand_ins(path: Path, error: BaseException) -> list[Entry]:
    """Entries for what a broken file seems to define, so that only their own runs fail."""

    def fail() -> None:
        raise error

    entries = []
    # Not parsed, since the fault may be in the syntax.
    for block in re.split(r"(?m)^class ", path.read_text("utf-8", "replace"))[1:]:
        if named := re.search(r"""(?m)^\s+name\b[^=\n]*=\s*["']([\w-]+)["']""", block):
            bases = block.partition("\n")[0].partition("(")[2].partition("[")[0]
            likely: tuple[Kind, ...] = ("dataset", "model", "measure", "attack")
            kind: Kind = next((one for one in likely if one.title() in bases), "method")
            entries.append(Entry(kind, named[1], "(broken)", path.name, fail))
    return entries or [Entry("method", path.stem, "(broken)", path.name, fail)]


@cache
def _built_in() -> tuple[Entry, ...]:
    entries = []
    for kind, (_, pattern) in _KINDS.items():
        if not pattern:
            continue
        root = next(Path(p) for p in bench.__path__ if (Path(p) / pattern.split("/")[0]).is_dir())
        for path in sorted(root.glob(pattern)):
            parts = path.relative_to(root).with_suffix("").parts
            module = ".".join(("bench", *parts)).removesuffix(".__init__")
            for node, name in _named_classes(path):
                loader = partial(_attribute, f"{module}:{node.name}")
                summary = _first_line(ast.get_docstring(node))
                entries.append(Entry(kind, name, summary, BUILT_IN, loader))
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
    for kind in ("method", "model", "dataset", "attack", "measure"):
        for point in points.select(group=f"bench.{kind}s"):
            origin = f"package {point.dist.name}" if point.dist else point.value
            yield Entry(kind, point.name, "", origin, point.load)
