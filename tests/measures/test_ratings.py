import numpy as np
import pytest

from bench.core.errors import InputError, NumericalError
from bench.data.interactions import Interactions
from bench.data.privacy import Bins, privacy, rating_privacy
from bench.measures.ratings import rating_measures
from bench.models.fitted import Factors


def one_user(items, ratings):
    return Interactions.from_rows([0] * len(items), items, 1, 6, ratings)


def scoring(values):
    return Factors(np.ones((1, 1)), np.array(values, float)[:, None])


def test_a_case_worked_by_hand():
    # Clipped to 1..4, the release tells 4 apart, and leaves 1 and 2 equally likely: half a bit.
    fitted = scoring([-7, 0, 4, 9, 6, 2.5])
    found = rating_measures(
        fitted, one_user([0, 1, 2, 3], [1, 2, 4, 4]), one_user([4, 5], [5, 0.5])
    )
    assert found == pytest.approx(
        {"mae": 1.5, "rmse": 2.5**0.5, "privacy_level": 2**0.5, "privacy_loss": 0.5}
    )


def test_what_is_undefined_is_left_out():
    fitted = scoring(range(6))
    assert set(rating_measures(fitted, one_user([0, 1], [3, 3]), one_user([2], [3]))) == {
        "mae",
        "rmse",
    }
    assert "mae" not in rating_measures(fitted, one_user([0, 1], [3, 4]), one_user([], []))


def test_missing_ratings_and_broken_scores_are_refused():
    with pytest.raises(InputError, match="ratings"):
        rating_measures(scoring(range(6)), one_user([0], None), one_user([1], None))
    with pytest.raises(NumericalError):
        rating_measures(scoring([np.inf] * 6), one_user([0, 1], [1, 2]), one_user([2], [1]))


@pytest.mark.parametrize(
    ("ratings", "bins"),
    [
        ([1, 2, 5], Bins(0.5, 5.5, 5)),
        ([0.5, 3, 4.5, 5], Bins(0.25, 5.25, 10)),
        ([0, 1], Bins(-0.5, 1.5, 2)),
        ([-10, 0.29, 10], Bins(-10, 10, 20)),
        (range(101), Bins(0, 100, 20)),
    ],
)
def test_bins_follow_the_scale(ratings, bins):
    assert Bins.of_ratings(np.array(ratings, float), min(ratings), max(ratings)) == bins


def test_gaussian_noise_matches_the_closed_form():
    true, noise = np.random.default_rng(100).normal(size=(2, 10**6))
    found = privacy(true, true + noise, Bins(-6, 6, 120), Bins(-8, 8, 160))
    assert found.prior == pytest.approx(np.sqrt(2 * np.pi * np.e), abs=0.02)
    assert found.level == pytest.approx(np.sqrt(np.pi * np.e), abs=0.02)
    assert found.loss == pytest.approx(1 - 0.5**0.5, abs=0.005)


def test_two_intervals_under_uniform_noise_match_the_closed_form():
    rng = np.random.default_rng(100)
    true = rng.random(10**6) + 4 * rng.integers(2, size=10**6)
    found = privacy(true, true + rng.uniform(-1, 1, 10**6), Bins(0, 5, 100), Bins(-1, 6, 140))
    assert found.prior == pytest.approx(2, abs=0.001)
    assert found.loss == pytest.approx(1 - np.exp(-0.25) / 2, abs=0.01)


def test_a_constant_gives_nothing_away_and_a_copy_all_but_the_bin():
    true = np.random.default_rng(100).integers(1, 11, 500) / 2
    assert rating_privacy(true, np.full(500, 3.0), 0.5, 5).loss == pytest.approx(0, abs=1e-12)
    assert rating_privacy(true, true, 0.5, 5).level == pytest.approx(0.5)
