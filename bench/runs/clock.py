"""Time and memory, and the machine that they were taken on."""

import gc
import importlib.metadata
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import bench
from bench.core.ram import memory_limit as memory_limit
from bench.core.threads import lost_in_fork

T = TypeVar("T")

_LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "torch")
#: A call this long is not repeated just to leave out its imports.
_LONG = 20.0
#: Short calls are repeated within this many seconds, as one reading of them is mostly noise.
_REPEAT_FOR = 0.5
_MOST_READINGS = 7
#: A longer call gets three readings if they fit in this many seconds, so that one may be off.
_BUDGET = 3.0
_done_on_gpu: set[Hashable] = set()


def timed(
    prepare: Callable[[], Callable[[], T]], steady: bool = False, gpu_work: Hashable = None
) -> tuple[T, float]:
    """The result of a pure call and its seconds, with compilation and imports off the clock.

    Each reading is of a new call from `prepare`, so that none can gain from an earlier one. A call
    that compiled, loaded kernels or imported was a warm-up, and is made again. With `steady`, a
    call of up to a second gets the median of a few readings. A GPU loads its kernels unseen, so
    the first call for each kind of `gpu_work` is a warm-up too.
    """
    result, seconds, warming = _read(prepare())
    if gpu_work is not None and gpu_work not in _done_on_gpu:
        _done_on_gpu.add(gpu_work)
        warming = True
    if warming and seconds < _LONG:
        result, seconds, _ = _read(prepare())
    readings = [seconds]
    least = 3 if 3 * seconds <= _BUDGET else 1
    while steady and len(readings) < _MOST_READINGS:
        if len(readings) >= least and sum(readings) + seconds >= _REPEAT_FOR:
            break
        result, seconds, _ = _read(prepare())
        readings.append(seconds)
    return result, statistics.median(readings)


def once(call: Callable[[], T]) -> tuple[T, float]:
    """The result and the seconds of a single call, less any time of compiling."""
    return _read(call)[:2]


def _read(call: Callable[[], T]) -> tuple[T, float, bool]:
    from numba.core import event

    compiling: list[float] = []
    modules = len(sys.modules)
    with event.install_timer("numba:compiler_lock", compiling.append):
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
    return result, seconds - sum(compiling), bool(compiling) or len(sys.modules) > modules


def cores() -> int:
    """The cores that this process may use, within a container's quota too."""
    import joblib

    return int(joblib.cpu_count())


@contextmanager
def using_threads(threads: int | None) -> Iterator[int]:
    """Limit Numba and BLAS, and give the number of threads in force."""
    import numba
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)
    from threadpoolctl import threadpool_limits

    count = min(threads or cores(), 1 if lost_in_fork() else numba.config.NUMBA_NUM_THREADS)
    before = numba.get_num_threads()
    numba.set_num_threads(count)
    try:
        with threadpool_limits(count, "blas"):
            yield count
    finally:
        numba.set_num_threads(before)


@contextmanager
def within_quota() -> Iterator[None]:
    """Keep the caller's number of threads, unless it is more than a container's quota allows."""
    import numba

    with using_threads(None) if numba.get_num_threads() > _cores_once() else nullcontext():
        yield


_cores_once = cache(cores)


def reset_peak_memory() -> bool:
    """Start a new high-water mark. False where the system has only one per process."""
    gc.collect()
    with suppress(OSError, AttributeError):
        import ctypes

        ctypes.CDLL("libc.so.6").malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return False
    return True


def peak_memory() -> int | None:
    """The most resident bytes since the mark was reset, or the process began."""
    if sys.platform == "linux":
        # gVisor does not give it.
        mark = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()
        return int(mark[0]) * 1024 if mark else None
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@cache
def cpu() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    if sys.platform == "darwin":  # Python calls every Apple chip "arm".
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(command, text=True).strip()
    return platform.processor() or platform.machine()


@cache
def versions() -> dict[str, str]:
    found = {"bench": bench.__version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(importlib.metadata.PackageNotFoundError):
            found[library] = importlib.metadata.version(library)
    return found
