"""Shows a sweep's progress: a bar on a terminal, and a line per finished run everywhere."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bench.cli import console
from bench.core.errors import InputError
from bench.runs.record import Record
from bench.runs.spec import RunSpec
from bench.runs.store import Store


def describe(spec: RunSpec) -> str:
    ratio = "" if spec.forget_ratio is None else f" {100 * spec.forget_ratio:g}%"
    return f"{spec.method} on {spec.model}, {spec.dataset}, {spec.forget}{ratio}, seed {spec.seed}"


class SweepProgress:
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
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
        self._task = self._bar.add_task("", total=total)

    def __enter__(self) -> "SweepProgress":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def begin(self, run: Record) -> None:
        self._bar.update(self._task, description=describe(run.spec))

    def end(self, record: Record) -> None:
        self._done += 1
        self._bar.update(self._task, completed=self._done)
        status = "" if record.status == "ok" else f": {record.status}"
        console.warn(f"[{self._done}/{self._total}] {describe(record.spec)}{status}")

    @contextmanager
    def watching(self, store: Store, runs: list[Record]) -> Iterator[None]:
        """Follow runs that other processes finish, by their records."""
        waiting, over = [(run, store.stamp(run.spec)) for run in runs], threading.Event()

        def watch() -> None:
            while waiting:
                last_look = over.wait(1)
                for entry in [(run, at) for run, at in waiting if store.stamp(run.spec) != at]:
                    waiting.remove(entry)
                    with suppress(InputError):
                        self.end(store.get(entry[0].spec) or entry[0])
                if last_look:
                    return

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()
