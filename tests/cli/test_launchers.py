import os
import signal

import pytest

from bench.cli.composing import compose_sweep
from bench.cli.launching import executor_for
from bench.runs import clock
from bench.runs.config import Settings

pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]


def test_joblib_gives_the_same_measures_on_divided_cores(sweeps, unbroken, capsys):
    args, expected = unbroken
    sweeps.out = sweeps.folder / "l'été (1) = a b"
    assert sweeps.run(*args, *JOBLIB) == 0
    assert sweeps.measures() == expected
    for row in sweeps.rows().values():
        assert row.environment["threads"] == max(1, clock.cores() // 2)
        assert row.environment["shared_cores"]
    said = capsys.readouterr()
    assert said.out == "" and "[8/8]" in said.err


def test_under_joblib_a_crash_or_its_timeout_costs_only_one_row(sweeps):
    sweeps.run()  # Any compiling happens here.
    assert sweeps.run(*JOBLIB, "hydra.launcher.timeout=8", "toy.act=wait,segfault,print") == 1
    rows = sweeps.rows()
    assert "passed timeout=8 s" in rows.pop("wait").reason
    assert "SIGSEGV" in rows.pop("segfault").reason
    assert [row.status for row in rows.values()] == ["ok"] * 4


def test_under_submitit_local_a_lost_job_costs_only_its_row(sweeps):
    sweeps.out = sweeps.folder / "${x}"
    out = rf"out={sweeps.folder}/\${{x}}"
    assert sweeps.run("hydra/launcher=submitit_local", "toy.act=kill_parent", out) == 1
    rows = sweeps.rows()
    reason = rows.pop("kill_parent").reason
    assert "left no record" in reason and os.access(reason.partition("log is ")[2], os.R_OK)
    assert [(r.status, r.environment["shared_cores"]) for r in rows.values()] == [("ok", True)] * 2


def test_jobs_inherit_hydras_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("OURS", "before")
    sweep = compose_sweep([*JOBLIB, "+hydra.job.env_set.OURS=${hydra.job.name}"], False)
    executor_for(sweep, Settings(), tmp_path, "")
    assert os.environ["OURS"] == "bench"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_joblib_leaves_no_process_behind_and_resumes(sweeps, number):
    process = sweeps.start(*JOBLIB, "toy.act=wait")
    sweeps.wait_for(lambda: sweeps.toy_pids() and len(sweeps.files()) == 2)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert process.wait() == (130 if number == signal.SIGINT else -number)
    sweeps.wait_for(lambda: not sweeps.group(process))
    assert "Traceback" not in sweeps.log
    kept = sweeps.files()
    sweeps.release_toy()
    assert sweeps.run("toy.act=wait") == 0
    assert kept.items() < sweeps.files().items()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*JOBLIB, "hydra.launcher.n_jobs=0"], "1 or more"),
        ([*JOBLIB, "hydra.launcher.batch_size=all"], "auto, or 1 or more"),
        ([*JOBLIB, "hydra.launcher.pre_dispatch=0"], "like 2*n_jobs"),
        (["hydra/launcher=submitit_local", "hydra.launcher.nodes=2"], "one process"),
        (["hydra.launcher._target_=my.Launcher"], "Launcher is not supported"),
    ],
)
def test_a_launcher_that_cannot_work_is_refused(sweeps, capsys, words, message):
    assert sweeps.run(*words) == 2
    assert message in capsys.readouterr().err and not sweeps.out.exists()


@pytest.mark.parametrize("launcher", ["submitit_slurm", "slurm"])
def test_slurm_without_sbatch_is_refused(sweeps, launcher, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(sweeps.folder))
    assert sweeps.run(f"hydra/launcher={launcher}") == 2
    assert "needs sbatch" in capsys.readouterr().err and not sweeps.out.exists()
    assert sweeps.run(f"hydra/launcher={launcher}", "--dry-run") == 0


@pytest.mark.parametrize(("launcher", "package"), [("joblib", "joblib"), ("slurm", "submitit")])
def test_a_missing_launcher_package_is_named(sweeps, launcher, package):
    hidden = "import hydra_plugins; hydra_plugins.__path__ = []"
    assert sweeps.start(f"hydra/launcher={launcher}", before=hidden).wait() == 2
    assert f"pip install hydra-{package}-launcher" in sweeps.log
