"""Hands a sweep's jobs to one of Hydra's launchers, such as joblib or Slurm."""

import json
import logging
import uuid
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from bench.cli.composing import Sweep, hydra_errors
from bench.options import build, values_of
from bench.runs import clock
from bench.runs.config import Settings
from bench.runs.plan import Plan, unfinished
from bench.runs.record import Environment, Record
from bench.runs.store import Store
from bench.runs.worker import Worker
from bench.storage import write_text


def launcher_name(sweep: Sweep) -> str:
    """Such as BasicLauncher, JoblibLauncher or SlurmLauncher."""
    return str(sweep.hydra.hydra.launcher._target_).rpartition(".")[2]


def launch(
    sweep: Sweep, runs: list[Record], settings: Settings, store: Store, environment: Environment
) -> None:
    """Each job stores its own record, since a launcher may lose what a job returns or raises."""
    folder = store.out.absolute() / "hydra" / uuid.uuid4().hex[:8]
    config = sweep.hydra
    environment = _divide_cores(sweep, settings, len(runs), environment)
    folders = settings.folders
    settings = replace(
        settings,
        out=str(store.out.absolute()),
        data_dir=str(folders.data),
        cache_dir=str(folders.cache),
    )
    setup = json.dumps({"settings": values_of(settings), "environment": environment})
    for number, run in enumerate(runs):
        write_text(folder / "jobs" / f"{number}.json", json.dumps(run.to_json()))
    quiet = [f"hydra.sweep.dir={_quoted(folder)}", "hydra.job.name=bench", "hydra.job.chdir=false"]
    OmegaConf.set_readonly(config, False)
    with open_dict(config):
        config.hydra.sweep.dir = str(folder).replace("${", r"\${")
        config.hydra.job.name = "bench"
        config.hydra.overrides.hydra = [*config.hydra.overrides.hydra, *quiet]
    context = HydraContext(sweep.loader, Callbacks(config))
    with hydra_errors():
        task = partial(_job, str(folder), setup)
        launcher = Plugins.instance().instantiate_launcher(context, task, config)
    # The launchers list every job on standard output, where the results belong.
    logging.disable(logging.INFO)
    try:
        launcher.launch([[*config.hydra.overrides.task, f"+job={n}"] for n in range(len(runs))], 0)
    finally:
        logging.disable(logging.NOTSET)


def _divide_cores(sweep: Sweep, settings: Settings, jobs: int, base: Environment) -> Environment:
    options, cores = sweep.hydra.hydra.launcher, clock.cores()
    environment = Environment(**base)
    if launcher_name(sweep) == "SlurmLauncher":
        environment["threads"] = settings.threads or options.cpus_per_task or 1
        return environment
    # joblib counts back from the number of cores; submitit's local launcher starts every job.
    asked = options.get("n_jobs", jobs) or 1
    workers = min(jobs, asked if asked > 0 else max(1, cores + 1 + asked))
    environment["threads"] = settings.threads or max(1, cores // workers)
    environment["shared_cores"] = workers > 1
    return environment


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", r"\'").replace("${", r"\${") + "'"


def _job(folder: str, setup: str, config: DictConfig) -> None:
    start = Record.from_json(
        json.loads((Path(folder) / "jobs" / f"{config.job}.json").read_bytes())
    )
    worker = _worker(setup)
    store = Store(Path(worker.settings.out or ""))
    # A requeued job may have finished just before it was pre-empted.
    if unfinished(Plan([start]), store)[0]:
        store.put(worker.run(start))


@cache
def _worker(setup: str) -> Worker:
    """One per process of the launcher. It ends with that process."""
    given = json.loads(setup)
    return Worker(build(Settings, given["settings"]), given["environment"])
