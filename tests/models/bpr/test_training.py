from dataclasses import replace

import numba
import numpy as np
import pytest
from scipy.special import expit

from bench import hashing
from bench.core.errors import NumericalError
from bench.data.interactions import Interactions
from bench.models.bpr.model import BPR, BprOptions
from bench.models.bpr.ordering import all_steps, arrange, negatives_by_pair
from bench.models.model import Schedule


def random_pairs(n_users, n_items, density, seed=0):
    dense = np.random.default_rng(seed).random((n_users, n_items)) < density
    dense[np.arange(n_items) % n_users, np.arange(n_items)] |= ~dense.any(axis=0)
    return Interactions.from_rows(*np.nonzero(dense), n_users, n_items), dense


def slow_sgd(model, data):
    """Plain float64 SGD over the triples that the kernel says it visits."""
    options = model.options
    p, q = (np.array(t, float) for t in model.train(data, Schedule(0, 0, 1)).vectors())
    count = options.groups

    def sigmoids(step):
        negatives = step[2:][step[2:] >= 0]
        return negatives, expit((q[negatives] - q[step[1]]) @ p[step[0]])

    for epoch in range(options.epochs):
        users, items, plan = model.epoch(data, epoch)
        every = all_steps(users, items, plan)
        cells = users.of_row[every[:, 0]] * count + items.of_row[every[:, 1]]
        visits = np.bincount(data.find(*every[:, :2].T), (every[:, 2:] >= 0).sum(axis=1))
        assert visits.tolist() == [options.negatives] * len(data)
        for turn, group in np.ndindex(count, count):
            rate = options.learning_rate * (1 - (epoch + (turn + 0.5) / count) / options.epochs)
            steps = every[cells == group * count + (group + turn) % count]
            coming = sigmoids(steps[0]) if len(steps) else None
            for at, (u, i) in enumerate(steps[:, :2]):
                now, coming = coming, sigmoids(steps[min(at + 1, len(steps) - 1)])
                user, item = p[u].copy(), q[i].copy()
                for j, s in zip(*now, strict=True):
                    p[u] += rate * (s * (item - q[j]) - options.reg * user)
                    q[i] += rate * (s * user - options.reg * item)
                    q[j] -= rate * (s * user + options.reg * q[j])
    return p, q


@pytest.mark.parametrize(("dim", "negatives"), [(64, 4), (16, 4), (5, 1), (12, 6)])
def test_kernel_equals_plain_sgd(dim, negatives):
    data, _ = random_pairs(20, 300, 0.1)
    model = BPR(BprOptions(dim=dim, epochs=3, negatives=negatives, init_std=0.3, reg=0.05))
    for ours, reference in zip(model.fit(data).vectors(), slow_sgd(model, data), strict=True):
        np.testing.assert_allclose(ours, reference, atol=2e-5)


@pytest.mark.parametrize("density", [0.01, 0.3, 0.95])
def test_negatives_are_uniform_over_what_the_user_lacks(density):
    data, dense = random_pairs(4, 400, density)
    counts = np.zeros(dense.shape)
    for epoch in range(int(40 / density)):
        drawn = negatives_by_pair(*arrange(data, 3, 4, hashing.key(), hashing.key(epoch)))
        users = np.broadcast_to(data.users[:, None], drawn.shape)
        np.add.at(counts, (users[drawn >= 0], drawn[drawn >= 0]), 1)
    assert not counts[dense].any()
    for row, free in zip(counts, ~dense, strict=True):
        assert row[free].std() / row[free].mean() < 0.25


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
def test_threads_change_no_bit():
    data, _ = random_pairs(300, 1100, 0.05)
    model = BPR(BprOptions(epochs=3))
    many = model.fit(data).vectors()
    numba.set_num_threads(1)
    try:
        one = model.fit(data).vectors()
    finally:
        numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    assert all(np.array_equal(a, b) for a, b in zip(one, many, strict=True))


def test_dropping_a_pair_leaves_the_other_steps_in_order_with_their_draws():
    data, _ = random_pairs(30, 300, 0.2)
    whole, rest = (
        all_steps(*arrange(pairs, 2, 4, hashing.key(0), hashing.key(1)))
        for pairs in (data, data.without(np.array([0])))
    )
    others = whole[data.find(*whole[:, :2].T) != 0]
    changed = (others != rest).any(axis=1)
    assert np.array_equal(others[:, :2], rest[:, :2])
    assert (rest[changed, 0] == 0).all() and (rest[changed, 2:] == data.items[0]).any(axis=1).all()


def test_stages_add_up_to_the_whole_run():
    data, _ = random_pairs(30, 40, 0.2)
    model = BPR(BprOptions(dim=6, epochs=5))
    staged = model.train(data, Schedule(2, 5, 5), model.train(data, Schedule(0, 2, 5)))
    assert np.array_equal(model.parameters(staged), model.parameters(model.fit(data)))


def test_fixed_negatives_repeat_and_fresh_ones_do_not():
    data, _ = random_pairs(10, 300, 0.1)
    for fixed in (True, False):
        model = BPR(BprOptions(epochs=2, fixed_negatives=fixed))
        drawn = model.objective(data).trained_terms(data).negatives
        assert np.array_equal(drawn[:, :4], drawn[:, 4:]) == fixed


def test_a_user_with_every_item_is_skipped_and_counted():
    data = Interactions.from_rows([0, 0, 1], [0, 1, 0], 3, 2)
    model = BPR()
    fitted = model.fit(data)
    unmoved = (
        fitted.vectors()[0] == model.initial_users(model.subjects(data.user_ids, np.arange(3)))
    ).all(axis=1)
    assert unmoved.tolist() == [True, False, False] and not fitted.vectors()[0][2].any()
    assert fitted.notes == {"pairs_skipped": 2}


def test_initial_vectors_have_the_stated_spread():
    rows = BPR(BprOptions(init_std=0.2)).initial_users(np.arange(2000))
    assert rows.std() == pytest.approx(0.2, rel=0.01)
    assert abs(rows.mean()) < 0.002


def test_divergence_is_an_error():
    data, _ = random_pairs(30, 40, 0.2)
    with pytest.raises(NumericalError, match="learning_rate"):
        BPR(replace(BprOptions(), learning_rate=1e9)).fit(data)
