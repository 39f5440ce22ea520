"""Runs several jobs at once on this machine, with joblib."""

import threading
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from joblib import Parallel, delayed

from bench.runs import clock
from bench.runs.config import Settings
from bench.runs.executors.executor import Began, Ended, Executor, JobT, threads_each
from bench.runs.job import Outcome
from bench.runs.worker import Worker


class JoblibExecutor(Executor):
    """joblib deals the jobs to threads, and each thread supervises a worker process.

    joblib's own processes would not do: when one of them dies, it drops every job.

    Args:
        n_jobs: The number of workers. As in joblib, -1 is one per core and -2 is one fewer.
        dispatch: Further arguments of `joblib.Parallel`, such as `batch_size`.
    """

    def __init__(
        self, settings: Settings, command: str = "", n_jobs: int = -1, **dispatch: Any
    ) -> None:
        self._workers = n_jobs if n_jobs > 0 else max(1, clock.cores() + 1 + n_jobs)
        # The number of jobs plays no part, so a resumed sweep times its runs as it did at first.
        threads = settings.threads or threads_each(self._workers)
        super().__init__(command, threads, shared_cores=self._workers > 1)
        self._settings, self._dispatch = settings, dispatch

    def run(self, jobs: Sequence[JobT], ended: Ended[JobT], began: Began[JobT] = None) -> None:
        workers: dict[int, Worker] = {}
        stopped = threading.Event()

        def supervise(job: JobT) -> tuple[JobT, Outcome]:
            if stopped.is_set():
                return job, Outcome(problem="was not started.")
            if (thread := threading.get_ident()) not in workers:
                workers[thread] = Worker(self._settings, self.environment)
            return job, workers[thread].run(job)

        pool = Parallel(
            self._workers, backend="threading", return_as="generator_unordered", **self._dispatch
        )
        try:
            with closing(pool(delayed(supervise)(job) for job in jobs)) as outcomes:
                for job, outcome in outcomes:
                    ended(job, outcome)
        finally:
            stopped.set()
            for worker in list(workers.values()):
                worker.stop()
