"""The settings that `tuned=true` picks: one file per method, model and data set."""

from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from bench.core.errors import InputError
from bench.core.options import canonical

_parsed = cache(yaml.safe_load)


def preset_path(method: str, model: str, dataset: str) -> Path:
    """Where the current folder keeps this preset. The shipped ones lie alike under `conf/`."""
    data = canonical(dataset).replace("_", "-")
    return Path("tuned", canonical(method), f"{canonical(model)}-{data}.yaml")


def tuned_options(method: str, model: str, dataset: str) -> dict[str, Any] | None:
    """The method's options from the current folder's preset, else the shipped one, else None."""
    path = preset_path(method, model, dataset)
    for file in (path, resources.files("bench.conf").joinpath(*path.parts)):
        if file.is_file():
            try:
                return dict(_parsed(file.read_bytes())[method])
            except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
                raise InputError(f"{file} must give options under `{method}:`. {error}") from error
    return None
