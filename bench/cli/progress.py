"""Shows a sweep's progress: a bar on a terminal, and a line per finished run everywhere."""

from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bench.cli import console
from bench.runs.record import Record
from bench.runs.spec import describe
from bench.runs.sweep import Observer


class SweepProgress(Observer):
    """Use it as a context manager, which takes the bar away at the end."""

    def __init__(self, out: Path | None = None) -> None:
        self._out, self._total, self._done = out, 0, 0
        #: Whether the sweep passed its checks, and so has a folder to resume from.
        self.started = False
        self._bar = Progress(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=console.err,
            transient=True,
            refresh_per_second=1,
            disable=not console.err.is_terminal,
        )
        self._task = self._bar.add_task("", start=False)

    def __enter__(self) -> "SweepProgress":
        return self

    def __exit__(self, *_: object) -> None:
        if self.started and not self._bar.disable:
            self._bar.stop()

    def note(self, line: str) -> None:
        console.warn(line)

    def planned(self, runs: int, missing: int) -> None:
        console.warn(f"{runs} runs, {runs - missing} already done, in {self._out}")
        self._total, self.started = missing, True
        self._bar.reset(self._task, total=missing)
        self._bar.start()

    def auditing(self, stage: str, done: int, jobs: int) -> None:
        if done < jobs:
            self._bar.update(self._task, completed=done, total=jobs, description=stage)
        else:
            self._bar.update(self._task, completed=self._done, total=self._total, description="")
        # A log gets a line for each quarter.
        if self._bar.disable and 4 * done // jobs > 4 * (done - 1) // jobs and done:
            console.warn(f"({done}/{jobs}) {stage}")

    def began(self, run: Record) -> None:
        self._bar.update(self._task, description=describe(run.spec))

    def ended(self, record: Record) -> None:
        self._done += 1
        self._bar.update(self._task, completed=self._done)
        status = "" if record.status == "ok" else f": {record.status}"
        console.warn(f"[{self._done}/{self._total}] {describe(record.spec)}{status}")
