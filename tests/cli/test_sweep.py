import csv

import pytest

from bench.cli.main import main
from bench.runs.worker import Worker


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        *((f"forget_ratio=0.02,{v}", "above 0 and below 1") for v in (0, -1, 1, "nan")),
        ("method=ubrp", "Did you mean 'ubpr'"),
        ("+sisa.shard=3", "Did you mean 'sisa.shards'"),
        ("sede=1", "Did you mean 'seed'"),
        ("experiment=dmo", "Did you mean 'demo'"),
        ("threads=1,2", "cannot be swept"),
        ("timeout=0", "above 0"),
        ("seed=range(3,3)", "empty"),
        ("seed=interval(0,1)", "list the values"),
        ("method=glob(*)", "list the values"),
        ("seed=0,,1", "cannot be read"),
        ("=3", "not the name of an option"),
        ("a b=3", "not the name of an option"),
        ("seed:3", "Expected key=value"),
        ("--seed=3", "Unknown flag"),
        ("out=", "out is empty"),
        ("out=" + "x" * 300, "cannot be used"),
        (f"out={__file__}/x", "must be a folder"),
        (f"cache_dir={__file__}", "must be a folder"),
        ("out=${nowhere}", r"write \${"),
        ("out=a${", r"write \${"),
        ("plugins=[né.py]", "né.py does not exist"),
        ("hydra.sweep.dir=x", "out="),
        ("hydra/launcher=jobilb", "jobilb"),
        ("--config-dir=nowhere", "does not exist"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_input_stops_the_sweep_with_one_message(sweeps, capsys, argument, message):
    assert sweeps.run(argument) == 2
    said = capsys.readouterr()
    assert said.out == "" and said.err.count("Error:") == 1 and message in said.err
    assert not sweeps.out.exists()


def test_failing_jobs_leave_tracebacks_and_a_report_on_the_others(sweeps, capsys):
    assert sweeps.run("toy.act=raise", "seed=0,1", report=True) == 1
    with (sweeps.out / "results.csv").open() as file:
        rows = [(row["method"], row["status"]) for row in csv.DictReader(file)]
    assert sorted(rows) == sorted([("original", "ok"), ("retrain", "ok"), ("toy", "failed")] * 2)
    assert sum(b"raise RuntimeError" in text for text in sweeps.files().values()) == 2
    assert f"Report: {sweeps.out / 'report.html'}" in capsys.readouterr().out


def test_a_huge_learning_rate_fails_with_method_and_stage(sweeps):
    assert sweeps.run("method=ubpr", "bpr.learning_rate=1e9") == 1
    for method, row in sweeps.rows().items():
        assert row.reason.startswith(f"{method} failed at fit: NumericalError")


def test_an_existing_out_gets_only_what_is_missing_or_failed(sweeps, capsys, monkeypatch):
    assert sweeps.run("--dry-run") == 0 and not sweeps.out.exists()
    sweeps.run("toy.act=nothing,raise")
    capsys.readouterr()
    assert sweeps.run("toy.act=nothing,raise,print", "--dry-run") == 0
    *lines, total = capsys.readouterr().out.splitlines()
    assert [line[:6].strip() for line in lines] == ["done"] * 3 + ["to do"] * 2
    assert lines[3].endswith("toy.act=raise") and total == "5 runs, 3 already done"

    ran, run = [], Worker.run
    monkeypatch.setattr(Worker, "run", lambda self, job: ran.append(job) or run(self, job))
    models = {path: path.stat().st_ino for path in sweeps.cache.glob("models/*.safetensors")}
    sweeps.run("toy.act=nothing,raise,print")
    assert [job.start.spec.section("toy")["act"] for job in ran] == ["raise", "print"]
    # The original and the reseeded fit are kept. Retrain is timed anew in every sweep.
    assert sorted(path.stat().st_ino == inode for path, inode in models.items()) == [0, 1, 1]
    sweeps.run("toy.act=nothing,print")
    assert len(ran) == 2


def test_without_out_each_sweep_gets_a_new_folder(sweeps, monkeypatch):
    monkeypatch.chdir(sweeps.folder)
    assert [sweeps.run("out=null", "method=original") for _ in range(2)] == [0, 0]
    assert len(list(sweeps.folder.glob("results/runs/*/sweep.json"))) == 2


def test_an_unknown_command_gets_the_nearest(capsys):
    assert main(["cahce"]) == 2
    assert "Did you mean 'cache'" in capsys.readouterr().err
