"""Hands a sweep's jobs to one of Hydra's launchers, such as joblib or Slurm."""

import json
import logging
import os
import signal
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from bench.cli import console, slurm
from bench.cli.composing import Sweep, hydra_errors
from bench.core.errors import InputError
from bench.core.options import build, values_of
from bench.core.storage import write_text
from bench.runs import clock
from bench.runs.config import Settings
from bench.runs.plan import Plan, unfinished
from bench.runs.record import Environment, Record
from bench.runs.store import Store
from bench.runs.worker import Worker

#: Seconds for a record to show up on a network file system after its job has ended.
_FILE_LAG = 5
#: This process's worker for each launch that it has served.
_workers: dict[str, Worker] = {}


def launcher_name(sweep: Sweep) -> str:
    """Such as BasicLauncher, JoblibLauncher or SlurmLauncher."""
    return str(sweep.hydra.hydra.launcher._target_).rpartition(".")[2]


def check_launcher(sweep: Sweep) -> None:
    """Refuse a launcher that cannot work, before anything is read or written."""
    options = sweep.hydra.hydra.launcher
    if launcher_name(sweep) == "SlurmLauncher":
        slurm.require_slurm()
    with hydra_errors():
        if options.get("n_jobs") == 0:
            raise InputError("hydra.launcher.n_jobs must be 1 or more, or -1 for every core.")
        if options.get("nodes", 1) != 1 or options.get("tasks_per_node", 1) != 1:
            raise InputError(
                "A run is one process: leave hydra.launcher.nodes and tasks_per_node at 1. "
                "The runs spread over the cluster regardless."
            )


def launch(
    sweep: Sweep, runs: list[Record], settings: Settings, store: Store, environment: Environment
) -> None:
    """Each job stores its own record, since a launcher may lose what a job returns or raises.

    A run whose job leaves none gets a failed one.
    """
    if "${" in str(store.out.absolute()):
        raise InputError(f"out={store.out}: Hydra's launchers cannot use a path with ${{ in it.")
    environment = _divide_cores(sweep, settings, len(runs), environment)
    folders = settings.folders
    settings = replace(
        settings,
        out=str(store.out.absolute()),
        data_dir=str(folders.data),
        cache_dir=str(folders.cache),
    )
    launching = _Launch(sweep, runs, settings, store, environment)
    if launcher_name(sweep) == "SlurmLauncher":
        launching.on_slurm()
    else:
        launching.elsewhere()


class _Launch:
    def __init__(
        self,
        sweep: Sweep,
        runs: list[Record],
        settings: Settings,
        store: Store,
        environment: Environment,
    ) -> None:
        self._sweep, self._runs, self._store, self._environment = sweep, runs, store, environment
        self._stamps = [store.stamp(run.spec) for run in runs]
        self._folder = store.out.absolute() / "hydra" / uuid.uuid4().hex[:8]
        setup = {"settings": values_of(settings), "environment": environment}
        local = launcher_name(sweep) in ("JoblibLauncher", "LocalLauncher")
        self._setup = json.dumps(setup | {"supervisor": os.getpid() if local else None})
        for number, run in enumerate(runs):
            write_text(self._folder / "jobs" / f"{number}.json", json.dumps(run.to_json()))
        config, folder = sweep.hydra, str(self._folder)
        quoted = folder.replace("'", r"\'")
        ours = [f"hydra.sweep.dir='{quoted}'", "hydra.job.name=bench", "hydra.job.chdir=false"]
        OmegaConf.set_readonly(config, False)
        with open_dict(config):
            config.hydra.sweep.dir = folder
            config.hydra.job.name = "bench"
            config.hydra.overrides.hydra = [*config.hydra.overrides.hydra, *ours]

    def on_slurm(self) -> None:
        options = self._sweep.hydra.hydra.launcher
        queue = slurm.Queue(options.name, self._store.out)
        options.name = queue.name
        with queue.cancelled_on_error():
            if queue.busy():
                console.warn(f"Waiting for this folder's earlier Slurm jobs, named {queue.name}.")
                queue.wait()
            numbers = self._unrecorded()
            with queue.submitting():
                for first in range(0, len(numbers), slurm.LARGEST_ARRAY):
                    self._start(numbers[first : first + slurm.LARGEST_ARRAY], first)
            console.warn(f"Submitted {len(numbers)} Slurm jobs, named {queue.name}.")
            queue.wait()
        deadline = time.monotonic() + _FILE_LAG
        while self._unrecorded() and time.monotonic() < deadline:
            time.sleep(0.5)
        jobs = dict(zip(numbers, queue.submitted, strict=True))
        for number in self._unrecorded():
            job, log = jobs[number]
            why = "was cancelled, ran out of time or memory, or lost its node"
            self._fail(number, f"Slurm job {job} left no record: it {why}. Its log is {log}")

    def elsewhere(self) -> None:
        """joblib drops every job when one of its processes is killed, so the rest start again."""
        while numbers := self._unrecorded():
            problem = self._attempt(numbers)
            if len(numbers) > 1 and self._unrecorded() == numbers:
                numbers = numbers[:1]  # Only a job that is lost on its own is to blame.
                problem = self._attempt(numbers)
            if len(numbers) == 1 and numbers[0] in self._unrecorded():
                self._fail(numbers[0], f"The launcher lost the job. {problem}".strip())

    def _attempt(self, numbers: list[int]) -> str:
        """What went wrong with the launcher, if anything."""
        try:
            for returned in self._start(numbers):
                _ = returned.return_value  # Raises what the job raised.
        except (InputError, OSError):
            raise
        except Exception as error:
            return f"{type(error).__name__}: {error}".partition("\n")[0]
        finally:
            self._stop_workers()
        return ""

    def _start(self, numbers: list[int], first: int = 0) -> Sequence[JobReturn]:
        config = self._sweep.hydra
        context = HydraContext(self._sweep.loader, Callbacks(config))
        with hydra_errors():
            task = partial(_job, str(self._folder), self._setup)
            launcher = Plugins.instance().instantiate_launcher(context, task, config)
        overrides = [[*config.hydra.overrides.task, f"+job={number}"] for number in numbers]
        # The launchers list every job on standard output, where the results belong.
        root = logging.getLogger()
        handlers, level = root.handlers[:], root.level
        logging.disable(logging.INFO)
        try:
            return launcher.launch(overrides, first)
        finally:
            logging.disable(logging.NOTSET)
            root.handlers[:] = handlers
            root.setLevel(level)

    def _stop_workers(self) -> None:
        """joblib keeps its processes for minutes, and each of them holds a worker's memory."""
        while _workers:
            _workers.popitem()[1].stop()
        if launcher_name(self._sweep) == "JoblibLauncher":
            from joblib.externals.loky import reusable_executor  # type: ignore[import-untyped]

            if executor := reusable_executor._executor:
                executor.shutdown(kill_workers=True)

    def _unrecorded(self) -> list[int]:
        stamps = (self._store.stamp(run.spec) for run in self._runs)
        return [number for number, stamp in enumerate(stamps) if stamp == self._stamps[number]]

    def _fail(self, number: int, reason: str) -> None:
        self._store.put(replace(self._runs[number], reason=reason, environment=self._environment))


def _divide_cores(sweep: Sweep, settings: Settings, jobs: int, base: Environment) -> Environment:
    options, cores = sweep.hydra.hydra.launcher, clock.cores()
    environment = Environment(**base)
    if launcher_name(sweep) == "SlurmLauncher":
        environment["threads"] = settings.threads or options.cpus_per_task or 1
        return environment
    # joblib counts back from the number of cores; submitit's local launcher starts every job.
    asked = options.get("n_jobs", jobs) or 1
    workers = asked if asked > 0 else max(1, cores + 1 + asked)
    # Not by the jobs that are left: a resumed sweep must time its runs as the first part did.
    environment["threads"] = settings.threads or max(1, cores // workers)
    environment["shared_cores"] = workers > 1
    return environment


def _job(folder: str, setup: str, config: DictConfig) -> None:
    start = Record.from_json(
        json.loads((Path(folder) / "jobs" / f"{config.job}.json").read_bytes())
    )
    if setup not in _workers:
        given = json.loads(setup)
        _workers[setup] = Worker(build(Settings, given["settings"]), given["environment"])
        if given["supervisor"] not in (None, os.getpid()):
            # Ctrl-C is the supervisor's to act on: a process that it cut short while it sends a
            # result would leave joblib waiting for the rest.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            threading.Thread(target=_end_with, args=(given["supervisor"],), daemon=True).start()
    worker = _workers[setup]
    store = Store(Path(worker.settings.out or ""))
    # A requeued job may have finished just before it was pre-empted.
    if unfinished(Plan([start]), store)[0]:
        store.put(worker.run(start))


def _end_with(supervisor: int) -> None:
    """A local launcher's processes would outlive a supervisor that was killed."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(supervisor)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
