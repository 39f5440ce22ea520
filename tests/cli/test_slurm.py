"""Against a real Slurm: `.ci/slurm python -m pytest tests/cli/test_slurm.py`."""

import os
import signal
import subprocess

import psutil
import pytest

pytestmark = [
    pytest.mark.skipif("SLURM_CONF" not in os.environ, reason="needs Slurm: run under .ci/slurm"),
]
SLURM = ["hydra/launcher=slurm", "hydra.launcher.cpus_per_task=1"]


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def waiting_job(sweeps, count=1):
    """The id of the job in which the toy has started to wait."""
    sweeps.wait_for(lambda: len(sweeps.toy_pids()) >= count)
    (pid,) = filter(sweeps.alive, sweeps.toy_pids())
    variables = psutil.Process(pid).environ()
    return f"{variables['SLURM_ARRAY_JOB_ID']}_{variables['SLURM_ARRAY_TASK_ID']}"


def test_slurm_gives_the_same_measures(sweeps, unbroken):
    args, expected = unbroken
    sweeps.out = sweeps.folder / "l'été (1) a b"
    assert sweeps.run(*args, "seed=0", "hydra/launcher=submitit_slurm") == 0
    found = sweeps.measures()
    assert len(found) == 4 and found.items() <= expected.items()
    # The jobs share their fits as the runs of one process do.
    cached = len(list(sweeps.cache.glob("models/*.safetensors")))
    sweeps.out, sweeps.cache = sweeps.folder / "local", sweeps.folder / "local cache"
    assert sweeps.run(*args, "seed=0") == 0
    assert cached == len(list(sweeps.cache.glob("models/*.safetensors"))) > 0


@pytest.mark.parametrize(
    "order",
    [("scontrol", "requeue"), ("scancel", "--signal=USR2")],
    ids=["pre-empted", "near its time limit"],
)
def test_a_job_requeued_in_mid_run_finishes(sweeps, order):
    process = sweeps.start(*SLURM, "toy.act=wait")
    job = waiting_job(sweeps)
    slurm(*order, job)
    sweeps.wait_for(lambda: not any(map(sweeps.alive, sweeps.toy_pids())))
    sweeps.wait_for(
        lambda: process.poll() or "PENDING" in slurm("squeue", "--format=%T", "-j", job)
    )
    assert process.poll() is None, sweeps.log
    # Slurm holds a requeued job back for two minutes. A start in the very second of the requeueing
    # would be refused, as "Job credential revoked".
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+2")
    assert waiting_job(sweeps, 2) == job
    sweeps.release_toy()
    assert process.wait() == 0 and "failed" not in sweeps.log
    assert len(sweeps.measures()) == 3


def test_a_lost_job_costs_only_its_row(sweeps):
    args = ["toy.act=kill_parent,nothing", *SLURM]
    assert sweeps.run(*args, report=True) == 1
    rows = sweeps.rows()
    reason = rows.pop("kill_parent").reason
    assert "left no record" in reason and os.access(reason.partition("log is ")[2], os.R_OK)
    assert [row.status for row in rows.values()] == ["ok"] * 3
    assert (sweeps.out / "report.html").exists()


def test_a_second_command_adopts_the_jobs_and_ctrl_c_cancels_them(sweeps):
    first = sweeps.start(*SLURM, "toy.act=wait")
    job = waiting_job(sweeps)
    first.kill()
    second = sweeps.start(*SLURM, "toy.act=wait")
    sweeps.wait_for(lambda: "earlier Slurm jobs" in sweeps.log)
    os.killpg(second.pid, signal.SIGINT)
    assert second.wait() == 130 and "Cancelled the Slurm jobs" in sweeps.log
    sweeps.wait_for(lambda: job not in slurm("squeue", "--format=%i").split())
    assert sweeps.log.count("Submitted") == 1 and not any(map(sweeps.alive, sweeps.toy_pids()))


def test_a_refused_submission_is_bad_input(sweeps, capsys):
    assert sweeps.run(*SLURM, "hydra.launcher.partition=nowhere") == 2
    assert "invalid partition" in capsys.readouterr().err.lower()
