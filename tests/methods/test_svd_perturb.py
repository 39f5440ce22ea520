"""The model `svd` and the method on it, against dense matrices."""

import tracemalloc

import numpy as np
import pytest

import bench
from bench.core.errors import InputError
from bench.data.dataset import Folders
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.methods.svd_perturb import SvdPerturb, SvdPerturbOptions
from bench.models.svd.model import Svd, SvdOptions
from bench.plugins.registry import Registry

either_feedback = pytest.mark.parametrize("feedback", ["implicit", "explicit"])
either_mode = pytest.mark.parametrize("mode", ["downdate", "refine"])
any_request = pytest.mark.parametrize("kind", ["pairs", "users", "items"])


def ratings(users=90, items=50):
    """Four tastes, and a last item that nobody has rated."""
    rng = np.random.default_rng(100)
    taste = rng.normal(size=(users, 4)) @ rng.normal(size=(4, items))
    rows, columns = np.nonzero((taste + rng.normal(size=taste.shape) > 0.5)[:, :-1])
    stars = np.clip(np.rint(1 + taste[rows, columns]), 1, 5)
    return Interactions.from_rows(rows, columns, users, items, stars)


def filled(data, feedback, unrated="mean"):
    matrix = np.zeros((data.n_users, data.n_items))
    if feedback == "explicit":
        for item in range(data.n_items):
            own = data.ratings[data.items == item]
            matrix[:, item] = own.mean() if len(own) else data.ratings.mean() * (unrated == "mean")
    matrix[data.users, data.items] = data.ratings if feedback == "explicit" else 1
    return matrix


def best(matrix, rank):
    u, values, vt = np.linalg.svd(matrix, full_matrices=False)
    return (u[:, :rank] * values[:rank]) @ vt[:rank]


def scores(fitted):
    return fitted.scores(np.arange(fitted.shape[0]))


def method(feedback, rank=4, spare=10, seed=100, unrated="mean", **options):
    return SvdPerturb(
        Svd(SvdOptions(rank, feedback, spare, unrated), seed), SvdPerturbOptions(**options)
    )


def request_of(train, kind):
    if kind == "pairs":
        return Request(train, np.arange(3, len(train), 150))
    return Request(train, getattr(train, f"of_{kind}")(np.array([2, 7])))


def served(method, request, fitted=None):
    return method.unlearn(fitted or method.fit(request.train), request, request.retained())


def gap_closed(original, unlearned, twin, pairs):
    o, m, t = (
        f.pair_scores(pairs.users, pairs.items) - f.mean_scores(pairs.users)
        for f in (original, unlearned, twin)
    )
    return 1 - np.linalg.norm(m - t) / np.linalg.norm(o - t)


@either_feedback
@pytest.mark.parametrize("shape", [(90, 50), (50, 90), (90, 12), (12, 90)])
def test_fit_is_the_dense_svd_and_repeats_bit_for_bit(feedback, shape):
    train, model = ratings(*shape), method(feedback).model
    fitted = model.fit(train)
    np.testing.assert_allclose(scores(fitted), best(filled(train, feedback), 4), atol=1e-9)
    np.testing.assert_allclose(scores(model.reseeded(101).fit(train)), scores(fitted), atol=1e-9)
    np.testing.assert_equal(model.fit(train).arrays(), fitted.arrays())
    np.testing.assert_equal(scores(model.restore(fitted.arrays())), scores(fitted))


@either_feedback
@either_mode
@pytest.mark.parametrize("shape", [(60, 50), (50, 60)])
@pytest.mark.parametrize("kept", [1, 3])
def test_a_matrix_of_lower_rank_than_asked_for_is_kept_whole(feedback, mode, shape, kept):
    train = Interactions.from_rows(range(kept + 1), range(kept + 1), *shape, [0] * kept + [2])
    unlearner, request = method(feedback, mode=mode), Request(train, [kept])
    np.testing.assert_equal(unlearner.fit(train).arrays(), unlearner.fit(train).arrays())
    for fitted in (served(unlearner, request), unlearner.fit(request.retained())):
        np.testing.assert_allclose(scores(fitted), filled(request.retained(), feedback), atol=1e-9)


@either_feedback
@either_mode
@any_request
@pytest.mark.parametrize("shape", [(90, 20), (20, 50)])
def test_with_every_triplet_kept_unlearning_is_retraining(feedback, mode, kind, shape):
    request = request_of(ratings(*shape), kind)
    unlearned = served(method(feedback, spare=100, mode=mode), request)
    expected = best(filled(request.retained(), feedback), 4)
    np.testing.assert_allclose(scores(unlearned), expected, atol=1e-9)


@either_feedback
@any_request
def test_downdate_tends_to_the_svd_of_the_factors_plus_the_change(feedback, kind):
    request = request_of(ratings(), kind)
    before, after = filled(request.train, feedback), filled(request.retained(), feedback)
    unlearned = served(method(feedback, sweeps=30), request)
    expected = best(best(before, 14) + after - before, 4)
    np.testing.assert_allclose(scores(unlearned), expected, atol=1e-9)


@either_feedback
@any_request
def test_refine_is_retraining_once_its_basis_spans_all_items(feedback, kind):
    request = request_of(ratings(), kind)
    unlearned = served(method(feedback, mode="refine", sweeps=30), request)
    expected = best(filled(request.retained(), feedback), 4)
    np.testing.assert_allclose(scores(unlearned), expected, atol=1e-6)


def test_a_removed_user_scores_zero_after_refine():
    unlearned = served(method("implicit", mode="refine"), request_of(ratings(), "users"))
    np.testing.assert_allclose(scores(unlearned)[[2, 7]], 0, atol=1e-9)


@either_feedback
@pytest.mark.parametrize(("mode", "floor"), [("downdate", 0.8), ("refine", 0.98)])
def test_a_queue_does_not_drift(feedback, mode, floor):
    whole = train = ratings()
    unlearner = method(feedback, mode=mode)
    original = fitted = unlearner.fit(train)
    for kind in ["pairs", "items", *["pairs"] * 18]:
        request = request_of(train, kind)
        fitted, train = served(unlearner, request, fitted), request.retained()
    twin, gone = unlearner.fit(train), whole.without(whole.find(train.users, train.items))
    assert gap_closed(original, fitted, twin, gone) > floor
    right = fitted.triplets.right
    np.testing.assert_allclose(right.T @ right, np.eye(14), atol=1e-8)
    if feedback == "explicit":
        np.testing.assert_allclose(fitted.means, twin.means, atol=1e-12)


@either_feedback
@either_mode
def test_an_empty_request_changes_nothing_even_with_noise(feedback, mode):
    unlearner, train = method(feedback, mode=mode, noise_std=1), ratings()
    fitted = unlearner.fit(train)
    assert served(unlearner, Request(train, np.array([], int)), fitted) is fitted


@either_mode
@any_request
def test_unrated_items_can_be_filled_with_zero(mode, kind):
    request = request_of(ratings(90, 20), kind)
    unlearner = method("explicit", spare=100, mode=mode, unrated="zero")
    states = unlearner.fit(request.train), served(unlearner, request)
    for fitted, data in zip(states, (request.train, request.retained()), strict=True):
        expected = best(filled(data, "explicit", "zero"), 4)
        np.testing.assert_allclose(scores(fitted), expected, atol=1e-9)


def test_a_plain_sweep_gives_the_papers_mae_with_zeros(real_data):
    table = bench.compare(
        "ml-100k",
        method="original",
        audit="basic",
        model="svd",
        svd={"feedback": "explicit", "unrated": ["zero", "mean"]},
        data_dir=str(real_data("ml-100k")),
        **{"ml-100k.fold": 2},
    ).query("method == 'original'")
    maes = dict(zip(table["svd.unrated"], table["mae"].round(4), strict=True))
    assert maes == {"zero": 0.7769, "mean": 0.7784}


@either_feedback
@either_mode
def test_noise_is_normal_on_every_cell_and_repeats(feedback, mode):
    request = request_of(ratings(600, 20), "pairs")
    noisy = method(feedback, spare=100, mode=mode, noise_mean=0.5, noise_std=2)
    whole = served(noisy, request).triplets
    noise = whole.left @ whole.right.T - filled(request.retained(), feedback)
    assert noise.mean() == pytest.approx(0.5, abs=0.06)
    np.testing.assert_allclose(np.cov(noise.T), 4 * np.eye(20), atol=0.9)
    np.testing.assert_equal(served(noisy, request).triplets.left, whole.left)


@either_feedback
@either_mode
@pytest.mark.parametrize("noise", [{"noise_mean": 1}, {"noise_mean": -1}, {"noise_std": 1}])
def test_noise_does_not_mark_a_forgotten_users_items(feedback, mode, noise):
    """The noisy state follows from the quiet one, whatever the request was."""
    train = ratings()
    request, unlearner = request_of(train, "users"), method(feedback, mode=mode, **noise)
    quiet, noisy = served(method(feedback, mode=mode), request), served(unlearner, request)
    blind = unlearner._with_noise(quiet, request.retained())
    np.testing.assert_equal(blind.arrays(), noisy.arrays())
    assert np.abs(scores(noisy) - scores(quiet))[2].max() > 0.1


@either_feedback
@pytest.mark.parametrize("n_items", [45, 9])
def test_selected_rows_keep_their_scores_and_serve_a_further_request(feedback, n_items):
    train, unlearner = ratings(), method(feedback, mode="refine", sweeps=30)
    fitted, users, items = unlearner.fit(train), np.arange(3, 90), np.arange(n_items)
    part = unlearner.model.select_rows(fitted, users, items)
    np.testing.assert_allclose(scores(part), scores(fitted)[3:, :n_items], atol=1e-12)
    kept = train.take((train.users >= 3) & (train.items < n_items))
    kept = Interactions.from_rows(kept.users - 3, kept.items, 87, n_items, kept.ratings)
    if feedback == "implicit":
        request = request_of(kept, "pairs")
        expected = best(filled(request.retained(), feedback), 4)
        np.testing.assert_allclose(scores(served(unlearner, request, part)), expected, atol=1e-6)
    else:
        np.testing.assert_equal(part.means, fitted.means[:n_items])


@either_feedback
@either_mode
def test_nothing_of_users_by_items_is_dense(feedback, mode):
    users, items = 12_000, 8_000
    rng = np.random.default_rng(100)
    codes = np.unique(rng.integers(users, size=30_000) * items + rng.zipf(1.3, 30_000) % items)
    train = Interactions.from_rows(*np.divmod(codes, items), users, items, 1 + codes % 7 % 5)
    tracemalloc.start()
    try:
        served(method(feedback, spare=2, mode=mode), request_of(train, "pairs"))
        assert tracemalloc.get_traced_memory()[1] < users * items / 4
    finally:
        tracemalloc.stop()


def test_only_the_options_that_are_set_go_to_the_model():
    assert SvdPerturb.model_options(SvdPerturbOptions()) == {}
    chosen = SvdPerturb.model_options(SvdPerturbOptions(feedback="explicit", rank=5))
    assert chosen == {"feedback": "explicit", "rank": 5}
    assert (Svd().rank, Svd().explicit) == (32, False)
    assert Svd(SvdOptions(feedback="explicit")).rank == 13


@pytest.mark.parametrize(("name", "value"), [("rank", 50), ("feedback", "explicit")])
def test_an_option_that_does_not_suit_the_data_is_named(name, value):
    unrated = Interactions.from_rows([0, 1], [0, 1], 90, 50)
    with pytest.raises(InputError, match=rf"svd\.{name}.*svd_perturb\.{name}"):
        Svd(SvdOptions(**{name: value})).check(unrated)


@pytest.fixture(scope="module")
def ml_1m(real_data):
    folders = Folders.choose(real_data("ml-1m"))
    train = Registry().load("dataset", "ml-1m")().load(folders).interactions
    return train, Svd().fit(train)


@pytest.mark.parametrize("ratio", [0.0002, 0.01])
def test_the_twin_gap_closes_on_ml_1m(ml_1m, ratio):
    train, original = ml_1m
    chosen = np.random.default_rng(100).choice(len(train), round(ratio * len(train)), replace=False)
    request = Request(train, chosen)
    twin = Svd().fit(request.retained())
    for mode, floor in (("downdate", 0.85), ("refine", 0.98)):
        unlearned = served(SvdPerturb(Svd(), SvdPerturbOptions(mode)), request, original)
        assert gap_closed(original, unlearned, twin, request.pairs) >= floor


@either_mode
def test_a_forgotten_user_scores_zero_and_not_rounding_errors(mode):
    request = request_of(ratings(), "users")
    found = scores(served(method("implicit", mode=mode), request))
    assert np.flatnonzero(~found.any(axis=1)).tolist() == [2, 7]
