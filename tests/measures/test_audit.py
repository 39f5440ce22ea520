"""Planted methods through the real runner: each must be told from the exact one."""

import numpy as np
import pytest

from bench.data.dataset import Folders
from bench.data.interactions import Interactions
from bench.methods.demote import Demoted
from bench.models.fitted import Factors
from bench.plugins.registry import Registry
from bench.report.groups import group_records
from bench.report.verdicts import ranking, verdict
from bench.runs.plan import plan_sweep
from bench.runs.run import execute
from bench.runs.scenario import Workbench
from bench.unlearning.method import Method, PlannedMethod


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
    rows = staticmethod(lambda before, twin: before + 2 * (twin - before))


class Half(Planted):
    name = "half"
    rows = staticmethod(lambda before, twin: (before + twin) / 2)


class Noise(Planted):
    name = "noise"
    rows = staticmethod(lambda _, twin: twin + np.random.default_rng(0).normal(0, 0.5, twin.shape))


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


class Remembers(PlannedMethod):
    """Exact given a plan that holds the training pairs, which it goes on training on."""

    name, exact = "remembers", True

    def plan(self, train):
        return {"users": train.users, "items": train.items}

    def fit_planned(self, train, plan):
        return self.model.fit(
            Interactions(plan["users"], plan["items"], train.user_ids, train.item_ids)
        )

    def unlearn(self, fitted, request, retained):
        return fitted


class Noisy(Exact):
    """Retrains, and then lifts the forgotten pairs' items, as it would in any model."""

    name = "noisy"

    def unlearn(self, fitted, request, retained):
        return self.add_noise(super().unlearn(fitted, request, retained), request, retained)

    def add_noise(self, fitted, request, retained):
        users, items = map(np.array, fitted.vectors())
        items[request.pairs.items] *= 1.2
        return Factors(users, items)


@pytest.fixture(scope="module")
def group():
    classes = [Nothing, Exact, Half, Overshoot, Noise, Alike, PerfectHider, Remembers, Noisy]
    workbench = Workbench(Registry(classes=classes), Folders.choose())
    base = {"audit": "lira", "forget_ratio": 0.01, "measures.models": 8, "bpr.dim": 32}
    base |= {"synthetic.users": 400, "synthetic.items": 400, "synthetic.interactions": 20_000}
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
        ("overshoot", "influence_removed", 1.8, 2.2),
        ("overshoot", "mia_auc", 0, 0.35),
        ("noise", "influence_removed", 0.8, 1.2),
        ("noise", "neighbour_gap_closed", -np.inf, -1),
        ("alike", "sampled_hr@10", 0.0999, 0.1001),
        ("alike", "neighbour_gap_closed", -np.inf, -1),
        ("reseed", "influence_removed", 0.8, 1.2),
        ("reseed", "neighbour_noise_ratio", 0.9, 1.1),
        ("noise", "neighbour_noise_ratio", 2, np.inf),
        ("retrain", "deletion_recall", 0.6, 1),
        ("reseed", "deletion_recall", 0, 0.5),
        *((name, "lira_auc", 0.45, 0.55) for name in ("retrain", "reseed", "exact", "noisy")),
        *((name, "lira_auc", 0.75, 1) for name in ("nothing", "demote", "overshoot", "remembers")),
        ("half", "lira_auc", 0.6, 0.9),
    ],
)
def test_each_fault_shows_in_a_measure(group, method, measure, low, high):
    assert low <= measures(group, method)[measure] <= high


def test_ranking_quality_cannot_tell_doing_nothing_from_forgetting(group):
    assert measures(group, "nothing")["ndcg@10"] == pytest.approx(
        measures(group, "exact")["ndcg@10"], abs=0.005
    )


def test_retrain_is_measured_and_not_set(group):
    assert measures(group, "retrain")["lira_auc"] != 0.5 == measures(group, "retrain")["mia_auc"]


def test_the_faults_are_ranked_last_or_not_at_all(group):
    order = [series.method for series in ranking(group)]
    assert set(order[:2]) == {"exact", "noisy"} and order[2:] in (["half"], ["half", "overshoot"])


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("noisy", "not distinguishable from retraining with 8 models"),
        ("hider", "as hiding does"),
        ("half", "forgets in part"),
        ("noise", "disturbs retained neighbours"),
        ("remembers", "told from retraining, and not from doing nothing"),
    ],
)
def test_each_gets_its_verdict(group, method, words):
    assert words in verdict(group, group.named(method)[0])


def test_demote_lowers_the_forgotten_pairs(group):
    assert measures(group, "demote")["pnpr"] < measures(group, "original")["pnpr"]
