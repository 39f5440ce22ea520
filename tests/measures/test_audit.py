"""Planted methods through the real runner: each must be told from the exact one."""

import numpy as np
import pytest

from bench.data.dataset import Folders
from bench.methods.demote import Demoted
from bench.models.fitted import Factors
from bench.plugins.registry import Registry
from bench.report.groups import group_records
from bench.report.verdicts import ranked, verdict
from bench.runs.plan import plan_sweep
from bench.runs.run import execute
from bench.runs.scenario import Workbench
from bench.unlearning.method import Method


class Planted(Method):
    def unlearn(self, fitted, request, retained):
        before, twin = (np.vstack(state.vectors()) for state in (fitted, self.model.fit(retained)))
        return Factors(*np.split(self.rows(before, twin).astype(np.float32), [retained.n_users]))


class Nothing(Planted):
    name = "nothing"
    rows = staticmethod(lambda before, twin: before)


class Exact(Planted):
    name = "exact"
    rows = staticmethod(lambda before, twin: twin)


class Overshoot(Planted):
    name = "overshoot"
    rows = staticmethod(lambda before, twin: before + 2.5 * (twin - before))


class Noise(Planted):
    name = "noise"
    rows = staticmethod(lambda _, twin: twin + np.random.default_rng(0).normal(0, 0.1, twin.shape))


class Alike(Planted):
    name = "alike"
    rows = staticmethod(lambda before, twin: 0 * before)


class PerfectHider(Method):
    """Copies the twin's scores onto the forgotten pairs, and does not call itself a control."""

    name = "hider"

    def unlearn(self, fitted, request, retained):
        pairs, twin = (request.pairs.users, request.pairs.items), self.model.fit(retained)
        return Demoted(
            fitted, request.pairs.codes, fitted.pair_scores(*pairs) - twin.pair_scores(*pairs)
        )


@pytest.fixture(scope="module")
def group():
    classes = [Nothing, Exact, Overshoot, Noise, Alike, PerfectHider]
    workbench = Workbench(Registry(classes=classes), Folders.choose())
    base = {"audit": "full", "forget_ratio": 0.002}
    plan = plan_sweep(
        [base | {"method": name} for name in ("demote", *(c.name for c in classes))], workbench
    )
    records = [execute(run, workbench, {}) for run in plan.runs]
    assert [record.reason for record in records if record.status != "ok"] == []
    return group_records(records)[0]


def measures(group, name):
    return group.named(name)[0].first.measures


def test_the_exact_method_has_retrains_measures(group):
    exact, retrain = measures(group, "exact"), measures(group, "retrain")
    for name in ("influence_removed", "twin_gap_closed", "neighbour_gap_closed"):
        assert exact[name] == 1
    for name in ("ndcg@10", "pnpr", "pair_auc", "forgotten_in_top10", "mia_auc"):
        assert exact[name] == retrain[name]
    assert exact["mia_auc"] == 0.5


@pytest.mark.parametrize(
    ("method", "measure", "low", "high"),
    [
        ("nothing", "influence_removed", 0, 0),
        ("nothing", "mia_auc", 0.65, 1),
        ("demote", "neighbour_gap_closed", -0.02, 0.02),
        ("hider", "twin_gap_closed", 0.95, 1),
        ("hider", "neighbour_gap_closed", -0.02, 0.02),
        ("overshoot", "influence_removed", 2.2, 2.8),
        ("overshoot", "mia_auc", 0, 0.35),
        ("noise", "influence_removed", 0.8, 1.2),
        ("noise", "neighbour_gap_closed", -np.inf, -1),
        ("alike", "sampled_hr@10", 0.0999, 0.1001),
        ("alike", "neighbour_gap_closed", -np.inf, -1),
        ("reseed", "influence_removed", 0.8, 1.2),
    ],
)
def test_each_fault_shows_in_a_measure(group, method, measure, low, high):
    assert low <= measures(group, method)[measure] <= high


def test_ranking_quality_cannot_tell_doing_nothing_from_forgetting(group):
    assert measures(group, "nothing")["ndcg@10"] == pytest.approx(
        measures(group, "exact")["ndcg@10"], abs=0.005
    )


def test_only_the_exact_method_is_ranked(group):
    assert [series.method for series in group.series if ranked(series)] == ["exact"]
    assert "as hiding does" in verdict(group, group.named("hider")[0])


def test_demote_lowers_the_forgotten_pairs(group):
    assert measures(group, "demote")["pnpr"] < measures(group, "original")["pnpr"]
