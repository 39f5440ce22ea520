"""The audit's models: which are shared, how they are counted, and what is computed again."""

import re
from collections import Counter

import pytest

import bench
from bench.data.dataset import Folders
from bench.models.bpr.model import BPR
from bench.plugins.registry import Registry
from bench.runs import pool_jobs
from bench.runs.config import Settings
from bench.runs.plan import plan_sweep
from bench.runs.scenario import Workbench
from bench.runs.store import Store
from bench.runs.sweep import run_sweep

SMALL = {"synthetic.users": 60, "synthetic.items": 120, "synthetic.interactions": 1000}
AUDIT = SMALL | {"measures.models": 4, "forget_ratio": 0.05, "bpr.dim": 8}
ATTACK = """
import bench
class Mine(bench.Attack):
    name = "mine"
    def features(self, probe):
        return {}
"""


@pytest.fixture
def workbench(tmp_path):
    return Workbench(Registry(), Folders.choose(cache=tmp_path))


@pytest.fixture
def fits(monkeypatch):
    """How often BPR is fitted with each seed and data."""
    made, fit = Counter(), BPR.fit

    def counted(self, data):
        made[self.seed, data.codes.tobytes()] += 1
        return fit(self, data)

    monkeypatch.setattr(BPR, "fit", counted)
    return made


def audited(workbench, *methods, **keys):
    configs = [AUDIT | {"method": method} | keys for method in methods]
    return pool_jobs.audited(plan_sweep(configs, workbench).runs, workbench)


def needed(workbench, *methods, **keys):
    """The announced fits and models."""
    line = pool_jobs.announcement(audited(workbench, *methods, **keys), workbench)
    return tuple(map(int, re.findall(r"\d+", line)[:2]))


def test_editing_methods_share_the_announced_fits_and_more_seeds_add_only_theirs(workbench, fits):
    # Two for each seed, and one to check exactness. Retrain is settled by the first seed.
    assert needed(workbench, "ubpr", "ifru") == (2 * 4 + 1, 3 * 8 + 2)
    specs = audited(workbench, "ubpr", "ifru")
    for jobs_of in (pool_jobs.first_jobs, pool_jobs.later_jobs):
        for job in jobs_of(specs, workbench):
            pool_jobs.PoolJob.from_json(job.to_json()).run(workbench, {})
    assert len(fits) == 9 and len({seed for seed, _ in fits}) == 4
    assert needed(workbench, "ubpr", "ifru") == ()
    assert needed(workbench, "ubpr", "scif") == (0, 8)
    assert needed(workbench, "ubpr", **{"measures.models": 6}) == (4, 2 * 4)


def test_no_pool_is_made_unless_a_column_needs_it(workbench, fits):
    for keys in ({"audit": "basic"}, {"measures.only": ["ndcg@10"]}):
        assert needed(workbench, "ubpr", **keys) == ()
        records = run_sweep([AUDIT | keys], workbench)
        assert all(one.status == "ok" and "verdict" not in one.texts for one in records)
    assert {seed for seed, _ in fits} <= {0, bench.hashing.other_seed(0, "reseed")}


@pytest.mark.parametrize("seeds", [0, 3, 257, 10**9])
def test_an_absurd_number_of_seeds_is_refused_before_any_fit(workbench, fits, seeds):
    with pytest.raises(bench.InputError, match=r"measures\.models"):
        run_sweep([AUDIT | {"measures.models": seeds}], workbench)
    assert not fits


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "receraser", "receraser.shards": 2, "receraser.epochs": 3, "forget": "users"},
        {"method": "sisa", "sisa.shards": 2, "forget": "items", "requests": 2},
        {"method": "sisa", "sisa.shards": 2, "forget": "items", "model": "ease"},
        {"method": "svd_perturb", "svd.rank": 4, "forget": "category"},
        {"method": "decremental", "model": "ease", "forget": "users", "requests": 3},
        {"method": "replay", "forget": "items", "audit": "full"},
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
    records = {record.spec.method: record for record in run_sweep([AUDIT | keys], workbench)}
    for record in records.values():
        assert record.status == "ok", record.traceback
        low, high = record.intervals["audit_auc"]
        assert 0 <= low <= record.measures["audit_auc"] <= high <= 1
        assert (
            ("klom" in record.measures) == ("relearn_auc" in record.measures) == ("audit" in keys)
        )
    sentences = [record.details["audit"]["sentence"] for record in records.values()]
    exact = {name for name, record in records.items() if record.texts["verdict"] == "exact"}
    assert exact == set(records) & {"retrain", "reseed", "sisa", "decremental"}, sentences


def test_a_busy_machine_does_not_cost_an_exact_method_its_verdict(workbench, monkeypatch):
    monkeypatch.setattr("bench.runs.clock.once", lambda call: (call(), 60.0))
    record = run_sweep([AUDIT | {"method": "sisa", "sisa.shards": 2}], workbench)[-1]
    assert record.texts["verdict"] == "exact" and record.measures["speedup"] > 0


def test_a_remainder_leaks_where_nothing_is_random(workbench):
    record = run_sweep([AUDIT | {"method": "svd_perturb", "svd.rank": 4}], workbench)[-1]
    assert record.texts["verdict"] == "leaks"
    assert "% of the influence that is left" in record.details["audit"]["sentence"]


def test_a_queue_gets_the_worst_verdict_on_its_way(tmp_path):
    class Late(bench.Method):
        """Retrains only at the last request."""

        name = "late"

        def unlearn(self, fitted, request, retained):
            return self.model.fit(retained) if len(retained) <= self.last else fitted

    workbench = Workbench(Registry(classes=[Late]), Folders.choose(cache=tmp_path))
    config = AUDIT | {"method": "late", "requests": 2, "forget_ratio": 0.2, "measures.models": 8}
    design = workbench.scenario(plan_sweep([config], workbench).runs[0].spec).design
    Late.last = len(design.train) - len(design.positions)
    record = run_sweep([config], workbench)[-1]
    assert record.measures["audit_auc"] == 0.5 and record.texts["verdict"] == "leaks"
    assert record.details["audit"]["sentence"].startswith("After 1 of the 2 requests")


def test_an_added_or_edited_attack_computes_only_itself(tmp_path, fits):
    def sweep(source=None, name="mine.py"):
        plugins = [str(tmp_path / name)] * bool(source)
        (tmp_path / name).write_text(ATTACK.format(source))
        workbench = Workbench(Registry(plugins), Folders.choose(cache=tmp_path))
        return run_sweep([AUDIT | {"method": "ubpr"}], workbench, out=tmp_path / "out")[-1]

    first, before = sweep(), fits.copy()
    blind = sweep("0 * probe.pair_scores")
    seeing = sweep("probe.pair_scores + 0", "other.py")
    # Only Retrain fits again, as that is how it serves a request.
    assert fits.keys() == before.keys() and len(fits - before) == 2
    assert blind.measures["mine_auc"] == 0.5
    assert seeing.measures["mine_auc"] == first.measures["lira_auc"]
    for name in ("lira_auc", "ndcg@10", "unlearn_seconds"):
        assert first.measures[name] == blind.measures[name] == seeing.measures[name]
    stored = Store(tmp_path / "out").load().records
    assert len(stored) == 3 and not any(record.stale for record in stored)


def test_features_of_the_wrong_shape_fail_the_run_with_their_cause(tmp_path):
    (tmp_path / "mine.py").write_text(ATTACK.format("[1.0, 2.0]"))
    workbench = Workbench(Registry([str(tmp_path / "mine.py")]), Folders.choose(cache=tmp_path))
    assert "mine.features must give a value or a row" in run_sweep([AUDIT], workbench)[-1].reason


def test_joblib_makes_the_models_as_jobs_and_gives_the_same_result(workbench, tmp_path):
    from bench.runs.executors.parallel import JoblibExecutor

    class Counting(JoblibExecutor):
        def run(self, jobs, ended, began=None):
            super().run(jobs, ended, began)
            left.append((len(jobs), needed(workbench, "ubpr")))

    left, executor = [], Counting(Settings(cache_dir=str(tmp_path)), n_jobs=2)
    config = AUDIT | {"method": "ubpr"}
    spread = run_sweep([config], workbench, executor)
    assert left[:2] == [(3, (6, 12)), (6, ())]
    alone = run_sweep([config], Workbench(Registry(), Folders.choose(cache=tmp_path / "other")))
    assert [r.measures["lira_auc"] for r in spread] == [r.measures["lira_auc"] for r in alone]
