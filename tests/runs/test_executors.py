"""Every executor with jobs that are no runs, and Slurm's with stand-ins for its commands."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from bench.plugins.registry import Registry
from bench.runs.config import Settings
from bench.runs.executors.in_process import InProcessExecutor
from bench.runs.executors.one_worker import WorkerExecutor
from bench.runs.job import Job
from bench.runs.scenario import Workbench
from bench.runs.sweep import run_sweep

#: sbatch keeps its one job, and squeue runs it. sbatch and srun note their variables.
COMMANDS = {
    "sbatch": 'cp "$1" "$HERE/script"; env > "$HERE/sbatch.env"; echo Submitted batch job 7',
    "squeue": """export SLURM_JOB_ID=7 SLURM_CPUS_PER_TASK=3 SLURM_NTASKS=1 SLURM_PROCID=0
        [ -n "$LOSE" ] || bash "$HERE/script" >&2""",
    "srun": f"""env > "$HERE/srun.env"
        while [ "$1" != "{sys.executable}" ]; do shift; done; exec "$@" """,
    "scancel": "",
}


@dataclass
class Variable(Job):
    """Reads an environment variable."""

    name: str

    def run(self, workbench, environment):
        return os.environ[self.name]

    def to_json(self):
        return self.name

    @classmethod
    def from_json(cls, stored):
        return cls(stored)


def outcomes(executor, *names):
    found = {}
    executor.run([Variable(name) for name in names], lambda job, o: found.update({job.name: o}))
    return found


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    pytest.importorskip("submitit")
    from bench.runs.executors.slurm import SlurmExecutor

    for name, text in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HERE", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    return lambda **given: SlurmExecutor(Settings(), "", tmp_path / "jobs", given, tmp_path, print)


@pytest.mark.parametrize("kind", ["in process", "worker", "joblib"])
def test_any_job_runs_and_one_that_raises_costs_only_itself(kind, monkeypatch):
    monkeypatch.setenv("GIVEN", "é")
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    if kind == "joblib":
        pytest.importorskip("joblib")
        from bench.runs.executors.parallel import JoblibExecutor

        executor = JoblibExecutor(Settings(), n_jobs=2)
    elif kind == "worker":
        executor = WorkerExecutor(Settings())
    else:
        executor = InProcessExecutor(Workbench(Registry(), Settings().folders))
    found = outcomes(executor, "ABSENT", "GIVEN", "OMP_WAIT_POLICY")
    assert found["ABSENT"].problem == "failed: KeyError: 'ABSENT'"
    assert (found["GIVEN"].value, found["GIVEN"].problem) == ("é", "")
    assert found["OMP_WAIT_POLICY"].value == (None if kind == "in process" else "passive")


def test_the_users_wait_policy_is_kept(monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "active")
    found = outcomes(WorkerExecutor(Settings()), "OMP_WAIT_POLICY")
    assert found["OMP_WAIT_POLICY"].value == "active"


def test_sweeps_without_a_folder_share_their_data_and_write_no_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workbench = Workbench(Registry(), Settings(cache_dir="cache").folders)
    config = {"synthetic.users": 60, "synthetic.items": 120, "synthetic.interactions": 900}
    config |= {"model": "svd", "method": "svd_perturb", "svd.rank": 4, "forget_ratio": 0.02}
    loaded = []
    for sweeps in (1, 2):
        records = run_sweep([config | {"svd_perturb.sweeps": sweeps}], workbench)
        assert [record.status for record in records] == ["ok"] * 3
        assert records[-1].spec.section("svd_perturb")["sweeps"] == sweeps
        loaded.append(workbench.scenario(records[-1].spec))
    assert loaded[0] is loaded[1] and not list(tmp_path.rglob("*.json"))


def test_a_finished_job_is_not_lost_while_nfs_denies_its_file(slurm, monkeypatch):
    """The client's cache hides the file for a minute after the job has ended."""
    clock, read = [0.0], Path.read_bytes

    def cached_read(path):
        if path.name == "0.json" and clock[0] < 60:
            raise FileNotFoundError(path)
        return read(path)

    executor = slurm()
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    monkeypatch.setattr(Path, "read_bytes", cached_read)
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.append(clock.pop() + seconds))
    found = outcomes(executor, "OMP_WAIT_POLICY")["OMP_WAIT_POLICY"]
    assert (found.value, found.problem) == ("passive", "") and clock[0] >= 60


def test_srun_is_given_the_jobs_cpus(slurm):
    found = outcomes(slurm(cpus_per_task=3, setup=["export OWN=1"]), "SRUN_CPUS_PER_TASK")
    assert found["SRUN_CPUS_PER_TASK"].value == "3"
    assert "OWN=1" in (Path(os.environ["HERE"]) / "srun.env").read_text().splitlines()


@pytest.mark.parametrize(
    ("given", "flag"),
    [
        ({"mem_per_cpu": None}, "--mem=8GB"),
        ({"mem_per_cpu": "2G"}, "--mem-per-cpu=2G"),
        ({"mem_per_gpu": "2G"}, "--mem-per-gpu=2G"),
        ({"additional_parameters": {"mem-per-cpu": "2G"}}, "--mem-per-cpu=2G"),
    ],
)
def test_slurm_gets_one_request_for_memory(slurm, tmp_path, monkeypatch, given, flag):
    monkeypatch.setenv("LOSE", "1")
    assert "job 7 was cancelled" in outcomes(slurm(mem_gb=8, **given), "HOME")["HOME"].problem
    words = (tmp_path / "script").read_text().split()
    assert [word for word in words if word.startswith("--mem")] == [flag]


def test_a_job_that_submits_passes_on_only_the_users_variables(slurm, tmp_path, monkeypatch):
    users = {"SLURM_CONF": "/a/slurm.conf", "SBATCH_ACCOUNT": "ours", "LOSE": "1"}
    jobs = {"SLURM_JOB_ID": "3", "SLURM_MEM_PER_CPU": "9", "SLURM_CPU_BIND": "quiet"}
    for name, value in (users | jobs).items():
        monkeypatch.setenv(name, value)
    outcomes(slurm(), "HOME")
    seen = dict(line.partition("=")[::2] for line in (tmp_path / "sbatch.env").read_text().split())
    assert users.items() <= seen.items() and not jobs.keys() & seen.keys()
    assert (users | jobs).items() <= os.environ.items()
