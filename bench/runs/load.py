"""Whether other programs were using the cores while a time was taken."""

import time
from contextlib import suppress

import psutil

#: The system counts in hundredths of a second, so a shorter stretch tells nothing.
_SHORTEST = 0.1
#: How much of a core others may take from our threads before a reading is doubted.
_TOLERATED = 0.4


class LoadMeter:
    """Starts when it is made. `threads` is how many cores this process wants for itself."""

    def __init__(self, threads: int) -> None:
        self._threads, self._cores = threads, list(range(psutil.cpu_count() or 1))
        with suppress(AttributeError, psutil.Error):  # macOS has no affinity.
            self._cores = psutil.Process().cpu_affinity()
        self._start = self._clocks()

    def busy(self) -> bool | None:
        """None until enough time has passed."""
        wall, others = (now - start for now, start in zip(self._clocks(), self._start, strict=True))
        spare = max(len(self._cores) - self._threads, 0)
        return others / wall > spare + _TOLERATED if wall >= _SHORTEST else None

    def _clocks(self) -> tuple[float, float]:
        """The time, and the CPU time that other processes and other guests have had."""
        times = [t for core, t in enumerate(psutil.cpu_times(percpu=True)) if core in self._cores]
        kinds = ("user", "nice", "system", "steal")
        used = sum(getattr(of_core, kind, 0.0) for of_core in times for kind in kinds)
        return time.perf_counter(), used - time.process_time()
