"""The settings that `tuned=true` picks: a file per model and data set, and one per method too."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from bench.core.errors import InputError
from bench.core.options import canonical

_parsed = cache(yaml.safe_load)


def preset_path(method: str | None, model: str, dataset: str) -> Path:
    """Where the current folder keeps this preset. The shipped ones lie alike under `conf/`."""
    data = canonical(dataset).replace("_", "-")
    if method is None:
        return Path("tuned", canonical(model), f"{data}.yaml")
    return Path("tuned", canonical(method), f"{canonical(model)}-{data}.yaml")


def tuned_options(
    method: str | None, model: str, dataset: str, model_options: Mapping[str, Any] | None = None
) -> dict[str, Any] | None:
    """The method's options, or without a method the model's own. None if there is no preset.

    The current folder's preset comes before the shipped one. Last comes a method's preset for any
    data, `tuned/METHOD/MODEL.yaml`. A method's preset that names options of the model is passed
    over unless `model_options` have the same values.
    """
    path, section = preset_path(method, model, dataset), method or model
    paths = [path, path.with_stem(canonical(model))] if method else [path]
    shipped = resources.files("bench.conf")
    for file in (file for one in paths for file in (one, shipped.joinpath(*one.parts))):
        if file.is_file():
            try:
                preset = _parsed(file.read_bytes())
                options, needed = dict(preset[section]), dict(preset.get(model, {}))
            except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
                raise InputError(f"{file} must give options under `{section}:`. {error}") from error
            if not method or needed.items() <= (model_options or {}).items():
                return options
    return None
