"""Runs jobs one after another in a worker process."""

from collections.abc import Callable, Sequence

from bench.runs.config import Settings
from bench.runs.executors.executor import Executor, JobT
from bench.runs.job import Outcome
from bench.runs.worker import Worker


class WorkerExecutor(Executor):
    """The command line's default. Each job has the cores to itself."""

    def __init__(self, settings: Settings, command: str = "") -> None:
        super().__init__(command, settings.threads)
        self._settings = settings

    def run(
        self,
        jobs: Sequence[JobT],
        ended: Callable[[JobT, Outcome], None],
        began: Callable[[JobT], None] | None = None,
    ) -> None:
        with Worker(self._settings, self.environment) as worker:
            for job in jobs:
                if began:
                    began(job)
                ended(job, worker.run(job))
