"""The kernel cache never serves other code than the source says, and compiles little."""

import errno
import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.extending import overload, overload_method

import bench
from bench.cli.main import main
from bench.kernels.compiling import kernel

OUTER = """
from bench.kernels.compiling import kernel
import inner_part
from inner_part import shift

@kernel
def outer(x):
    return inner_part.scale(x) + shift(x) + 1000

@kernel
def alone(x):
    return x + 7
"""
INNER = """
import numpy as np
from bench.kernels.compiling import inlined, kernel

FACTOR = 2
TABLE = np.array([10, 20])

@kernel
def scale(x, extra=0):
    return FACTOR * x + extra

@inlined
def shift(x):
    return TABLE[1] + 100
"""
TOO_LONG_TO_INLINE = f"""
from bench.kernels.compiling import kernel

@kernel
def callee(x):
    {"; ".join(["x = (x + STEP) % 1009"] * 100)}
    return x

@kernel
def caller(x):
    return callee(callee(x) // 1000)
"""
#: It stops as it is about to publish its first file, until the other process has come as far.
RACER = """
import os, pathlib, sys, time
from bench.kernels.compiling import kernel

@kernel
def half(x):
    return x / 2 if isinstance(x, float) else x // 2

def wait_for(name):
    deadline = time.time() + 60
    while not pathlib.Path(name).exists() and time.time() < deadline:
        time.sleep(0.01)

def pause(event, args):
    if event == "os.rename" and "kernels" in str(args[1]):
        renames.append(args)
        if len(renames) == 1:
            pathlib.Path(f"{role}-ready").touch()
            wait_for("int-ready" if role == "float" else "float-renaming")
        # With an index and a data file, the writer of the last index writes its data first.
        if len(renames) == 2 and role == "float":
            pathlib.Path("float-renaming").touch()
            wait_for("int-done")

role, renames = sys.argv[1], []
if role == "read":
    print(half(5), half(5.0), sum(half.stats.cache_hits.values()))
else:
    sys.addaudithook(pause)
    half(5 if role == "int" else 5.0)
    pathlib.Path("int-done" if role == "int" else "float-renaming").touch()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setenv("PYTHONPATH", str(Path(bench.__file__).parents[1]))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return tmp_path / "kernels"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """`load(old, new)` imports the two files afresh, with one edit."""

    def fresh(old="", new="", place="code"):
        (tmp_path / place).mkdir(exist_ok=True)
        for name, text in (("outer_part", OUTER), ("inner_part", INNER)):
            (tmp_path / place / f"{name}.py").write_text(text.replace(old, new))
            sys.modules.pop(name, None)
        monkeypatch.syspath_prepend(tmp_path / place)
        return importlib.import_module("outer_part")

    yield fresh
    for name in ("outer_part", "inner_part"):
        sys.modules.pop(name, None)


def call(function, *args):
    """The result, and whether it came from the cache."""
    return function(*args), bool(function.stats.cache_hits)


def python(folder, *args):
    return subprocess.run([sys.executable, *args], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("+ 1000", "+ 2000", 2122),
        ("FACTOR * x", "FACTOR + x", 1123),
        ("FACTOR = 2", "FACTOR = 3", 1123),
        ("FACTOR = 2", "FACTOR = 2.5", 1122.5),
        ("extra=0", "extra=5", 1127),
        ("[10, 20]", "[10, 30]", 1132),
        ("+ 100\n", "+ 200\n", 1222),
    ],
)
def test_an_edit_recompiles_the_kernels_that_reach_it_and_no_other(load, old, new, expected):
    before = load()
    assert (before.outer(1), before.alone(1)) == (1122, 8)
    after = load(old, new)
    assert call(after.outer, 1) == (expected, False)
    assert call(after.alone, 1) == (8, True)
    assert call(load().outer, 1) == (1122, True)


def test_a_copy_in_another_folder_with_other_comments_shares_the_kernels(load):
    load().outer(1)
    assert call(load("@kernel", "# A comment.\n@kernel", "copy").outer, 1) == (1122, True)


def test_a_file_edited_after_its_import_does_not_lend_its_name_to_the_old_code(load):
    old, new = load(), load("FACTOR = 2", "FACTOR = 3")
    assert (old.outer(1), new.outer(1)) == (1122, 1123)
    assert call(load("FACTOR = 2", "FACTOR = 3").outer, 1) == (1123, True)


def test_a_global_that_changed_after_a_callee_was_compiled_is_not_stored(load):
    module = load()
    module.outer(1)
    module.inner_part.TABLE = np.array([10, 30])
    module.inner_part.FACTOR = 3
    module.outer(np.int32(1))
    edited = load("2\nTABLE = np.array([10, 20])", "3\nTABLE = np.array([10, 30])")
    assert call(edited.outer, np.int32(1)) == (1133, False)


def test_a_failed_write_after_an_edit_never_brings_back_the_old_code(load, monkeypatch):
    def full(source, target, replace=os.replace):
        if not str(target).endswith(".nbi"):  # Only an index is small enough to fit.
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    assert load().alone(1) == 8
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        assert load("x + 7", "x + 70").alone(1) == 71
    assert load("x + 7", "x + 70").alone(1) == 71


def test_two_processes_that_compile_at_once_keep_their_own_signatures(tmp_path):
    (tmp_path / "racer.py").write_text(RACER)
    commands = ([sys.executable, "racer.py", role] for role in ("int", "float"))
    racers = [subprocess.Popen(command, cwd=tmp_path) for command in commands]
    assert [racer.wait() for racer in racers] == [0, 0]
    done = python(tmp_path, "racer.py", "read")
    assert done.stdout.split() == ["2", "2.5", "2"], done.stderr


def test_stored_code_is_not_linked_to_another_version_in_memory(tmp_path):
    """Both versions are the first that their process compiles, so Numba numbers them alike."""
    for step in (2, 3):
        (tmp_path / str(step)).mkdir()
        (tmp_path / f"{step}/part.py").write_text(TOO_LONG_TO_INLINE.replace("STEP", str(step)))
    python(tmp_path / "3", "-c", "import part; part.callee(0)")
    program = (
        "import sys, part as old; old.callee(0); del sys.modules['part'];"
        "sys.path[0] = '../3'; import part as new; new.callee(0);"
        "print(old.caller(0), new.caller(0))"
    )
    done = python(tmp_path / "2", "-c", program)
    assert done.stdout.split() == ["200", "300"], done.stderr


def test_a_damaged_or_misplaced_file_is_compiled_again(load, folder):
    load("x + 7", "x + 8").alone(1)
    (other,) = folder.iterdir()
    load().alone(1)
    (path,) = set(folder.iterdir()) - {other}
    whole = path.read_bytes()
    for damaged in (b"", whole[:-40], whole[:99] + bytes(99) + whole[198:], other.read_bytes()):
        path.write_bytes(damaged)
        assert [call(load().alone, 1) for _ in range(2)] == [(8, False), (8, True)]


def test_kernels_run_where_no_folder_can_be_written(load, tmp_path):
    load()
    # Nobody can make a folder under a file, not even root.
    (tmp_path / "code/__pycache__").touch()
    blocked = str(tmp_path / "code/__pycache__")
    variables = [f"{name}={blocked!r}" for name in ("HOME", "XDG_CACHE_HOME")]
    program = (
        f"import os; del os.environ['NUMBA_CACHE_DIR']; os.environ.update({', '.join(variables)});"
        "import outer_part; print(outer_part.outer(1))"
    )
    done = python(tmp_path / "code", "-c", program)
    assert (done.stdout, done.stderr) == ("1122\n", "")


def test_closures_and_numbas_settings_are_part_of_the_key(monkeypatch):
    def reader(at):
        return kernel(lambda values: values[at])

    values = np.arange(9)[:3]
    assert [call(reader(at), values) for at in (1, 5, 1)] == [(1, False), (5, False), (1, True)]
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    with pytest.raises(IndexError):
        reader(5)(values)


@pytest.mark.parametrize("way", ["njit", "overload", "overload_method"])
def test_a_kernel_that_calls_code_we_cannot_see_is_not_stored(way, folder):
    def stub(x): ...

    if way == "overload_method":
        overload_method(numba.types.Integer, "tripled")(lambda x: lambda x: 3 * x)
        function = kernel(lambda x: x.tripled())
    else:
        overload(stub)(lambda x: lambda x: 3 * x)
        callee = stub if way == "overload" else numba.njit(lambda x: 3 * x)
        function = kernel(lambda x: callee(x))
    assert function(2) == 6 and not list(folder.glob("*"))


def test_every_built_in_kernel_can_be_stored(monkeypatch):
    from bench.kernels.caching import _KernelCache

    monkeypatch.undo()  # The modules that are imported here keep the usual cache folder.
    found = []
    for package in ("kernels", "measures", "methods", "models", "unlearning"):
        path = importlib.import_module(f"bench.{package}").__path__
        for module in pkgutil.walk_packages(path, f"bench.{package}."):
            source = Path(importlib.util.find_spec(module.name).origin).read_text("utf-8")
            if "kernels.compiling" in source:
                found += vars(importlib.import_module(module.name)).values()
    kernels = {id(f): f for f in found if isinstance(getattr(f, "_cache", None), _KernelCache)}
    assert len({function.fingerprint() for function in kernels.values()}) == len(kernels) > 40


def test_pruning_keeps_the_last_used_version_of_each_kernel(load, folder, tmp_path, capsys):
    for step in ("x + 7", "x + 8", "x + 9", "x + 8"):
        for path in folder.glob("*"):
            os.utime(path, (path.stat().st_mtime - 10,) * 2)
        load("x + 7", step).alone(1)
    load().alone(1.0)
    shutil.copy(next(folder.iterdir()), folder / "mine.kernel")
    assert main(["cache", "--prune", "--cache-dir", str(tmp_path)]) == 0
    assert "Removed 2 " in capsys.readouterr().out
    assert call(load("x + 7", "x + 8").alone, 1)[1] and call(load().alone, 1.0)[1]
    assert main(["cache", "--all", "--cache-dir", str(tmp_path)]) == 0
    assert [path.name for path in folder.iterdir()] == ["mine.kernel"]
