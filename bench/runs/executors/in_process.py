"""Runs jobs in the caller's process."""

from collections.abc import Sequence

from bench.runs.executors.executor import Began, Ended, Executor, JobT
from bench.runs.job import attempt
from bench.runs.scenario import Workbench


class InProcessExecutor(Executor):
    """It starts nothing and can use plugins that exist only in memory, but has no timeout."""

    def __init__(self, workbench: Workbench, command: str = "", threads: int | None = None) -> None:
        super().__init__(command, threads)
        self._workbench = workbench

    def run(self, jobs: Sequence[JobT], ended: Ended[JobT], began: Began[JobT] = None) -> None:
        for job in jobs:
            if began:
                began(job)
            ended(job, attempt(job, self._workbench, self.environment))
