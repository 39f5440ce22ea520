import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from bench.cli import sweep
from bench.cli.main import main
from bench.runs.store import Store

ROOT = Path(__file__).parents[2]
TINY = [
    "synthetic.users=60",
    "synthetic.items=120",
    "synthetic.interactions=900",
    "bpr.dim=8",
    "bpr.epochs=2",
    "forget_ratio=0.02",
    "method=toy",
    "audit=basic",
    f"plugins={Path(__file__).with_name('toy_plugins.py')}",
]
COSTS = ("_seconds", "speedup", "peak_rss_bytes")
WITHOUT_REPORT = (
    "from bench.cli import main, sweep; "
    "sweep.report = lambda store, *_, **__: sweep.exit_status(store.load()); "
    "raise SystemExit(main.main())"
)


class Sweeps:
    """Tiny sweeps in one folder. A report costs seconds, so it is written only when asked for."""

    def __init__(self, folder):
        self.folder, self.out, self.cache = folder, folder / "out", folder / "cache"
        self._started = []

    def argv(self, *args):
        places = [f"out={self.out}", f"cache_dir={self.cache}", f"toy.folder={self.folder}"]
        return ["-m", *TINY, *places, *args]

    def run(self, *args, report=False):
        """The exit status, of a sweep in this process."""
        with pytest.MonkeyPatch.context() as patch:
            if not report:
                patch.setattr(
                    sweep, "report", lambda store, *_, **__: sweep.exit_status(store.load())
                )
            return main(self.argv(*args))

    def start(self, *args, before=""):
        """A sweep in a process group of its own. `before` is Python that it runs first."""
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-c", f"{before}\n{WITHOUT_REPORT}", *self.argv(*args)],
                cwd=ROOT,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # A shell's background job inherits an ignored Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self._started.append(process)
        return process

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def rows(self, out=None):
        """The records of one seed, by the toy's act or else by method."""
        records = Store(out or self.out).load().records
        return {r.spec.section("toy").get("act", r.spec.method): r for r in records}

    def measures(self, out=None):
        """Every run's figures, times and memory aside."""
        records = Store(out or self.out).load().records
        assert {record.status for record in records} == {"ok"}
        return {
            r.id: ({k: v for k, v in r.measures.items() if not k.endswith(COSTS)}, r.details)
            for r in records
        }

    def files(self):
        return {path: path.read_bytes() for path in self.out.glob("runs/*.json")}

    def toy_pids(self):
        return [int(path.stem) for path in self.folder.glob("*.pid")]

    def release_toy(self):
        (self.folder / "go").touch()

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 240
        while not condition():
            assert time.monotonic() < deadline, "what the test waits for never happened"
            time.sleep(0.01)

    @staticmethod
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def group(self, process):
        """The live processes that a started sweep consists of."""
        members = []
        for pid in psutil.pids():
            with suppress(ProcessLookupError):
                if os.getsid(pid) == process.pid and self.alive(pid):
                    members.append(pid)
        return members

    def end(self):
        self.release_toy()
        for process in self._started:
            if self.group(process):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture
def sweeps(tmp_path):
    made = Sweeps(tmp_path)
    yield made
    made.end()


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The arguments of a sweep of eight runs, and its measures when nothing disturbs it."""
    made, args = Sweeps(tmp_path_factory.mktemp("unbroken")), ["method=toy,reseed", "seed=0,1"]
    args.append("toy.folder=.")
    assert made.run(*args, "threads=1") == 0
    return args, made.measures()
