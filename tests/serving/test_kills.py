"""A command is stopped at every step that changes a file, and then given again."""

import itertools
import json
import os
import shutil
import signal
import sqlite3
import sys
from pathlib import Path

import pytest

import bench
from bench.cli.main import main
from bench.serving.ledger import Ledger
from tests.serving.conftest import FORGET, GONE

#: No kernel's threads run in a process that is forked.
FIT = ["fit", "log.csv", "model", "model=svd", "svd.rank=3"]
STEPS = {"replace", "rename", "unlink", "chmod", "fsync", "execute", "executemany"}


def stopped_at(step, stop, words):
    """Whether the command came as far as this step, counted from its taking of the lock."""
    if not (child := os.fork()):
        counter, locked = itertools.count(), []

        def watch(frame, event, called):
            name = getattr(called, "__name__", "")
            if event == "c_call" and name == "flock":
                locked.append(True)
            writes = isinstance(getattr(called, "__self__", None), sqlite3.Connection)
            writes = writes and frame.f_code.co_name == "append"
            writes = writes or getattr(called, "__module__", "") == "posix"
            if event == "c_call" and locked and name in STEPS and writes and next(counter) == step:
                sys.setprofile(None)
                stop()

        sys.setprofile(watch)
        try:
            os._exit(main(words))
        finally:
            os._exit(99)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 130, -signal.SIGKILL)
    return status != 0


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="needs fork")
def test_an_update_that_is_killed_and_given_again_adds_its_events_once(shop, tmp_path, monkeypatch):
    # Without times, nothing but the ledger tells that the events were added.
    log = shop.log[["customer", "sku"]]
    shop.write("log.csv", log)
    shop.write("new.csv", log[:5])
    Path("start").mkdir()
    shop("fit", "log.csv", "start/model", *FIT[3:], "file.ordered=true")
    words, decided = ["update", "model", str(tmp_path / "new.csv")], set()
    for step in itertools.count():
        monkeypatch.chdir(shutil.copytree(tmp_path / "start", tmp_path / f"step{step}"))
        reached = stopped_at(step, kill, words)
        decided.add(len(Ledger.beside(Path("model")).entries()))
        shop(*words)
        assert bench.load("model").data.n_events == len(log) + 5
        assert [one.kind for one in Ledger.beside(Path("model")).entries()] == ["fit", "update"]
        if not reached:
            break
    assert decided == {1, 2}


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="needs fork")
@pytest.mark.parametrize(("stop", "out"), [(kill, "model"), (kill, "new"), (interrupt, "model")])
def test_the_same_command_finishes_the_job(shop, tmp_path, monkeypatch, stop, out):
    Path("start").mkdir()
    shop("fit", "log.csv", "start/model", *FIT[3:])
    words, decided = [*FORGET[:-1], out, "--ticket", "t"], set()
    for step in itertools.count():
        monkeypatch.chdir(shutil.copytree(tmp_path / "start", tmp_path / f"step{step}"))
        shutil.copy(tmp_path / "list.csv", ".")
        reached = stopped_at(step, stop, words)
        decided.add(Ledger.beside(Path(out)).deletions)
        assert set(shop.holding()) <= {"model"} and bench.load("model")
        shop(*words)
        receipt = json.loads(Path(f"{out}.receipt.json").read_text())
        assert (
            receipt["removed"]["pairs"] == 10 and receipt["digest_after"] == bench.load(out).digest
        )
        assert shop.holding() == ["model"] * (out == "new") and bench.statement(out, id=GONE)
        left = {path.name for path in Path().iterdir() if path.suffix != ".lock"}
        assert left == {
            "list.csv",
            "model",
            "model.ledger",
            out,
            f"{out}.ledger",
            f"{out}.receipt.json",
        }
        if not reached:
            break
    assert step > 15 and decided == {0, 1}


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="needs fork")
def test_what_a_killed_fit_left_goes_with_the_next_deletion(shop):
    shop(*FIT)
    step = next(n for n in range(60) if stopped_at(n, kill, FIT) and len(shop.holding()) > 1)
    assert step and len(shop.holding()) == 2
    shop(*FORGET)
    assert shop.holding() == []
