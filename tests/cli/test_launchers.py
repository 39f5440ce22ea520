import os
import signal

import pytest

from bench.runs import clock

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


def test_a_job_that_kills_joblibs_process_costs_only_its_row(sweeps):
    assert sweeps.start(*JOBLIB, "toy.act=kill_parent,segfault,nothing").wait() == 1
    rows = sweeps.rows()
    assert "The launcher lost the job" in rows.pop("kill_parent").reason
    assert "SIGSEGV" in rows.pop("segfault").reason
    assert [row.status for row in rows.values()] == ["ok"] * 3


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


def test_a_folder_that_hydra_would_interpolate_is_refused(sweeps, capsys):
    assert sweeps.run(*JOBLIB, rf"out={sweeps.out}\${{x}}") == 2
    assert "cannot use a path with ${" in capsys.readouterr().err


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
