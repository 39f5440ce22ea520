"""Plugins that misbehave on request, loaded by the tests with `plugins=`."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.models.fitted import Factors
from bench.unlearning.method import Method

HOARD = []


@dataclass(frozen=True)
class ToyOptions:
    act: str = "nothing"
    #: Where the toy leaves a file per process that it has run in, and looks for `go`.
    folder: str = ""


class Toy(Method):
    name = "toy"
    Options = ToyOptions

    def unlearn(self, fitted, request, retained):
        act, folder = self.options.act, Path(self.options.folder)
        if act == "raise":
            raise RuntimeError("the toy broke")
        if act == "segfault":
            os.kill(os.getpid(), signal.SIGSEGV)
        if act == "exit":
            os._exit(3)
        if act == "kill_parent":
            os.kill(os.getppid(), signal.SIGKILL)
        if act == "print":
            print("noise on standard output", sys.stdin.read())
        if act == "nan":
            users, items = fitted.vectors()
            return Factors(users * np.nan, items)
        if act == "allocate":
            np.ones(60_000_000)
        if act == "leak" and not HOARD:
            HOARD.append(np.ones(60_000_000))
        if act == "spawn":
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
            (folder / f"{child.pid}.pid").touch()
            child.wait()
        if act in ("wait", "hold_lock"):
            (folder / f"{os.getpid()}.pid").touch()
        if act == "hold_lock":
            ctypes.PyDLL(None).sleep(120)
        while act == "wait" and not (folder / "go").exists():
            time.sleep(0.05)
        return fitted


class Tally(Method):
    """Notes each fit in the folder, and takes long enough for another sweep to want it too."""

    name = "tally"
    Options = ToyOptions

    def fit(self, train):
        (Path(self.options.folder) / f"{train.digest}{self.seed}-{os.getpid()}.fit").touch()
        time.sleep(0.5)
        return self.model.fit(train)

    def unlearn(self, fitted, request, retained):
        return fitted
