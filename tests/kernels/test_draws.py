import numba
import numpy as np
import pytest
from scipy import stats

from bench import hashing
from bench.data.interactions import Interactions
from bench.kernels.draws import below, mix
from bench.kernels.negatives import draw_negatives
from bench.kernels.sampling import sample_pairs


@numba.njit
def compiled_integers(key, bound, count):
    return [below(mix(mix(key, 7), subject), bound) for subject in range(count)]


def test_a_draw_is_splitmix64():
    # The first outputs of the reference generator from the state 0.
    wanted = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert hashing.draw(np.uint64(0), np.arange(3)).tolist() == wanted


def test_compiled_draws_equal_numpys():
    key = hashing.key("any")
    assert (
        compiled_integers(key, 1000, 50) == hashing.integers(key, 1000, 7, np.arange(50)).tolist()
    )


def test_draws_have_their_distributions():
    grid = hashing.key(1), np.arange(150)[:, None], np.arange(150)
    assert stats.kstest(hashing.uniform(*grid).ravel(), "uniform").pvalue > 0.01
    assert stats.kstest(hashing.normal(*grid).ravel(), "norm").pvalue > 0.01


@pytest.mark.parametrize("owned", [1, 50, 97])
def test_negatives_are_uniform_outside_the_users_items(owned):
    items = np.random.default_rng(0).permutation(100)
    data = Interactions.from_rows(np.zeros(owned), items[:owned], 1, 100)
    drawn = draw_negatives(data, data.users[:1], data.items[:1], 20_000, hashing.key(0))
    counts = np.bincount(drawn[0], minlength=100)
    assert not counts[items[:owned]].any()
    assert stats.chisquare(counts[items[owned:]]).pvalue > 0.01


def test_dropping_a_pair_changes_only_the_draws_that_hit_it():
    data = Interactions.from_rows(np.zeros(20), np.arange(20), 1, 100)
    rest = data.without(np.array([0]))
    before, after = (
        draw_negatives(d, rest.users, rest.items, 50, hashing.key(0)) for d in (data, rest)
    )
    assert set(after[before != after]) == {0}


def test_a_sample_is_distinct_ascending_and_even():
    data = Interactions.from_rows(np.arange(1000) // 100, np.arange(1000) % 100, 10, 100)
    sample = sample_pairs(data, 300, hashing.key(0))
    assert (np.diff(sample.codes) > 0).all()
    assert np.abs(sample.user_degrees - 30).max() <= 1
