"""Sweeps that are killed, run out of disk, find damaged files, or share a cache."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

#: Kills per way of killing. Raise it for a longer trial.
KILLS = int(os.environ.get("BENCH_TEST_KILLS", 3))


def kill_worker(sweeps, process):
    for pid in set(sweeps.group(process)) - {process.pid}:
        with suppress(psutil.NoSuchProcess):  # Python's resource tracker is no worker.
            if "resource_tracker" not in " ".join(psutil.Process(pid).cmdline()):
                os.kill(pid, signal.SIGKILL)


WAYS = {
    "ctrl-c": lambda _, process: os.killpg(process.pid, signal.SIGINT),
    "supervisor": lambda _, process: process.kill(),
    "group": lambda _, process: os.killpg(process.pid, signal.SIGKILL),
    "worker": kill_worker,
}


def finished(sweeps):
    return {path: text for path, text in sweeps.files().items() if b'"status": "ok"' in text}


@pytest.mark.parametrize("way", WAYS)
def test_a_sweep_killed_at_random_moments_ends_like_an_unbroken_one(sweeps, unbroken, way):
    (args, expected), chance = unbroken, random.Random(way)
    hits = 0
    for _ in range(KILLS):
        kept = finished(sweeps)
        if len(kept) == len(expected):
            assert sweeps.measures() == expected
            sweeps.out, sweeps.cache = (sweeps.out / name for name in ("next", "cache"))
            kept = {}
        # Moments count from the sweep's own progress, so that they suit any machine.
        goal = min(len(kept) + chance.randrange(3), len(expected) - 1)
        process = sweeps.start(*args)
        sweeps.wait_for(
            lambda p=process, goal=goal: (
                p.poll() is not None or (len(sweeps.group(p)) > 1 and len(finished(sweeps)) >= goal)
            )
        )
        time.sleep(chance.uniform(0, 0.05 if goal > len(kept) else 0.6))
        with suppress(ProcessLookupError):
            WAYS[way](sweeps, process)
        hits += process.wait() != 0
        sweeps.wait_for(lambda p=process: not sweeps.group(p))
        assert kept.items() <= sweeps.files().items()
    kept = finished(sweeps)
    assert hits and "Traceback" not in sweeps.log
    assert sweeps.run(*args) == 0
    assert kept.items() <= sweeps.files().items()
    assert sweeps.measures() == expected


def test_ctrl_c_says_how_to_go_on(sweeps):
    process = sweeps.start("toy.act=wait")
    sweeps.wait_for(sweeps.toy_pids)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 130
    assert f"out={sweeps.out}" in sweeps.log
    sweeps.wait_for(lambda: not sweeps.group(process))
    assert [row.status for row in sweeps.rows().values()] == ["ok", "ok", "failed"]


def test_a_worker_stuck_in_native_code_ends_with_its_supervisor(sweeps):
    process = sweeps.start("toy.act=hold_lock")
    sweeps.wait_for(sweeps.toy_pids)
    process.kill()
    sweeps.wait_for(lambda: not sweeps.group(process))
    assert not any(map(sweeps.alive, sweeps.toy_pids()))


def test_a_full_disk_is_named_and_loses_nothing(sweeps, unbroken):
    args, expected = unbroken
    assert sweeps.run(*args, "seed=0") == 0
    kept = sweeps.files()
    # Room for the list of runs, but for no model and no record.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (7500, 7500))"
    assert sweeps.start(*args, before=limit).wait() == 1
    assert f"File too large: '{sweeps.out / 'runs'}" in sweeps.log and "Traceback" not in sweeps.log
    assert sweeps.files() == kept and not list(sweeps.folder.rglob("*.partial"))
    assert sweeps.run(*args) == 0
    assert sweeps.measures() == expected


def test_damaged_records_are_named_and_damaged_models_rebuilt(sweeps, unbroken, capsys):
    args, expected = unbroken
    sweeps.run(*args)
    records, models = sorted(sweeps.files()), list(sweeps.cache.glob("models/*.safetensors"))
    for number, path in enumerate([*records[:3], *models, sweeps.out / "sweep.json"]):
        whole = path.read_bytes()
        path.write_bytes(
            [b"", whole[:-9], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]][number % 3]
        )
    kept = {path: path.read_bytes() for path in records[3:]}
    capsys.readouterr()
    assert sweeps.run(*args) == 0
    said = capsys.readouterr().err
    assert models and [str(path) in said for path in records] == [True] * 3 + [False] * 5
    assert kept.items() <= sweeps.files().items() and sweeps.measures() == expected


def test_a_job_that_goes_wrong_costs_only_its_own_row(sweeps):
    assert sweeps.run("toy.act=segfault,print,exit,nan,nothing") == 1
    rows = sweeps.rows()
    assert "toy crashed its process (SIGSEGV)" in rows.pop("segfault").reason
    assert "toy crashed its process (exit status 3)" in rows.pop("exit").reason
    assert rows.pop("nan").reason.startswith("toy failed at measure (ranking): Numerical")
    assert [row.status for row in rows.values()] == ["ok"] * 4


def test_a_timeout_ends_the_job_and_what_it_started(sweeps):
    sweeps.run()  # Any compiling happens here.
    assert sweeps.run("toy.act=spawn", "timeout=6") == 1
    assert "passed timeout=6 s" in sweeps.rows()["spawn"].reason
    assert sweeps.rows()["nothing"].status == "ok" and sweeps.toy_pids()
    sweeps.wait_for(lambda: not any(map(sweeps.alive, sweeps.toy_pids())))


def test_peak_memory_is_the_jobs_own(sweeps):
    assert sweeps.run("toy.act=allocate,nothing,leak,print") == 0
    peak = {act: row.measures["peak_rss_bytes"] for act, row in sweeps.rows().items()}
    assert min(peak["allocate"], peak["leak"]) > max(peak["nothing"], peak["print"]) + 300e6


def test_two_sweeps_train_a_shared_model_once(sweeps):
    args = ["method=tally", f"tally.folder={sweeps.folder}"]
    both = [sweeps.start(*args, f"out={sweeps.folder / name}") for name in "ab"]
    assert [process.wait() for process in both] == [0, 0]
    trainers = Counter(path.name.partition("-")[0] for path in sweeps.folder.glob("*.fit"))
    assert list(trainers.values()) == [1, 1, 1]  # The original, the twin and the reseeded one.
    assert sweeps.measures(sweeps.folder / "a") == sweeps.measures(sweeps.folder / "b")
