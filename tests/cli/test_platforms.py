"""Systems that differ from the usual one, mocked."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import filelock
import pytest

from bench.core.storage import locked
from bench.runs import clock


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a file name")
def test_an_ascii_terminal_a_notebooks_backend_and_a_name_that_is_not_utf_8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.csv")
    path.write_text("user,item\n" + "".join(f"é{n % 23},i{n % 31}\n" for n in range(300)), "utf-8")
    keys = [
        "dataset=file",
        f"file.path={path}",
        "forget_ratio=5%",
        "method=sisa",
        f"out={tmp_path}",
    ]
    odd = {"PYTHONIOENCODING": "ascii", "MPLBACKEND": "inline-from-a-notebook"}
    done = subprocess.run(
        [sys.executable, "-m", "bench", *keys],
        cwd=Path(__file__).parents[2],
        env=os.environ | odd,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert b"\\u2013" in done.stdout and (tmp_path / "report.html").exists()
    assert "caf" in (tmp_path / "results.csv").read_text("utf-8")


def test_a_file_system_without_locks(tmp_path, monkeypatch):
    def refuse(path):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock, "FileLock", refuse)
    with locked(tmp_path / "a"):
        assert not list(tmp_path.iterdir())
    with locked(tmp_path / "a", strictly=True):
        assert (tmp_path / "a.held").exists()


def test_cores_are_counted_within_a_quota(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert clock.cores() == 1


def test_apple_chips_are_told_apart(monkeypatch):
    def absent(path):
        raise FileNotFoundError

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_text", absent)
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(subprocess, "check_output", lambda *_, **__: "Apple M3\n")
        assert clock.cpu.__wrapped__() == "Apple M3"
