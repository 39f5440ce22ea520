"""The per-example audit on made-up scores, where theory gives the answer."""

import numpy as np
import pytest
from scipy.stats import entropy, norm, ttest_ind
from sklearn.metrics import roc_auc_score

from bench.measures import attack, lira
from bench.measures.family import AuditScores
from bench.measures.findings import Findings
from bench.measures.roc import Roc

#: Three users whose pairs rise and fall together, and 300 pairs of as many users.
REQUESTS = {"3 users": np.repeat(np.arange(3), 20), "300 pairs": np.arange(300)}


@pytest.fixture(autouse=True)
def few_permutations(monkeypatch):
    """The fewest with which a permutation test is exact at 95%."""
    monkeypatch.setattr(lira, "_PERMUTATIONS", 39)


def models(rng, count, units):
    """Scores of models that never saw the pairs. Each pair has a level and a spread of its own."""
    own = np.random.default_rng(len(units))
    level, spread = own.normal(0, 1, len(units)), own.uniform(0.05, 0.2, len(units))
    shared = rng.normal(size=(count, units.max() + 1))[:, units]
    return level + spread * (0.8 * shared + 0.6 * rng.normal(size=(count, len(units)))), spread


def shifted(rng, count, units, shift):
    scores, spread = models(rng, 2 * count, units)
    return AuditScores(scores[:count] + shift * spread, scores[count:])


def audit(scores, units):
    kinds = dict.fromkeys(("forgotten", "retained", "test"), scores)
    lira.measure(kinds, units, 0, found := Findings())
    return found


@pytest.mark.parametrize("shift", [1.0, 2.0, -2.0])
def test_a_known_shift_gives_what_theory_gives(shift):
    units = np.arange(200)
    found = audit(shifted(np.random.default_rng(0), 200, units, shift), units).values
    assert found["lira_auc"] == pytest.approx(norm.cdf(abs(shift) / np.sqrt(2)), abs=0.01)
    assert found["lira_tpr_at_1pct"] == pytest.approx(
        norm.sf(norm.isf(0.01) - abs(shift)), abs=0.03
    )
    assert found["score_shift"] == pytest.approx(shift**2, rel=0.05)


@pytest.mark.parametrize("units", REQUESTS.values(), ids=REQUESTS)
def test_without_a_shift_the_interval_holds_one_half_in_95_of_100_trials(units):
    rng = np.random.default_rng(0)
    ends = [lira.auc_interval(shifted(rng, 8, units, 0), units, trial) for trial in range(200)]
    assert 0.92 <= np.mean([low <= 0.5 <= high for low, high in ends]) <= 0.98


@pytest.mark.parametrize("units", REQUESTS.values(), ids=REQUESTS)
def test_with_a_shift_the_interval_holds_the_mean_auc_and_not_one_half(units):
    rng = np.random.default_rng(1)
    trials = [shifted(rng, 16, units, 1.5) for _ in range(20)]
    mean = np.mean([Roc(*lira.log_ratios(scores)).auc() for scores in trials])
    ends = [lira.auc_interval(scores, units, 0) for scores in trials]
    assert sum(0.5 < low <= mean <= high for low, high in ends) >= 17


@pytest.mark.parametrize("units", REQUESTS.values(), ids=REQUESTS)
def test_the_twin_attacks_interval_holds_one_half_in_95_of_100_trials(units):
    rng, held = np.random.default_rng(0), 0
    for _ in range(200):
        (reseeded, twin, *shadows), _ = models(rng, 6, units)
        attack.measure(reseeded, twin, shadows, units, 0, found := Findings())
        low, high = found.intervals["mia_auc"]
        held += low <= 0.5 <= high
    assert 0.92 <= held / 200 <= 0.985


def test_the_ratios_and_the_auc_match_scipy_and_scikit_learn():
    scores = shifted(np.random.default_rng(0), 8, np.arange(5), 1)
    inside, outside = lira.log_ratios(scores)
    known = [1, 2, 3, 5, 6, 7]  # Models 0 and 4 are the first quarter.
    a, b = scores.inside[known], scores.outside[known]
    spread = np.sqrt((a.var(axis=0, ddof=1) + b.var(axis=0, ddof=1)) / 2)
    for ours, held in ((inside[4], scores.inside[4]), (outside[0], scores.outside[0])):
        wanted = norm.logpdf(held, a.mean(axis=0), spread) - norm.logpdf(
            held, b.mean(axis=0), spread
        )
        np.testing.assert_allclose(ours, wanted)
    wanted = roc_auc_score(np.arange(80) < 40, np.append(inside, outside))
    assert audit(scores, np.arange(5)).values["lira_auc"] == pytest.approx(wanted)
    assert [side.mean() for side in Roc(inside, outside).placements()] == pytest.approx(
        [wanted] * 2
    )


def test_score_shift_and_klom_match_scipy():
    scores = shifted(np.random.default_rng(0), 16, np.arange(7), 1)
    t = ttest_ind(scores.inside, scores.outside).statistic
    assert lira.score_shift(scores) == pytest.approx(np.mean(t**2 - 1) * 2 / 16)
    divergences = []
    for a, b in zip(scores.inside.T, scores.outside.T, strict=True):
        edges = np.histogram_bin_edges(np.append(a, b), 20)
        inside, outside = (np.histogram(side, edges)[0] / 16 for side in (a, b))
        inside = np.maximum(inside, 1e-5)
        divergences.append(entropy(outside, inside) - np.log(inside.sum()))
    assert lira.klom(scores) == pytest.approx(np.mean(divergences))


def test_a_model_without_randomness_is_at_chance_if_exact_and_found_if_not():
    units, outside = np.arange(20), np.tile(np.linspace(1, 2, 20), (8, 1))
    rounded = outside * (1 + 1e-9 * np.random.default_rng(0).normal(size=outside.shape))
    exact = audit(AuditScores(rounded, outside), units)
    assert (exact.values["lira_auc"], exact.values["klom"]) == (0.5, 0)
    assert audit(AuditScores(outside + 1e-3, outside), units).values["lira_auc"] == 1
