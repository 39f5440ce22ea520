"""Runs jobs in a process of their own, so that a crash or a hang costs only one row.

The supervisor writes a job as a line of JSON, and the worker answers with the record. The worker
lives on between jobs, with its kernels and data loaded, and ends when its input closes: it does
not outlive a supervisor that was killed.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bench.options import build, values_of
from bench.runs.config import Settings
from bench.runs.record import Environment, Record

_BOOT = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from bench.runs.worker import serve; serve()"
)


class Worker:
    """The supervisor's side. Use it as a context manager."""

    def __init__(self, settings: Settings, environment: Environment) -> None:
        self.settings, self._environment = settings, environment
        self._process: subprocess.Popen[str] | None = None
        self._answers: queue.Queue[str | None] = queue.Queue()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def run(self, start: Record) -> Record:
        """The finished record; a failed one if the job crashed or passed the timeout."""
        process = self._process if self._process and self._process.poll() is None else self._start()
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(start.to_json()) + "\n")
            process.stdin.flush()
        try:
            answer = self._answers.get(timeout=self.settings.timeout)
            if answer is not None:
                reply = json.loads(answer)
                if not reply["reusable"]:
                    self.stop()
                return Record.from_json(reply["record"])
            why = f"crashed its process ({_ending(process.wait())})"
        except queue.Empty:
            why = f"passed timeout={self.settings.timeout:g} s and was stopped"
        self.stop()
        reason = f"{start.spec.method} {why}."
        return replace(start, status="failed", reason=reason, environment=self._environment)

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()

    def _start(self) -> subprocess.Popen[str]:
        self.stop()
        variables = dict(os.environ)
        if threads := self._environment.get("threads"):
            pools = ("NUMBA", "OMP", "OPENBLAS", "MKL")
            variables |= {f"{pool}_NUM_THREADS": str(threads) for pool in pools}
        # Idle BLAS threads would otherwise spin on the cores that the next kernel is timed on.
        variables.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
        setup = json.dumps({"settings": values_of(self.settings), "environment": self._environment})
        process = self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT, json.dumps(sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=variables,
        )
        assert process.stdin and process.stdout
        self._answers = queue.Queue()
        threading.Thread(target=_forward, args=(process.stdout, self._answers), daemon=True).start()
        with suppress(BrokenPipeError):
            process.stdin.write(setup + "\n")
            process.stdin.flush()
        # Starting up is not on any job's timeout.
        if self._answers.get() is None:
            self._answers.put(None)
        return process


def serve() -> None:
    """The worker's side."""
    # Ctrl-C, and Slurm's warning of pre-emption, are the supervisor's to act on.
    for name in ("SIGINT", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    # What a plugin prints or reads must not touch the pipes.
    orders, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.Queue[Any] = queue.Queue()

    def listen() -> None:
        _forward(orders, jobs)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    setup = json.loads(jobs.get())

    from bench.registry import Registry
    from bench.runs.clock import reset_peak_memory
    from bench.runs.run import execute
    from bench.runs.scenario import Workbench

    settings = build(Settings, setup["settings"])
    workbench = Workbench(Registry(settings.plugins), settings.folders)
    # Where the memory mark cannot be reset, a job's own peak takes a process of its own.
    reusable = reset_peak_memory()
    answers.write("ready\n")
    while line := jobs.get():
        record = execute(Record.from_json(json.loads(line)), workbench, setup["environment"])
        sys.stdout.flush()
        answers.write(json.dumps({"record": record.to_json(), "reusable": reusable}) + "\n")


def _forward(lines: Iterable[str], to: "queue.Queue[str | None]") -> None:
    """Every whole line, then None."""
    for line in lines:
        if line.endswith("\n"):
            to.put(line)
    to.put(None)


def _ending(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    name = signal.Signals(-status).name
    return f"{name}, perhaps for lack of memory" if name == "SIGKILL" else name
