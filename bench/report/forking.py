"""Independent calls spread over the cores, since Matplotlib draws on only one."""

import gc
import multiprocessing
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from bench.runs import clock

T = TypeVar("T")
_MOST_PROCESSES = 8
#: Filled in each forked process.
_calls: list[Callable[[], Any]] = []


def results_of(calls: Sequence[Callable[[], T]]) -> list[T]:
    """The result of each call, in order.

    Forked processes need not import anything again, or be sent any records. Forking is safe only on
    Linux and with a single thread, so otherwise the calls are made here.
    """
    safe = sys.platform == "linux" and threading.active_count() == 1
    if len(calls) < 2 or not safe or multiprocessing.current_process().daemon or clock.cores() < 2:
        return [call() for call in calls]
    count = min(clock.cores(), len(calls), _MOST_PROCESSES)
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _hold, (calls,)) as pool:
        return list(pool.map(_call, range(len(calls))))


def _hold(calls: Sequence[Callable[[], Any]]) -> None:
    _calls[:] = calls
    gc.freeze()  # Otherwise each collection walks, and so copies, all that the parent had.


def _call(number: int) -> Any:
    return _calls[number]()
