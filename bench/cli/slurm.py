"""Submits a sweep's jobs through Hydra's Slurm launcher, and follows them in Slurm's queue.

Left to itself, submitit waits for ever for a lost job on a cluster without accounting, and on one
with accounting it abandons the other jobs. So it only submits, and `squeue` says when all is over.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.cli import console
from bench.core.errors import InputError
from bench.core.hashing import digest

#: Slurm's default MaxArraySize is 1001.
LARGEST_ARRAY = 1000
#: Seconds for which the controller may be silent, as during a restart.
_PATIENCE = 600
_LONGEST_PAUSE = 30


def require_slurm() -> None:
    for command in ("sbatch", "squeue", "scancel"):
        if not shutil.which(command):
            raise InputError(
                f"The Slurm launcher needs {command}, which is not on the PATH. Run this on a "
                "cluster's login node, or use hydra/launcher=joblib on one machine."
            )


class Queue:
    """The jobs of one sweep's folder. They share a name, by which a later command finds them."""

    def __init__(self, prefix: str, out: Path) -> None:
        if set(str(out.absolute())) & set("%\\\n"):
            raise InputError(f"out={out}: Slurm cannot write logs under a path with % or \\ in it.")
        self.name = f"{prefix}-{digest(str(out.resolve()))[:10]}"
        #: Each submitted job's id and log, in order.
        self.submitted: list[tuple[str, Path]] = []

    def busy(self) -> bool:
        return bool(self._call("squeue", "--noheader", "--all", "--format=%i").strip())

    def wait(self) -> None:
        started = answered = time.monotonic()
        while True:
            try:
                if not self.busy():
                    return
                answered = time.monotonic()
            except OSError:
                if time.monotonic() - answered > _PATIENCE:
                    raise
            # The controller is shared, so it is asked less often as time goes by.
            time.sleep(min(1 + (time.monotonic() - started) / 50, _LONGEST_PAUSE))

    @contextmanager
    def cancelled_on_error(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, InputError):
            if self.busy():
                self._call("scancel")
                console.warn(f"Cancelled the Slurm jobs named {self.name}.")
            raise

    @contextmanager
    def submitting(self) -> Iterator[None]:
        """Within it, Hydra's launcher returns as soon as it has submitted."""
        from unittest.mock import patch

        from submitit import SlurmJob
        from submitit.core.utils import FailedJobError, FailedSubmissionError

        def note(job: SlurmJob[Any]) -> list[None]:
            self.submitted.append((job.job_id, job.paths.stdout))
            return [None]

        try:
            # Neither Hydra nor submitit has a hook between submitting and waiting.
            with patch.object(SlurmJob, "results", note):
                yield
        except (FailedJobError, FailedSubmissionError) as error:
            raise InputError(f"Slurm refused the jobs: {str(error).strip()}") from None

    def _call(self, *command: str) -> str:
        # Defaults such as SQUEUE_PARTITION would hide jobs, and SCANCEL_INTERACTIVE would ask.
        plain = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
        ours = [f"--user={os.getuid()}", f"--name={self.name}"]
        done = subprocess.run([*command, *ours], capture_output=True, text=True, env=plain)
        if done.returncode:
            raise OSError(f"{command[0]} failed: {done.stderr.strip()}")
        return done.stdout
