"""Runs jobs through submitit, and learns their outcomes from files.

Left to itself, submitit waits for ever for a lost job on a cluster without accounting, and on one
with accounting it abandons the other jobs. So it only submits. Each job writes its outcome to a
file, and a job that has ended without one is lost.
"""

import json
import os
import threading
import time
import uuid
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

import psutil
import submitit

from bench.core.errors import InputError
from bench.core.options import build, values_of
from bench.core.storage import write_text
from bench.runs.config import Settings
from bench.runs.executors.executor import Began, Ended, Executor, JobT, threads_each
from bench.runs.job import Outcome, packed, unpacked
from bench.runs.worker import Worker

#: The parameters that submitit takes for every cluster. The others get the cluster's prefix.
_COMMON = {
    *("name", "timeout_min", "mem_gb", "nodes"),
    *("cpus_per_task", "gpus_per_node", "tasks_per_node", "stderr_to_stdout"),
}
#: Seconds for which NFS may go on denying that a file exists; its default is at most 60.
_FILE_LAG = 120


class SubmititExecutor(Executor):
    """What submitit's local jobs and its Slurm jobs have in common.

    Args:
        folder: Holds the jobs' outcomes and logs. Every job must see it under this path.
        parameters: Those of Hydra's submitit launchers, such as `timeout_min` and `partition`.
    """

    cluster: ClassVar[str]
    #: What may have happened to a job that left no outcome.
    losses: ClassVar[str]

    def __init__(
        self,
        settings: Settings,
        command: str,
        folder: Path,
        parameters: Mapping[str, Any],
        threads: int,
        shared_cores: bool,
    ) -> None:
        super().__init__(command, settings.threads or threads, shared_cores)
        if parameters.get("nodes", 1) != 1 or parameters.get("tasks_per_node", 1) != 1:
            raise InputError(
                "A run is one process: leave hydra.launcher.nodes and tasks_per_node at 1. "
                "The runs spread over the cluster regardless."
            )
        # A node may have another home folder, and so other defaults.
        folders = settings.folders
        self._settings = replace(settings, data_dir=str(folders.data), cache_dir=str(folders.cache))
        self._folder, self._parameters = folder.absolute(), dict(parameters)

    @abstractmethod
    def _submit(self, tasks: list["Submission"]) -> list[submitit.Job[None]]:
        """Start the tasks, and return without waiting for them."""

    @abstractmethod
    def _wait(self, submitted: list[submitit.Job[None]], look: Callable[[], None]) -> None:
        """Return once all have ended, and call `look` now and then until they have."""

    @abstractmethod
    def _cancel(self, submitted: list[submitit.Job[None]]) -> None:
        """Stop the jobs that have not ended."""

    def run(self, jobs: Sequence[JobT], ended: Ended[JobT], began: Began[JobT] = None) -> None:
        if not jobs:
            return
        folder = self._folder / f"outcomes-{uuid.uuid4().hex[:8]}"
        folder.mkdir(parents=True)
        waiting = {folder / f"{number}.json": job for number, job in enumerate(jobs)}
        setup = {
            "settings": values_of(self._settings),
            "environment": self.environment,
            "supervisor": os.getpid() if self.local else None,
        }
        tasks = [Submission(setup, packed(job), str(path)) for path, job in waiting.items()]

        def look() -> None:
            for path in sorted(waiting.keys() & set(folder.iterdir())):
                ended(waiting.pop(path), _read(path))

        submitted: list[submitit.Job[None]] = []
        try:
            submitted = self._submit(tasks)
            self._wait(submitted, look)
        except (KeyboardInterrupt, InputError):
            self._cancel(submitted)
            raise
        for task, handle in zip(tasks, submitted, strict=True):
            if (path := Path(task.outcome)) in waiting:
                why = f"job {handle.job_id} {self.losses}. Its log is {handle.paths.stdout}"
                ended(waiting[path], _settled(path, Outcome(problem=f"left no record: {why}")))

    def _submitit(self) -> submitit.AutoExecutor:
        given = dict(self._parameters)
        logs = given.pop("submitit_folder", self._folder / ".submitit" / "%j")
        requeues = {f"{self.cluster}_max_num_timeout": given.pop("max_num_timeout", 0)}
        executor = submitit.AutoExecutor(logs, self.cluster, **requeues)
        named = {k if k in _COMMON else f"{self.cluster}_{k}": value for k, value in given.items()}
        try:
            executor.update_parameters(**named)
        except (AssertionError, NameError, ValueError) as error:
            raise InputError(f"submitit refused hydra.launcher: {error}") from None
        return executor


class LocalSubmititExecutor(SubmititExecutor):
    """Starts every job at once on this machine, which is a way to try a Slurm set-up."""

    cluster = "local"
    losses = "was killed or ran out of time"

    def __init__(
        self, settings: Settings, command: str, folder: Path, parameters: Mapping[str, Any]
    ) -> None:
        super().__init__(settings, command, folder, parameters, 1, True)

    def run(self, jobs: Sequence[JobT], ended: Ended[JobT], began: Began[JobT] = None) -> None:
        self.environment["threads"] = self._settings.threads or threads_each(len(jobs) or 1)
        self.environment["shared_cores"] = len(jobs) > 1
        super().run(jobs, ended)

    def _submit(self, tasks: list["Submission"]) -> list[submitit.Job[None]]:
        return self._submitit().submit_array(tasks)

    def _wait(self, submitted: list[submitit.Job[None]], look: Callable[[], None]) -> None:
        while not all(job.done() for job in submitted):
            look()
            time.sleep(0.2)

    def _cancel(self, submitted: list[submitit.Job[None]]) -> None:
        for job in submitted:
            job.cancel()


class Submission(submitit.helpers.Checkpointable):
    """What submitit calls in each job. Being checkpointable, it is requeued at its time limit."""

    def __init__(self, setup: dict[str, Any], job: dict[str, Any], outcome: str) -> None:
        self.setup, self.job, self.outcome = setup, job, outcome

    def __call__(self) -> None:
        job, path, environment = unpacked(self.job), Path(self.outcome), self.setup["environment"]
        if supervisor := self.setup["supervisor"]:
            threading.Thread(target=_end_with, args=(supervisor,), daemon=True).start()
        # A requeued job may have finished just before it was pre-empted.
        if not path.exists():
            with Worker(build(Settings, self.setup["settings"]), environment) as worker:
                write_text(path, json.dumps(asdict(worker.run(job))))
        job.keep(_read(path), environment)


def _read(path: Path) -> Outcome:
    return Outcome(**json.loads(path.read_bytes()))


def _settled(path: Path, lost: Outcome) -> Outcome:
    """The outcome of a job that has ended, or `lost` if it left none.

    An NFS client may deny for a minute that a new file exists. Only the server can answer an
    exclusive creation, so that tells a lost job from a finished one.
    """
    with suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
        json.dump(asdict(lost), file)
    deadline = time.monotonic() + _FILE_LAG
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            return _read(path)
        time.sleep(0.5)
    return _read(path)


def _end_with(supervisor: int) -> None:
    """A local job would outlive a command that was killed."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(supervisor)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
