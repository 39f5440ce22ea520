"""Turns `hydra/launcher=...` and `hydra.launcher.*` into an executor."""

import os
import re
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf, read_write

from bench.cli import console
from bench.cli.composing import Sweep, hydra_errors
from bench.core.errors import InputError
from bench.runs.config import Settings
from bench.runs.executors.executor import Executor
from bench.runs.executors.one_worker import WorkerExecutor

#: joblib's arguments that Hydra holds as text: what each may be, as a pattern and in words.
_DISPATCH = {
    "batch_size": (r"auto|[1-9]\d*", "auto"),
    "pre_dispatch": (
        r"all|[1-9]\d*|([\d. ]+[*+] *)?n_jobs( *[-*+/]+[\d. ]+)?",
        "all, like 2*n_jobs",
    ),
}


def runs_here(sweep: Sweep) -> bool:
    return _launcher(sweep) != "SlurmLauncher"


def executor_for(sweep: Sweep, settings: Settings, out: Path, command: str) -> Executor:
    """Raises `InputError` for a launcher that cannot work. Nothing is written yet."""
    folder = out.absolute() / "hydra" / uuid.uuid4().hex[:8]
    match _launcher(sweep):
        case "BasicLauncher":
            return WorkerExecutor(settings, command)
        case "JoblibLauncher":
            return _joblib(settings, command, _parameters(sweep, folder))
        case "LocalLauncher":
            from bench.runs.executors.submitted import LocalSubmititExecutor

            return LocalSubmititExecutor(settings, command, folder, _parameters(sweep, folder))
        case "SlurmLauncher":
            from bench.runs.executors.slurm import SlurmExecutor

            parameters = _parameters(sweep, folder)
            return SlurmExecutor(settings, command, folder, parameters, out, console.warn)
    raise InputError(
        f"{_launcher(sweep)} is not supported. "
        "Set hydra/launcher to joblib, slurm, submitit_slurm or submitit_local."
    )


def _launcher(sweep: Sweep) -> str:
    return str(sweep.hydra.hydra.launcher._target_).rpartition(".")[2]


def _parameters(sweep: Sweep, folder: Path) -> dict[str, Any]:
    """The values under `hydra.launcher`, some of which refer to the job's name and folder.

    As under Hydra's own launchers, jobs get the variables of `hydra.job.env_set`.
    """
    hydra = sweep.hydra.hydra
    with hydra_errors(), read_write(hydra):
        hydra.sweep.dir = str(folder).replace("${", r"\${")
        hydra.job.name = "bench"
        values: Any = OmegaConf.to_container(hydra.launcher, resolve=True)
        os.environ.update(hydra.job.env_set.items())
    return {name: value for name, value in values.items() if name != "_target_"}


def _joblib(settings: Settings, command: str, parameters: dict[str, Any]) -> Executor:
    """The other parameters choose joblib's backend or share arrays, and jobs need neither."""
    from bench.runs.executors.parallel import JoblibExecutor

    if parameters["n_jobs"] == 0:
        raise InputError("hydra.launcher.n_jobs must be 1 or more, or -1 for every core.")
    limits = [limit for limit in (settings.timeout, parameters["timeout"]) if limit]
    dispatch = {name: parameters[name] for name in ("n_jobs", "verbose")}
    for name, (pattern, allowed) in _DISPATCH.items():
        if not re.fullmatch(pattern, value := str(parameters[name])):
            raise InputError(f"hydra.launcher.{name} must be {allowed}, or 1 or more.")
        dispatch[name] = int(value) if value.isdigit() else value
    return JoblibExecutor(replace(settings, timeout=min(limits, default=None)), command, **dispatch)
