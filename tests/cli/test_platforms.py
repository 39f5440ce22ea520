"""Systems that differ from the usual one, mocked."""

import errno
import itertools
import os
import shutil
import ssl
import subprocess
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import bench
from bench.core.storage import locked
from bench.data.download import Remote, locate
from bench.plugins.registry import Registry
from bench.report.table import Table, write_table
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


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOTSUP, errno.ENOSYS])
def test_a_file_system_without_locks(tmp_path, monkeypatch, number):
    def refuse(*_):
        # Some releases of filelock take this error for a lock that is held, and try for ever.
        assert next(attempts) < 20, "still waiting for a lock that cannot be had"
        raise OSError(number, os.strerror(number))

    attempts = itertools.count()
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with locked(tmp_path / "a"):
        assert next(attempts) > 0
    with locked(tmp_path / "b", strictly=True):
        assert list(tmp_path.glob("b*"))
        if number != errno.ENOSYS:  # There filelock takes a marker file itself.
            assert (tmp_path / "b.held").exists()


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


FITTING = """
import bench
def digest(seed):
    size = {"users": 200, "items": 300, "interactions": 6000}
    return bench.fit("synthetic", method="retrain", synthetic=size, seed=seed % 2).digest
"""


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", FITTING + code],
        cwd=Path(__file__).parents[2],
        env=os.environ | environment,
        capture_output=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not fork their pools")
def test_a_pool_that_is_forked_after_a_fit_gives_the_same_bits():
    run_python("""
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
wanted = [digest(0), digest(1)]
with ProcessPoolExecutor(1, get_context("fork")) as pool:
    assert list(pool.map(digest, [0, 1])) == wanted
""")


def test_threads_take_turns_in_numbas_fallback_layer():
    code = """
from concurrent.futures import ThreadPoolExecutor
wanted = [digest(0), digest(1)]
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(digest, range(12))) == wanted * 6
"""
    run_python(code, NUMBA_THREADING_LAYER="workqueue")


def test_without_a_writable_home_kernels_are_compiled_and_not_kept(tmp_path):
    (home := tmp_path / "home").touch()  # Not even root can make a folder inside a file.
    code = """
import numpy as np
from bench.kernels.sampling import sample_pairs
assert len(sample_pairs(bench.load_data("synthetic").interactions, 5, np.uint64(0))) == 5
"""
    folders = dict.fromkeys(("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "BENCH_CACHE_DIR"), "")
    run_python(code, HOME=str(home), **folders)


def test_the_python_api_keeps_within_a_quota(monkeypatch):
    import numba

    class Counting(Registry().load("method", "retrain")):
        name = "counting"

        def fit(self, train):
            return super().fit(train).noting(threads=numba.get_num_threads())

    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(clock, "_cores_once", clock.cores)
    before = numba.get_num_threads()
    fitted = bench.fit("synthetic", method=Counting, bpr={"epochs": 1}).fitted
    assert (fitted.notes["threads"], numba.get_num_threads()) == (1, before)


def test_a_table_that_excel_has_open_is_written_beside_it_with_a_byte_order_mark(
    tmp_path, monkeypatch
):
    def replace(partial, target):
        if target.name == "table.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        partial.rename(target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.warns(UserWarning, match="open in a program such as Excel.*table.new.csv"):
        write_table(Table("A caption.", ["Method", "Δ"], [["SISA", "1"]]), tmp_path / "table")
    assert (tmp_path / "table.new.csv").read_bytes().startswith("\ufeffMethod,Δ".encode())
    assert (tmp_path / "table.tex").exists()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_that_cannot_be_verified_is_named_and_not_accepted(tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run(["openssl", *request, "-keyout", pem, "-out", pem], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        remote = Remote(f"https://127.0.0.1:{server.server_port}/log.csv", None)
        with pytest.raises(bench.InputError, match="certificate cannot be verified"):
            locate(bench.Folders(tmp_path / "data", tmp_path / "cache"), "log", [remote])
