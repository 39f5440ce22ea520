import numba
import numpy as np
import pytest

from bench.core.errors import NumericalError
from bench.data.dataset import Folders
from bench.data.interactions import Interactions
from bench.data.splits import LeaveLast
from bench.models.model import Schedule
from bench.models.wmf.model import WMF, WMFOptions
from bench.plugins.registry import Registry


def wmf(seed=0, **options):
    return WMF(WMFOptions(**{"dim": 10, "epochs": 4, **options}), seed)


def same(a, b):
    return all(map(np.array_equal, a.vectors(), b.vectors()))


def solved(cells, fixed, options):
    """Each row's weighted least-squares solution, from the dense normal equations."""
    rows = []
    for row in cells:
        weights = 1 + options.alpha * row
        ridge = (options.ridge + options.reg * row.sum()) * np.eye(options.dim)
        rows.append(np.linalg.solve(fixed.T * weights @ fixed + ridge, weights * row @ fixed))
    return np.array(rows)


@pytest.mark.parametrize("dim", [1, 8, 10])
def test_a_sweep_with_enough_steps_solves_the_normal_equations(small, dim):
    model = wmf(dim=dim, epochs=1, cg_steps=30, init_std=0.5)
    cells = small.matrix().toarray()[1:].astype(float)
    items = solved(
        cells.T,
        model.initial_users(model.subjects(small.user_ids, np.arange(1, 13))).astype(float),
        model.options,
    )
    p, q = model.fit(small).vectors()
    np.testing.assert_allclose(q, items, atol=1e-4)
    np.testing.assert_allclose(p[1:], solved(cells, items, model.options), atol=1e-4)


def test_training_finds_a_stationary_point_of_the_objective(tastes):
    model = wmf(dim=4, epochs=400)
    objective = model.objective(tastes)
    theta = model.parameters(model.fit(tastes))
    shared = objective.shared_gradient(theta)
    whole = objective.gradient(theta, objective.trained_terms(tastes)) + shared
    assert np.linalg.norm(whole) < 1e-3 * np.linalg.norm(shared)


def test_stages_add_up_to_the_whole_run(tastes):
    model = wmf()
    half = model.restore(model.train(tastes, Schedule(0, 2, 4)).arrays())
    assert same(model.train(tastes, Schedule(2, 4, 4), half), model.fit(tastes))
    assert not same(half, model.fit(tastes))
    assert not same(wmf(seed=1).fit(tastes), model.fit(tastes))


def test_a_user_without_data_disturbs_nobody(small):
    model = wmf()
    theta = model.parameters(model.train(small, Schedule(0, 0, 4)))
    model.tables(theta, small)[0][0] = 50
    p, q = model.train(small, Schedule.whole(4), model.with_parameters(theta, small)).vectors()
    usual_p, usual_q = model.fit(small).vectors()
    assert (p[0] == 50).all()
    used = small.item_degrees > 0
    assert not usual_p[0].any()
    assert np.array_equal(p[1:], usual_p[1:]) and np.array_equal(q[used], usual_q[used])


def test_stages_on_no_pairs_and_on_one_leave_a_model_that_still_learns():
    model, state = wmf(), None
    for users in ([], [0], [0, 1]):
        data = Interactions.from_rows(users, users, 3, 3)
        state = model.train(data, Schedule.whole(20), state)
        assert (state.pair_scores(data.users, data.items) > 0.5).all()
    assert not state.vectors()[1][2].any()


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
def test_the_bits_do_not_depend_on_the_threads(tastes):
    usual, fits = numba.get_num_threads(), []
    try:
        for threads in (1, 2):
            numba.set_num_threads(threads)
            fits.append(wmf(dim=20).fit(tastes))
    finally:
        numba.set_num_threads(usual)
    assert same(*fits)


def test_overflow_is_an_error(small):
    with pytest.raises(NumericalError, match=r"wmf\.alpha"):
        wmf(alpha=1e30).fit(small)


@pytest.mark.parametrize("ratio", [0.0002, 0.002])
def test_the_twin_is_tight(tastes, ratio):
    count = round(ratio * len(tastes))
    forgotten = np.random.default_rng(2).choice(len(tastes), count, replace=False)
    before, after = (
        WMF().fit(data).pair_scores(tastes.users, tastes.items)
        for data in (tastes, tastes.without(forgotten))
    )
    squares = (before - after) ** 2
    assert np.delete(squares, forgotten).mean() ** 0.5 < squares[forgotten].mean() ** 0.5 / 5


def test_sampled_ndcg_on_ml_1m(real_data):
    data = Registry().load("dataset", "ml-1m")().load(Folders.choose(real_data("ml-1m")))
    split = LeaveLast().split(data, 0)
    scores = WMF().fit(split.train).scores(split.test.users)
    unseen = data.interactions.matrix().toarray()[split.test.users] == 0
    rng = np.random.default_rng(0)
    ranks = np.array(
        [
            (rng.choice(row[free], 99, replace=False) >= row[item]).sum()
            for row, free, item in zip(scores, unseen, split.test.items, strict=True)
        ]
    )
    assert np.mean((ranks < 10) / np.log2(ranks + 2)) >= 0.41
