"""The audit's models: which are shared, how they are counted, and that they resume."""

import pytest

from bench.data.dataset import Folders
from bench.models.bpr.model import BPR
from bench.plugins.registry import Registry
from bench.runs.audit_jobs import AuditJob, audit_work
from bench.runs.config import Settings
from bench.runs.plan import plan_sweep
from bench.runs.scenario import Workbench
from bench.runs.sweep import run_sweep

SMALL = {"synthetic.users": 60, "synthetic.items": 120, "synthetic.interactions": 1000}
AUDIT = SMALL | {"audit": "lira", "measures.models": 4, "forget_ratio": 0.05, "bpr.dim": 8}


@pytest.fixture
def workbench(tmp_path):
    return Workbench(Registry(), Folders.choose(cache=tmp_path))


def needed(workbench, *methods, **keys):
    configs = [AUDIT | {"method": method} | keys for method in methods]
    return audit_work(plan_sweep(configs, workbench).runs, workbench)


def test_the_count_is_that_of_the_fits_made_and_no_seed_is_on_both_sides(workbench, monkeypatch):
    fits, fit = [], BPR.fit
    monkeypatch.setattr(
        BPR,
        "fit",
        lambda self, data: fits.append((self.settled(data).seed, len(data))) or fit(self, data),
    )
    work = needed(workbench, "ubpr", "ifru")
    # On all the data, on the retained data, and for each of Retrain's and reseed's requests.
    assert (work.fits, work.unlearnings, len(work.jobs)) == (5 * 4, 5 * 4, 4)
    AuditJob.from_json(work.jobs[0].to_json()).run(workbench, {})
    assert needed(workbench, "ubpr", "ifru").fits == 3 * 5
    for job in work.jobs:
        job.run(workbench, {})
    assert len(set(fits)) == work.fits and len({seed for seed, _ in fits}) == 4 * 4
    further = needed(workbench, "ubpr", "scif")
    assert (further.fits, further.unlearnings) == (0, 4)
    assert needed(workbench, "ubpr", forget_ratio=0.1).fits == 4 * 4
    assert needed(workbench, "ubpr", audit="full") is None


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "receraser", "receraser.shards": 2, "receraser.epochs": 3, "forget": "users"},
        {"method": "sisa", "sisa.shards": 2, "forget": "items", "requests": 2},
        {"method": "svd_perturb", "svd.rank": 4, "forget": "category"},
        {
            "method": "finetune",
            "model": "wmf",
            "wmf.dim": 8,
            "forget": "poison",
            "poison.filler": 9,
        },
    ],
    ids=lambda keys: keys["method"],
)
def test_it_works_for_every_kind_of_method_model_and_request(workbench, keys):
    for record in run_sweep([AUDIT | keys], workbench):
        assert record.status == "ok", record.traceback
        low, high = record.intervals["lira_auc"]
        assert 0 <= low <= record.measures["lira_auc"] <= high <= 1


def test_joblib_makes_the_models_as_jobs_and_gives_the_same_result(workbench, tmp_path):
    pytest.importorskip("joblib")
    from bench.runs.executors.parallel import JoblibExecutor

    class Counting(JoblibExecutor):
        def run(self, jobs, ended, began=None):
            super().run(jobs, ended, began)
            left.append((len(jobs), needed(workbench, "ubpr").fits))

    left, executor = [], Counting(Settings(cache_dir=str(tmp_path)), n_jobs=2)
    spread = run_sweep([AUDIT], workbench, executor)
    assert left[0] == (4, 0)
    alone = run_sweep([AUDIT], Workbench(Registry(), Folders.choose(cache=tmp_path / "other")))
    assert [r.measures["lira_auc"] for r in spread] == [r.measures["lira_auc"] for r in alone]
