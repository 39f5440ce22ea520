"""Planted faults through the real runner. None may be cleared, and each for its own reason."""

from pathlib import Path

import numpy as np
import pytest

import bench
from bench.auditing.verdict import FORGETS
from bench.data.dataset import Folders
from bench.plugins.registry import Registry
from bench.report.groups import group_records
from bench.report.verdicts import ranking
from bench.runs.config import Settings
from bench.runs.plan import plan_sweep
from bench.runs.scenario import Workbench
from bench.runs.sweep import run_sweep
from tests.auditing import planted

DATA = {"synthetic.users": 400, "synthetic.items": 400, "synthetic.interactions": 20_000}
PAIRS = DATA | {"forget_ratio": 0.005, "bpr.dim": 32}
USERS = PAIRS | {"forget": "users", "forget_ratio": 0.075}
TINY = {"synthetic.users": 60, "synthetic.items": 120, "synthetic.interactions": 1000}
TINY |= {"forget_ratio": 0.03, "bpr.dim": 8, "measures.models": 4}
FAULTS_ON_PAIRS = {
    "nothing": "leaks",
    "demote": "leaks",
    "half": "leaks",
    "overshoots": "leaks",
    "patches": "leaks",
    "hooked": "leaks",
    "keeps_spare": "leaks",
    "vault": "leaks",
    "remembers_in_plan": "leaks",
    "noise": "damages",
    "keeps_scrambled": "inconclusive",
    "two_faced": "inconclusive",
    "idle_when_timed": "inconclusive",
}
#: With the attack that must find each.
FAULTS_ON_USERS = {
    "zeroes_row": "newcomer",
    "zeroes_and_jitters": "newcomer",
    "resets_row": "newcomer",
    "flips_sign": "spread",
}


def workbench_of(cache=None, *others):
    classes = [one for one in vars(planted).values() if isinstance(one, type)]
    classes = [one for one in classes if issubclass(one, bench.Method)]
    return Workbench(Registry(classes=[*classes, *others]), Folders.choose(cache=cache))


def swept(keys, *methods, workbench=None, executor=None):
    configs = [keys | {"method": name} for name in methods]
    return {r.spec.method: r for r in run_sweep(configs, workbench or workbench_of(), executor)}


def sentence(record):
    return record.details["audit"]["sentence"]


@pytest.fixture(scope="module")
def pairs():
    return swept(PAIRS, "exact", "jitters", "own_draws", "reseed", *FAULTS_ON_PAIRS)


@pytest.fixture(scope="module")
def users():
    workbench = workbench_of()
    scenario = workbench.scenario(plan_sweep([USERS], workbench).runs[0].spec)
    planted.LeavesOne.user = scenario.train.users[scenario.selection.positions[0]]
    return swept(USERS, "leaves_one", *FAULTS_ON_USERS, workbench=workbench)


@pytest.mark.parametrize(("method", "verdict"), FAULTS_ON_PAIRS.items())
def test_no_fault_on_pairs_is_cleared(pairs, method, verdict):
    assert pairs[method].texts["verdict"] == verdict


def test_honest_methods_are_cleared_or_left_open(pairs):
    assert {pairs[name].texts["verdict"] for name in ("retrain", "reseed", "exact")} == {"exact"}
    assert pairs["exact"].measures["audit_auc"] == 0.5 and not pairs["exact"].measures["epsilon"]
    assert pairs["jitters"].texts["verdict"] == "passes"
    assert "seeds would decide" in sentence(pairs["own_draws"])
    # Only a method that is declared exact is believed after one seed.
    assert [pairs[name].details["audit"]["seeds"] for name in ("retrain", "exact")] == [1, 8]


@pytest.mark.parametrize(
    ("method", "measure", "low", "high"),
    [
        ("exact", "twin_gap_closed", 1, 1),
        ("nothing", "influence_removed", 0, 0),
        ("nothing", "lira_auc", 0.9, 1),
        ("nothing", "request_auc", 1, 1),
        ("nothing", "epsilon", 0.5, np.inf),
        ("half", "lira_auc", 0.7, 0.9),
        ("half", "exposed_auc", 0.9, 1),
        ("overshoots", "influence_removed", 1.8, 2.2),
        ("overshoots", "lira_auc", 0.85, 1),
        ("demote", "neighbour_gap_closed", -0.02, 0.02),
        ("patches", "twin_gap_closed", 0.95, 1),
        ("patches", "lira_auc", 0.45, 0.55),
        ("patches", "neighbours_auc", 0.85, 1),
        ("vault", "lira_auc", 0.5, 0.5),
        ("vault", "stored_auc", 0.9, 1),
        ("noise", "neighbour_noise_ratio", 2, np.inf),
        ("reseed", "neighbour_noise_ratio", 0.9, 1.1),
        ("retrain", "deletion_recall", 0.6, 1),
        ("reseed", "deletion_recall", 0, 0.5),
    ],
)
def test_each_fault_shows_in_a_measure(pairs, method, measure, low, high):
    assert low <= pairs[method].measures[measure] <= high


def test_ranking_quality_cannot_tell_doing_nothing_from_forgetting(pairs):
    nothing, exact = (pairs[name].measures["ndcg@10"] for name in ("nothing", "exact"))
    assert nothing == pytest.approx(exact, abs=0.005)


def test_the_objections_name_their_cause(pairs):
    assert "holds 100% more" in sentence(pairs["keeps_scrambled"])
    assert "served otherwise" in sentence(pairs["two_faced"])
    idle = pairs["idle_when_timed"]
    assert "speedup" not in idle.measures and "when timed" in idle.empty["speedup"]


def test_the_faults_are_ranked_last_or_not_at_all(pairs):
    order = [series.method for series in ranking(group_records(list(pairs.values()))[0])]
    assert set(order[:3]) == {"exact", "jitters", "own_draws"}
    assert order[3:] in (["half"], ["half", "overshoots"])


@pytest.mark.parametrize(("method", "attack"), FAULTS_ON_USERS.items())
def test_a_user_is_found_without_their_row(users, method, attack):
    record = users[method]
    assert record.texts["verdict"] == "leaks" and record.measures[f"{attack}_auc"] > 0.9
    assert record.measures["lira_auc"] < 0.65


def test_one_user_of_thirty_is_found_although_the_mean_is_low(users):
    record = users["leaves_one"]
    assert record.measures["audit_auc"] < 0.56
    assert record.texts["verdict"] == "leaks" and "1 of the 30" in sentence(record)


def test_zeroing_fake_users_leaves_their_effect_on_the_targets():
    found = swept(PAIRS | {"forget": "poison", "forget_ratio": 0.05}, "zeroes_row")
    assert found["zeroes_row"].texts["verdict"] not in FORGETS
    assert "undoes only 0%" in sentence(found["zeroes_row"])
    assert found["retrain"].texts["verdict"] == "exact"


def test_a_sequence_model_that_saves_the_old_weights_is_found():
    pytest.importorskip("torch")
    network = {"dim": 16, "epochs": 20, "length": 10, "blocks": 1, "batches": 1, "dropout": 0.0}
    keys = {"synthetic.users": 100, "synthetic.items": 100, "synthetic.interactions": 2000}
    keys |= {f"sasrec.{name}": value for name, value in network.items()}
    keys |= {"model": "sasrec", "sasrec.learning_rate": 0.03, "synthetic.ordered": True}
    keys |= {"forget": "users", "forget_ratio": 0.2, "measures.models": 4}
    record = swept(keys, "masks")["masks"]
    assert record.texts["audit_attack"] == "stored" and record.texts["verdict"] not in FORGETS
    assert record.measures["lira_auc"] == 0.5 and record.measures["stored_auc"] > 0.65


def test_no_call_meets_a_method_or_a_model_that_an_earlier_one_has_used(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.runs.clock._MOST_READINGS", 3)
    calls = []

    class Remembers(planted.Shortens):
        name = "remembers"

        def unlearn(self, fitted, request, retained):
            calls.append((hasattr(self, "result"), self.model.options.epochs, self.seed))
            self.result = super().unlearn(fitted, request, retained)
            return self.result

    found = swept(TINY, "remembers", workbench=workbench_of(tmp_path, Remembers))
    assert found["remembers"].texts["verdict"] == "exact"
    assert {call[:2] for call in calls} == {(False, 20)}
    assert sum(seed == 0 for *_, seed in calls) >= 3


def test_writing_into_the_data_under_joblib_spoils_no_other_audit(tmp_path):
    from bench.runs.executors.parallel import JoblibExecutor

    plugins = (str(Path(planted.__file__)),)
    executor = JoblibExecutor(Settings(cache_dir=str(tmp_path / "a"), plugins=plugins), n_jobs=2)
    workbench = Workbench(Registry(plugins), Folders.choose(cache=tmp_path / "a"))
    beside = swept(TINY, "scribbles", "half", workbench=workbench, executor=executor)
    assert beside["scribbles"].status == "failed" and "overwrote" in beside["scribbles"].reason
    alone = swept(TINY, "half", workbench=workbench_of(tmp_path / "b"))
    for name in ("audit_auc", "lira_auc", "neighbours_auc", "score_shift"):
        assert beside["half"].measures[name] == pytest.approx(alone["half"].measures[name], 1e-4)
