"""From Hydra's overrides and config files to one flat config per run.

Hydra composes the files, config groups and its own settings. Plain `key=value` overrides are
applied here, in Hydra's grammar: plugins are then loaded only if they are named, a mistyped key
gets its nearest name, and a large sweep is not composed once per run.
"""

import itertools
import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from hydra import initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from bench.cli.overrides import QUOTING, parse, resolved, swept
from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.runs.config import DEFAULTS, flattened

_MOST_RUNS = 100_000
_LAUNCHER_PACKAGES = {"joblib": "hydra-joblib-launcher", "submitit": "hydra-submitit-launcher"}


@dataclass(frozen=True)
class Sweep:
    configs: list[dict[str, Any]]
    #: The composed config, whose `hydra` holds the launcher's settings.
    hydra: DictConfig


class _UsersFolder(SearchPathPlugin):
    """Hydra's public way to search a further folder for the primary config too."""

    paths: ClassVar[list[str]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for path in self.paths:
            search_path.append("command-line", path)


@contextmanager
def hydra_errors() -> Iterator[None]:
    """Hydra's complaints are about the user's input."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        text = str(error).partition("Config search path")[0].partition("See https")[0]
        for launcher, package in _LAUNCHER_PACKAGES.items():
            missing = re.search(rf"Could not (find|load) 'hydra/launcher/{launcher}", text)
            if missing and not find_spec(f"hydra_plugins.{package.replace('-', '_')}"):
                text = f"This launcher is not installed. Install it with: pip install {package}"
        raise InputError(text.strip()) from None


def compose_sweep(
    overrides: Sequence[str], multirun: bool, config_dir: str | None = None, name: str = "config"
) -> Sweep:
    with _config_loader(config_dir) as loader, hydra_errors():
        # `tuned` is a key, and its folder of presets is no group of Hydra's.
        groups = (set(loader.list_groups("")) - {"tuned"}) | {"hydra"}
        parsed = [parse(line) for line in overrides]
        composed = [o for o in parsed if o.key_or_group.replace("/", ".").split(".")[0] in groups]
        given = {_subject(o): o for o in parsed if o not in composed}
        sweeps: list[Sweep] = []
        for lines in itertools.product(*(_lines(override, loader) for override in composed)):
            config = loader.load_configuration(name, list(lines), RunMode.MULTIRUN)
            multirun |= config.hydra.mode == RunMode.MULTIRUN
            params = (config.hydra.sweeper.get("params") or {}).items()
            preset = {canonical(key): parse(f"{key}={value}") for key, value in params}
            # A preset's sweep is what the preset is for, so it needs no -m.
            multirun |= bool(preset)
            sweeps.append(Sweep(_expand(config, preset | given), config))
        configs = [config for sweep in sweeps for config in sweep.configs]
    if len(configs) > 1 and not multirun:
        raise InputError(f"Several values for one key make a sweep: add -m. {QUOTING}")
    if not configs:
        raise InputError("The sweep is empty: one of its ranges has no values.")
    return Sweep(configs, sweeps[0].hydra)


@contextmanager
def _config_loader(config_dir: str | None) -> Iterator[ConfigLoader]:
    if config_dir and not Path(config_dir).is_dir():
        raise InputError(f"The config folder {config_dir} does not exist.")
    Plugins.instance().register(_UsersFolder)
    _UsersFolder.paths = [f"file://{Path(config_dir).resolve()}"] if config_dir else []
    try:
        with initialize_config_dir(str(files("bench.conf")), version_base="1.3"):
            yield GlobalHydra.instance().config_loader()
    finally:
        _UsersFolder.paths = []


def _lines(override: Override, loader: ConfigLoader) -> list[str]:
    """The override once per value, for Hydra to compose."""
    key = override.key_or_group
    if override.is_sweep_override():
        values = list(override.sweep_string_iterator())
    else:
        values = [override.get_value_element_as_str()]
    if key in ("hydra.run.dir", "hydra.sweep.dir"):
        raise InputError(f"{key} is not used: name the sweep's folder with out=.")
    if key.startswith("hydra"):
        if len(values) > 1:
            raise InputError(f"{key} cannot be swept: it is one value for the whole sweep.")
        return [override.input_line or ""]
    known = {canonical(option): option for option in loader.get_group_options(key)}
    for value in values:
        if canonical(value) not in known:
            raise unknown(key, value, known.values())
    # `experiment` is in the defaults already, whether or not the user writes +experiment.
    prefix = "+" if override.is_add() and key != "experiment" else ""
    return [f"{prefix}{key}={known[canonical(value)]}" for value in values]


def _expand(config: DictConfig, overrides: dict[str, Override]) -> list[dict[str, Any]]:
    whole: Any = OmegaConf.to_container(config)
    base = DEFAULTS | flattened({key: value for key, value in whole.items() if key != "hydra"})
    choices = []
    for override in overrides.values():
        if override.is_delete():
            base.pop(canonical(override.key_or_group), None)
        else:
            key = override.key_or_group
            choices.append([flattened({key: value}) for value in swept(override, _MOST_RUNS)])
    combinations = list(itertools.islice(itertools.product(*choices), _MOST_RUNS + 1))
    if len(combinations) > _MOST_RUNS:
        raise InputError(f"The sweep has more than {_MOST_RUNS} runs. Split it up.")
    return [resolved(reduce(operator.or_, values, base)) for values in combinations]


def _subject(override: Override) -> str:
    """What an override sets. A later one replaces it only if it sets the same."""
    key, first = canonical(override.key_or_group), swept(override, 1)[:1]
    return f"{key}{sorted(first[0])}" if first and isinstance(first[0], dict) else key
