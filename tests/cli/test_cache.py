import os
import re
import time

import pytest
from filelock import FileLock

from bench.cli.main import main

#: Each file's age in days. Each has 1 MB.
OURS = {
    f"models/{'a' * 24}.safetensors": 40,
    f"data/{'b' * 24}.safetensors": 20,
    f"models/{'c' * 24}.safetensors": 1,
    f"kernels/{'d' * 24}-{'1' * 24}.kernel": 5,
    f"kernels/{'d' * 24}-{'2' * 24}.kernel": 2,
    f"models/.{'f' * 32}.partial": 1,
}
OTHERS = {
    f"models/.{'0' * 32}.partial": 0,  # Still being written.
    "models/mine.safetensors": 99,
    "data/ratings.csv": 99,
    "downloads/ml-1m/ratings.dat": 99,
    "kernels/another_project/f-1.py311.nbi": 99,
    f"kernels/{'d' * 24}/bpr_1/notes.txt": 99,
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    for name, days in (OURS | OTHERS).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(10**6))
        os.utime(tmp_path / name, (time.time() - days * 86400,) * 2)
    return tmp_path


@pytest.mark.parametrize(
    ("flags", "left"),
    [
        ([], "abcdef"),
        (["--all", "--dry-run"], "abcdef"),
        (["--prune"], "abce"),
        (["--older-than", "30d"], "bce"),
        (["--max-size", "2.5MB"], "ce"),
        (["--all"], ""),
    ],
)
def test_pruning_takes_what_was_asked_and_nothing_else(cache, capsys, flags, left):
    assert main(["cache", *flags]) == 0
    kept = [key for key, name in zip("abcdef", OURS, strict=True) if (cache / name).exists()]
    assert kept == list(left) and all((cache / name).exists() for name in OTHERS)
    total = capsys.readouterr().out.splitlines()[-1]
    assert total.split() == ["total", str(len(left)), f"{len(left)}.0", "MB"]


def test_a_model_in_use_is_kept(cache, capsys):
    model = cache / next(iter(OURS))
    with FileLock(model.with_suffix(".lock")):
        assert main(["cache", "--all"]) == 0
    assert model.exists() and "Kept 1 in use" in capsys.readouterr().out


@pytest.mark.parametrize("flag", ["--older-than=30", "--max-size=-1GB", "--cache-dir=nowhere"])
def test_bad_flags_remove_nothing(cache, flag):
    assert main(["cache", "--all", flag]) == 2
    assert all((cache / name).exists() for name in OURS)


def test_a_sweep_survives_constant_pruning(sweeps, unbroken, monkeypatch, capsys):
    args, expected = unbroken
    process = sweeps.start(*args)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(sweeps.folder))  # Spares the real kernels.
    monkeypatch.setenv("BENCH_CACHE_DIR", str(sweeps.cache))
    sweeps.wait_for(lambda: main(["cache", "--all"]) or process.poll() is not None)
    assert process.wait() == 0 and sweeps.measures() == expected
    assert re.search("Removed [1-9]", capsys.readouterr().out)
