"""Runs jobs on a Slurm cluster: submitit submits them, and `squeue` says when all have ended."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import submitit

from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.runs.config import Settings
from bench.runs.executors.submitted import Submission, SubmititExecutor

#: Slurm's default MaxArraySize is 1001.
_LARGEST_ARRAY = 1000
#: Seconds for which the controller may be silent, as during a restart.
_PATIENCE = 600
_LONGEST_PAUSE = 30
#: From Slurm 22.05 to 23.02, srun does not inherit the job's --cpus-per-task.
_PASS_ON_CPUS = '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK'
#: Variables that say how to reach the cluster, or hold the user's defaults for sbatch.
_USERS_VARIABLES = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SBATCH_")


class SlurmExecutor(SubmititExecutor):
    """The jobs of one sweep's folder `out` share a name, by which a later command finds them.

    `say` is given a line for the user whenever jobs are submitted, waited for or cancelled.
    """

    local = False
    cluster = "slurm"
    losses = "was cancelled, ran out of time or memory, or lost its node"

    def __init__(
        self,
        settings: Settings,
        command: str,
        folder: Path,
        parameters: Mapping[str, Any],
        out: Path,
        say: Callable[[str], None],
    ) -> None:
        for program in ("sbatch", "srun", "squeue", "scancel"):
            if not shutil.which(program):
                raise InputError(
                    f"The Slurm launcher needs {program}, which is not on the PATH. Run this on a "
                    "cluster's login node, or use hydra/launcher=joblib on one machine."
                )
        if set(str(out.absolute())) & set("%\\\n"):
            raise InputError(f"out={out}: Slurm cannot write logs under a path with % or \\ in it.")
        self._name = f"{parameters.get('name', 'bench')}-{digest(str(out.resolve()))[:10]}"
        self._say = say
        setup = [_PASS_ON_CPUS, *(parameters.get("setup") or ())]
        ours: dict[str, Any] = {"name": self._name, "setup": setup}
        if parameters.get("mem_gb") and (other := _other_memory(parameters)):
            say(f"Slurm takes one request for memory, so {other} replaces mem_gb.")
            ours["mem_gb"] = None
        threads = parameters.get("cpus_per_task") or 1
        super().__init__(settings, command, folder, {**parameters, **ours}, threads, False)

    def wait_for_earlier_jobs(self) -> None:
        if self._busy():
            try:
                self._say(f"Waiting for this folder's earlier Slurm jobs, named {self._name}.")
                self._wait([], lambda: None)
            except KeyboardInterrupt:
                self._cancel([])
                raise

    def _submit(self, tasks: list[Submission]) -> list[submitit.Job[None]]:
        submitted = []
        with _outside_any_job():
            executor = self._submitit()
            try:
                for first in range(0, len(tasks), _LARGEST_ARRAY):
                    submitted += executor.submit_array(tasks[first : first + _LARGEST_ARRAY])
            except RuntimeError as error:  # The base class of all of submitit's errors.
                raise InputError(f"Slurm refused the jobs: {str(error).strip()}") from None
        self._say(f"Submitted {len(tasks)} Slurm jobs, named {self._name}.")
        return submitted

    def _wait(self, submitted: list[submitit.Job[None]], look: Callable[[], None]) -> None:
        started = answered = time.monotonic()
        while True:
            try:
                if not self._busy():
                    return
                answered = time.monotonic()
            except OSError:
                if time.monotonic() - answered > _PATIENCE:
                    raise
            look()
            # The controller is shared, so it is asked less often as time goes by.
            time.sleep(min(1 + (time.monotonic() - started) / 50, _LONGEST_PAUSE))

    def _cancel(self, submitted: list[submitit.Job[None]]) -> None:
        if self._busy():
            self._call("scancel")
            self._say(f"Cancelled the Slurm jobs named {self._name}.")

    def _busy(self) -> bool:
        return bool(self._call("squeue", "--noheader", "--all", "--format=%i").strip())

    def _call(self, *command: str) -> str:
        # Defaults such as SQUEUE_PARTITION would hide jobs, and SCANCEL_INTERACTIVE would ask.
        plain = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
        ours = [f"--user={os.getuid()}", f"--name={self._name}"]
        done = subprocess.run([*command, *ours], capture_output=True, text=True, env=plain)
        if done.returncode:
            raise OSError(f"{command[0]} failed: {done.stderr.strip()}")
        return done.stdout


def _other_memory(parameters: Mapping[str, Any]) -> str | None:
    """The parameter that asks for memory per CPU or per GPU, if one does."""
    given = [*parameters.items(), *(parameters.get("additional_parameters") or {}).items()]
    return next((k for k, v in given if v and k.replace("-", "_").startswith("mem_per_")), None)


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """Hide the variables of the job that this command runs in, which new jobs would inherit."""
    if "SLURM_JOB_ID" not in os.environ:
        yield
        return
    kept = {k: v for k, v in os.environ.items() if k.startswith(_USERS_VARIABLES)}
    with submitit.helpers.clean_env():
        os.environ.update(kept)
        yield
