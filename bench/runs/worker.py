"""Runs jobs in a process of their own, so that a crash or a hang costs only one row.

The supervisor writes a job as a line of JSON, and the worker answers with the outcome. The worker
lives on between jobs, with its kernels and data loaded, and ends when its input closes: it does
not outlive a supervisor that was killed.
"""

import ctypes
import faulthandler
import json
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import IO, Any

import psutil

from bench.core.options import build, values_of
from bench.plugins.registry import Registry
from bench.runs.clock import reset_peak_memory
from bench.runs.config import Settings
from bench.runs.job import Job, Outcome, attempt, packed, unpacked
from bench.runs.record import Environment
from bench.runs.scenario import Workbench

_BOOT = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from bench.runs.worker import serve; serve()"
)
#: Ctrl-C, and Slurm's warnings of pre-emption, are the supervisor's to act on.
_SUPERVISORS_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)
]
#: Bytes that a job may leave in use, for its kernels and indexes, without ending the worker.
_RESIDUE = 200_000_000
_PR_SET_PDEATHSIG = 1


class Worker:
    """The supervisor's side. Use it as a context manager."""

    def __init__(self, settings: Settings, environment: Environment) -> None:
        self._settings, self._environment = settings, environment
        self._process: subprocess.Popen[str] | None = None
        self._answers: queue.Queue[str | None] = queue.Queue()
        self._torch_model: str | None = None

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def run(self, job: Job) -> Outcome:
        """The job's outcome, which names the problem if it crashed or passed the timeout."""
        if self._torch_model not in (None, job.model):
            self.stop()  # PyTorch's memory would count towards another model's peak.
        process = self._process if self._process and self._process.poll() is None else self._start()
        _send(process, packed(job))
        try:
            if answer := self._answer(process, self._settings.timeout):
                reply = json.loads(answer)
                self._torch_model = job.model if reply["torch"] else None
                if not reply["reusable"]:
                    self.stop()
                return Outcome(**reply["outcome"])
            why = f"crashed its process ({_ending(process.wait())})"
        except TimeoutError:
            why = f"passed timeout={self._settings.timeout:g} s and was stopped"
        self.stop()
        return Outcome(problem=f"{why}.")

    def stop(self) -> None:
        """End the worker, and the processes that its job has started."""
        if process := self._process:
            self._process = self._torch_model = None
            if process.poll() is None:
                _kill_children(process.pid)
            process.kill()
            process.wait()
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()

    def _answer(self, process: subprocess.Popen[str], timeout: float | None) -> str | None:
        """The next line, or None if the worker has ended."""
        deadline = time.monotonic() + (timeout or math.inf)
        while (left := deadline - time.monotonic()) > 0:
            # A job's own child may keep the pipe open after the worker has died.
            ended = process.poll() is not None
            with suppress(queue.Empty):
                return self._answers.get(timeout=min(left, 0.5))
            if ended:
                return None
        raise TimeoutError

    def _start(self) -> subprocess.Popen[str]:
        self.stop()
        variables = dict(os.environ)
        if threads := self._environment.get("threads"):
            pools = ("NUMBA", "OMP", "OPENBLAS", "MKL")
            variables |= {f"{pool}_NUM_THREADS": str(threads) for pool in pools}
            variables["VECLIB_MAXIMUM_THREADS"] = str(threads)  # Apple's BLAS has no other limit.
        # Idle BLAS threads would otherwise spin on the cores that the next kernel is timed on.
        variables.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
        with _signals_held():
            process = self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, json.dumps(list(map(str, sys.path)))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=variables,
            )
        self._answers = queue.Queue()
        threading.Thread(target=_forward, args=(process.stdout, self._answers), daemon=True).start()
        setup = {
            "settings": values_of(self._settings),
            "environment": self._environment,
            # Slurm sends SIGTERM to every process, and submitit sits it out until it is requeued.
            "outlasts_sigterm": signal.getsignal(signal.SIGTERM) != signal.SIG_DFL,
        }
        _send(process, setup)
        # Starting up is not on any job's timeout.
        if self._answer(process, None) is None:
            self._answers.put(None)
        return process


def serve() -> None:
    """The worker's side."""
    for number in _SUPERVISORS_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "linux":
        # A job that holds the interpreter's lock would never see its input close.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    faulthandler.enable()
    # What a plugin prints or reads must not touch the pipes.
    orders, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.Queue[Any] = queue.Queue()

    def listen() -> None:
        _forward(orders, jobs)
        _kill_children(os.getpid())
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    setup = json.loads(jobs.get() or os._exit(0))
    if setup["outlasts_sigterm"]:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _work(setup, jobs, answers)


def _work(setup: dict[str, Any], jobs: "queue.Queue[str | None]", answers: IO[str]) -> None:
    import bench.runs.run  # noqa: F401  (loading it is no part of any job's time or memory)

    settings = build(Settings, setup["settings"])
    workbench = Workbench(Registry(settings.plugins), settings.folders)
    memory = psutil.Process().memory_info
    answers.write("ready\n")
    while line := jobs.get():
        job = unpacked(json.loads(line))
        # Reading the data is no part of the first job's peak. The job reports any error itself.
        with suppress(Exception, SystemExit):
            job.prepare(workbench)
        reset_peak_memory()
        before, had_torch = memory().rss, "torch" in sys.modules
        outcome = attempt(job, workbench, setup["environment"])
        torch = "torch" in sys.modules
        # The next job's peak is its own only if the mark can be reset and this one left little.
        reusable = reset_peak_memory() and (
            memory().rss - before < max(before, _RESIDUE) or torch != had_torch
        )
        sys.stdout.flush()
        reply = {"outcome": asdict(outcome), "reusable": reusable, "torch": torch}
        answers.write(json.dumps(reply) + "\n")


@contextmanager
def _signals_held() -> Iterator[None]:
    """A child inherits the mask, so that Ctrl-C cannot catch it while it starts."""
    if sys.platform == "win32":
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SUPERVISORS_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _send(process: subprocess.Popen[str], message: Any) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):
        process.stdin.write(json.dumps(message) + "\n")
        process.stdin.flush()


def _forward(lines: IO[str], to: "queue.Queue[str | None]") -> None:
    """Every whole line, then None."""
    with lines:
        for line in lines:
            if line.endswith("\n"):
                to.put(line)
    to.put(None)


def _kill_children(pid: int) -> None:
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


def _ending(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    name = {known.value: known.name for known in signal.Signals}.get(-status, f"signal {-status}")
    return f"{name}, perhaps for lack of memory" if name == "SIGKILL" else name
