"""The audit's statistics on made-up features, where theory or a library gives the answer."""

import itertools

import numpy as np
import pytest
from scipy.stats import binom, entropy, norm
from sklearn.metrics import roc_auc_score

from bench.auditing import statistics
from bench.auditing.likelihood import weigh
from bench.auditing.roc import Roc


def features(rng, seeds, units, shift, *, paired=False, shared=0.5, k=3):
    """Of shape (2, seeds, units, k). All features of a model rise and fall together."""

    def noise():
        own = rng.normal(size=(seeds, units, 1)) + rng.normal(size=(seeds, units, k))
        return np.sqrt(shared) * rng.normal(size=(seeds, 1, 1)) + np.sqrt((1 - shared) / 2) * own

    first = noise()
    second = first + 0.2 * noise() if paired else noise()
    sides = np.array([rng.permutation(max(units, 2))[:units] % 2 for _ in range(seeds)])
    both = np.where(sides[..., None] == 0, [first, second], [second, first])
    both[0] += shift * np.linspace(0.3, 1.7, units + 2)[1:-1, None]
    return both


def evidence_of(both, two_variances=False, units=None):
    units = np.arange(both.shape[2]) if units is None else units
    return weigh(lambda number: both[:, number], both.shape[1], units, two_variances)


@pytest.mark.parametrize("shift", [1.0, 2.0, -2.0])
def test_a_known_shift_gives_what_theory_gives(shift):
    both = np.random.default_rng(0).normal(size=(2, 100, 200, 1))
    both[0] += shift
    ratios = evidence_of(both).ratios
    assert statistics.auc(ratios).value == pytest.approx(norm.cdf(abs(shift) / 2**0.5), abs=0.01)
    assert Roc(*ratios).tpr(0.01) == pytest.approx(norm.sf(norm.isf(0.01) - abs(shift)), abs=0.03)


def test_only_two_variances_see_a_wider_spread():
    both = np.random.default_rng(0).normal(size=(2, 32, 200, 1))
    both[0] *= 3
    one, two = (statistics.auc(evidence_of(both, flag).ratios).value for flag in (False, True))
    # The ratio of two centred normals is Cauchy.
    assert one < 0.55 and two == pytest.approx(2 / np.pi * np.arctan(3), abs=0.015)


def test_a_left_out_seed_gets_the_ratio_of_scipys_densities_summed_over_its_unit():
    both = features(np.random.default_rng(0), 6, 4, 1)
    others = np.delete(both, 2, axis=1)
    variance = others.var(axis=1, ddof=1).mean(axis=0)
    deviation = np.sqrt((variance + variance.mean(axis=0)) / 2)
    inside, outside = (norm.logpdf(both[:, 2], mean, deviation) for mean in others.mean(axis=1))
    wanted = (inside - outside).reshape(2, 2, -1).sum(axis=2)
    found = evidence_of(both, units=np.array([5, 5, 9, 9]))
    np.testing.assert_allclose(found.ratios[:, 2], wanted)
    assert found.units.tolist() == [5, 9]


def test_the_auc_is_scikit_learns_over_models_of_different_seeds():
    ratios = np.random.default_rng(0).integers(0, 6, (2, 4, 7)).astype(float)
    labels = np.arange(14) < 7
    wanted = [
        roc_auc_score(labels, np.append(ratios[0, a], ratios[1, b]))
        for a, b in itertools.permutations(range(4), 2)
    ]
    assert statistics.auc(ratios).value == pytest.approx(np.mean(wanted))


def test_a_change_of_scale_or_offset_changes_no_evidence():
    both = features(np.random.default_rng(0), 8, 20, 1)
    np.testing.assert_allclose(evidence_of(7 * both - 3).ratios, evidence_of(both).ratios)


@pytest.mark.parametrize(
    ("seeds", "units"), [(4, 1), (4, 300), (8, 30), (8, 300), (32, 1), (32, 30)]
)
def test_intervals_cover_and_a_perfect_method_is_seldom_said_to_leak(seeds, units):
    rng, trials = np.random.default_rng(0), 200 if seeds == 4 else 100
    perfect = [evidence_of(features(rng, seeds, units, 0, shared=0.7)) for _ in range(trials)]
    found = [statistics.auc(one.ratios) for one in perfect]
    assert np.mean([auc.low <= 0.5 <= auc.high for auc in found]) >= 0.93
    single = [statistics.units_found(one, 1) > 0 for one in perfect]
    assert np.mean(np.array([auc.low > 0.55 for auc in found]) | single) <= 0.05
    for shift, paired in ((0.3, True), (1.5, False)):
        trial = (features(rng, seeds, units, shift, paired=paired) for _ in range(trials))
        found = [statistics.auc(evidence_of(both).ratios) for both in trial]
        mean = np.mean([auc.value for auc in found])
        assert np.mean([auc.low <= mean <= auc.high for auc in found]) >= 0.93
    if seeds > 4 and units > 1:  # They are narrow enough to decide, too.
        assert np.mean([auc.low > 0.55 for auc in found]) > 0.9


def test_the_best_of_many_useless_attacks_is_still_not_a_leak():
    rng, lows = np.random.default_rng(0), []
    for _ in range(60):
        attacks = {str(n): evidence_of(features(rng, 8, 20, 0)) for n in range(7)}
        lows.append(statistics.strongest(attacks)[1].low)
    assert np.mean(np.array(lows) > 0.5) <= 0.05


def test_perfect_separation_and_equal_models_have_narrow_intervals():
    apart = statistics.auc(np.array([np.ones((4, 20)), np.zeros((4, 20))]))
    assert apart.value == apart.high == 1 and apart.low > 0.9
    same = np.random.default_rng(0).normal(size=(8, 20, 2))
    rounded = np.array([same * (1 + 1e-8), same])
    assert statistics.auc(evidence_of(rounded).ratios) == statistics.CHANCE


def test_the_exposed_tenth_is_found_and_chance_does_not_make_one():
    both = np.random.default_rng(0).normal(size=(2, 8, 1000, 1))
    assert statistics.exposed_auc(evidence_of(both)) == pytest.approx(0.5, abs=0.05)
    both[0, :, :100] += 5
    assert statistics.exposed_auc(evidence_of(both)) > 0.99


def test_many_faint_units_together_give_the_request_away():
    rng = np.random.default_rng(0)
    both, sides = rng.normal(size=(2, 8, 2000, 1)), rng.integers(0, 2, (8, 2000))
    both[0] += 0.4
    found = evidence_of(both)
    assert statistics.auc(found.ratios).value < 0.6 and statistics.request_auc(found, sides) == 1


@pytest.mark.parametrize(("right", "guesses", "bound"), [(75, 100, 0.702), (600, 1000, 0.297)])
def test_epsilon_is_where_so_many_right_guesses_have_a_chance_of_five_per_cent(
    right, guesses, bound
):
    found = statistics.epsilon_bound(right, guesses)
    assert found == pytest.approx(bound, abs=5e-4)
    assert binom.sf(right - 1, guesses, 1 / (1 + np.exp(-found))) == pytest.approx(0.05)
    assert statistics.epsilon_bound(guesses // 2, guesses) == statistics.epsilon_bound(0, 0) == 0


def test_epsilon_is_seldom_above_zero_without_a_leak():
    rng, couples = np.random.default_rng(0), [np.arange(100).reshape(2, -1)] * 4
    trials = (evidence_of(rng.normal(size=(2, 8, 100, 1))) for _ in range(200))
    assert np.mean([statistics.epsilon(one, couples, 1) > 0 for one in trials]) <= 0.07


@pytest.mark.parametrize("seeds", [4, 8, 32])
def test_score_shift_is_zero_on_average_without_a_shift(seeds):
    scores = np.random.default_rng(0).normal(size=(2, seeds, 20_000))
    assert statistics.score_shift(scores) == pytest.approx(0, abs=0.02)
    scores[0] += 1
    assert statistics.score_shift(scores) == pytest.approx(1, abs=1.6 / seeds)


def test_score_shift_without_variance_is_zero_or_empty():
    scores = np.tile(np.linspace(1, 2, 20), (2, 4, 1))
    assert statistics.score_shift(scores) == 0
    scores[0] += 0.1
    assert statistics.score_shift(scores) is None


def test_klom_matches_scipy():
    unlearned, retrained = features(np.random.default_rng(0), 16, 7, 1)[..., 0]
    divergences = []
    for a, b in zip(unlearned.T, retrained.T, strict=True):
        edges = np.histogram_bin_edges(np.append(a, b), 20)
        inside, outside = (np.histogram(side, edges)[0] / 16 for side in (a, b))
        inside = np.maximum(inside, 1e-5)
        divergences.append(entropy(outside, inside) - np.log(inside.sum()))
    assert statistics.klom(unlearned, retrained) == pytest.approx(np.mean(divergences))
