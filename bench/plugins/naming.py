"""Turns the classes and data of a call into the names and options that the runner takes."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from bench.core.errors import InputError
from bench.core.plugin import Plugin
from bench.plugins.registry import Registry

#: Plugin files and plugin classes.
Plugins: TypeAlias = Iterable[str | os.PathLike[str] | type[Plugin[Any]]]


def registry_of(plugins: Plugins, chosen: Iterable[Any] = ()) -> Registry:
    """With these plugins, and with the classes among `chosen`."""
    given = [plugins] if isinstance(plugins, str | os.PathLike | type) else list(plugins)
    files = [Path(each) for each in given if not isinstance(each, type)]
    return Registry(files, [each for each in (*given, *chosen) if isinstance(each, type)])


def warn_of_problems(registry: Registry) -> None:
    for problem in registry.problems:
        warnings.warn(problem, stacklevel=3)


def name_of(choice: Any, key: str) -> str:
    if isinstance(choice, type) and issubclass(choice, Plugin):
        return choice.name
    if not isinstance(choice, str):
        raise InputError(f"{key} must be a name or a class; got a {type(choice).__name__} object.")
    return choice


def take_section(flat: dict[str, Any], section: str) -> dict[str, Any]:
    """Remove one plugin's options from a flat config, and return them."""
    keys = [key for key in flat if key.startswith(f"{section}.")]
    return {key.partition(".")[2]: flat.pop(key) for key in keys}
