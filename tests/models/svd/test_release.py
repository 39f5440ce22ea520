import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from bench.core.errors import InputError
from bench.core.storage import load_arrays, save_arrays
from bench.models.svd.dense import DenseSvd
from bench.models.svd.release import Release

NAN = np.nan


def best(matrix, rank):
    u, values, vt = np.linalg.svd(matrix, full_matrices=False)
    return (u[:, :rank] * values[:rank]) @ vt[:rank]


def stars(users, items, seed=100):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((users, items)) < 0.6, rng.integers(1, 6, (users, items)), NAN)


def assert_orthonormal(svd):
    for side in (svd.u, svd.v):
        np.testing.assert_allclose(side.T @ side, np.eye(side.shape[1]), atol=1e-8)


@given(st.integers(1, 5), st.integers(1, 25), st.integers(100, 200))
def test_an_update_is_the_svd_of_the_stacked_matrix(rank, added, seed):
    rng = np.random.default_rng(seed)
    old, rows = DenseSvd.of(rng.normal(size=(12, 9)), rank), rng.normal(size=(added, 9))
    expected = best(np.vstack([old.block(), rows]), rank)
    below, beside = old.with_rows(rows, rank), old.transposed().with_columns(rows.T, rank)
    np.testing.assert_allclose(below.block(), expected, atol=1e-9)
    np.testing.assert_allclose(beside.block(), expected.T, atol=1e-9)
    assert_orthonormal(below)
    assert_orthonormal(beside)


def test_rows_that_add_no_direction_keep_the_factors_orthonormal():
    new = DenseSvd.of(np.ones((6, 8)), 3).with_rows(np.ones((4, 8)), 3)
    np.testing.assert_allclose(new.block(), 1)
    assert_orthonormal(new)


def test_the_slower_driver_takes_over_when_the_fast_one_fails(monkeypatch):
    svd = scipy.linalg.svd

    def failing(matrix, lapack_driver="gesdd", **options):
        if lapack_driver == "gesdd":
            raise np.linalg.LinAlgError
        return svd(matrix, lapack_driver=lapack_driver, **options)

    monkeypatch.setattr(scipy.linalg, "svd", failing)
    np.testing.assert_allclose(DenseSvd.of(np.diag([1.0, 3, 2]), 2).values, [3, 2])


def test_running_means_and_fills_worked_by_hand():
    first = Release.start([[5, 1, NAN], [3, NAN, NAN], [NAN, 3, NAN]], rank=2, recompute_above=None)
    np.testing.assert_allclose(
        first.svd.block(), best([[5, 1, 0], [3, 2, 0], [4, 3, 0]], 2), atol=1e-9
    )
    second = first.add_users([[NAN, 4, 4], [2, NAN, NAN]])
    np.testing.assert_allclose(second.means, [(3 * 4 + 2) / 4, (3 * 2 + 4) / 4, 4 / 4])
    stacked = np.vstack([first.svd.block(), [[3.5, 4, 4], [2, 2.5, 1]]])
    np.testing.assert_allclose(second.svd.block(), best(stacked, 2), atol=1e-9)
    np.testing.assert_allclose(second.batch(), best(stacked, 2)[3:].clip(1, 5))
    third = second.add_items([[1], [NAN], [2], [NAN], [NAN]])
    stacked = np.column_stack([second.svd.block(), [1, 1.5, 2, 1.5, 1.5]])
    np.testing.assert_allclose(third.batch(), best(stacked, 2)[:, 3:].clip(1, 5))
    assert third.means[3] == 1.5
    assert (first.shape, second.shape, third.shape) == ((3, 3), (5, 3), (5, 4))


def test_releases_are_clipped_and_factors_are_not():
    release = Release.start(stars(20, 10), rank=4, noise_std=5, seed=1).add_users(stars(8, 10))
    assert release.svd.block().min() < 1 < 5 < release.svd.block().max()
    assert (release.matrix().min(), release.matrix().max()) == (1, 5)
    test = np.full(release.shape, NAN)
    test[release.svd.block() > 5] = 3
    assert release.mae(test) == 2


def test_noise_follows_the_seed_which_is_secret_by_default():
    def noisy(**seed):
        return Release.start(stars(20, 10), rank=4, noise_std=1, **seed).add_items(stars(20, 3))

    assert np.array_equal(noisy(seed=1).matrix(), noisy(seed=1).matrix())
    assert not np.allclose(noisy(seed=1).matrix(), noisy(seed=2).matrix())
    assert not np.allclose(noisy().matrix(), noisy().matrix())


def test_updates_and_recomputations_add_the_same_noise_to_every_appended_cell(monkeypatch):
    # Without truncation, the factors show the matrix that was decomposed.
    of = DenseSvd.of
    monkeypatch.setattr(DenseSvd, "of", lambda matrix, rank: of(matrix, 1000))
    ratings = np.where(np.isnan(stars(100, 60)), NAN, 3.0)
    release = Release.start(ratings[:80, :50], noise_mean=1, noise_std=0.5, seed=1)
    release = release.add_users(ratings[80:, :50]).add_items(ratings[:, 50:])
    noise, appended = release.svd.block() - 3, np.ones((100, 60), bool)
    appended[:80, :50] = False
    np.testing.assert_allclose(noise[~appended], 0, atol=1e-9)
    assert (noise[appended].mean(), noise[appended].std()) == pytest.approx((1, 0.5), abs=0.04)
    np.testing.assert_allclose(release.recomputed().svd.block() - 3, noise, atol=1e-9)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_full_svd_follows_once_more_than_half_is_appended(axis):
    ratings = stars(24, 24)
    first, *batches = np.split(ratings, [10, 15, 20], axis)
    release, shares = Release.start(first, rank=3), []
    for batch in batches:
        release = release.add_items(batch) if axis else release.add_users(batch)
        shares.append(release.appended_share)
    assert shares == pytest.approx([1 / 3, 1 / 2, 0])
    np.testing.assert_allclose(release.matrix(), Release.start(ratings, rank=3).matrix())
    assert release.batch().shape == batches[-1].shape


def test_a_saved_release_goes_on_as_the_original(tmp_path):
    release = Release.start(stars(20, 10), rank=3, noise_std=1).add_items(stars(20, 2))
    release.save(tmp_path / "state")
    loaded = Release.load(tmp_path / "state")
    for users in (2, 30):
        ours, theirs = (r.add_users(stars(users, 12)) for r in (release, loaded))
        np.testing.assert_allclose(theirs.batch(), ours.batch(), atol=1e-12)
        assert theirs.privacy() == ours.privacy()
    arrays, about = load_arrays(tmp_path / "state")
    for changed, message in ((about | {"release_format": 99}, "Upgrade"), ({}, "Release.save")):
        save_arrays(tmp_path / "other", arrays, changed)
        with pytest.raises(InputError, match=message):
            Release.load(tmp_path / "other")


def test_the_callers_array_may_be_masked_and_used_again():
    ratings = stars(20, 10)
    masked = np.ma.masked_equal(np.nan_to_num(ratings, nan=99), 99)
    releases = Release.start(ratings, rank=3), Release.start(masked, rank=3)
    ratings[:] = 1
    for release in releases:
        np.testing.assert_array_equal(release.ratings, stars(20, 10))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: Release.start(stars(20, 10), rank=10), "rank must be below 10"),
        (lambda r: Release.start(stars(20, 10), rnak=2), "Did you mean 'rank'"),
        (lambda r: Release.start(stars(20, 10), low=5), "low must be below high"),
        (lambda r: Release.start(stars(20, 10), noise_std=-1), "noise_std"),
        (lambda r: Release.start(np.full((5, 5), NAN), rank=2), "no rating"),
        (lambda r: r.add_users(stars(2, 9)), "10 items, and these ratings have 9"),
        (lambda r: r.add_items(stars(19, 1)), "20 users, and these ratings have 19"),
        (lambda r: r.add_users(np.zeros((1, 10))), "missing rating is NaN"),
        (lambda r: r.add_users(np.ones(10)), "shape"),
        (lambda r: r.add_users([["five"] * 10]), "array of numbers"),
        (lambda r: r.mae(np.full((20, 10), NAN)), "no rating"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(Release.start(stars(20, 10), rank=3))
