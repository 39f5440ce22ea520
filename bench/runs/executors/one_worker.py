"""Runs jobs one after another in a worker process."""

from collections.abc import Sequence

from bench.runs.config import Settings
from bench.runs.executors.executor import Began, Ended, Executor, JobT
from bench.runs.worker import Worker


class WorkerExecutor(Executor):
    """The command line's default. Each job has the cores to itself."""

    def __init__(self, settings: Settings, command: str = "") -> None:
        super().__init__(command, settings.threads)
        self._settings = settings

    def run(self, jobs: Sequence[JobT], ended: Ended[JobT], began: Began[JobT] = None) -> None:
        with Worker(self._settings, self.environment) as worker:
            for job in jobs:
                if began:
                    began(job)
                ended(job, worker.run(job))
