import numpy as np
import pytest

from bench.core.errors import InputError
from bench.data.dataset import Data, Folders
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.plugins.registry import Registry


def splitter(name):
    return Registry().load("split", name)()


@pytest.fixture(scope="module")
def data():
    return Registry().load("dataset", "synthetic")().load(Folders.choose())


def test_synthetic_data_is_shaped_like_movielens(data):
    pairs = data.interactions
    assert len(pairs) == pytest.approx(120_000, rel=0.05)
    assert np.sort(pairs.item_degrees)[-240:].sum() > len(pairs) / 2
    assert pairs.user_degrees.max() > 4 * np.median(pairs.user_degrees)
    assert set(pairs.ratings) == {1, 2, 3, 4, 5}
    assert sorted(np.concatenate(list(data.categories.values()))) == list(range(1200))
    kind = Registry().load("dataset", "synthetic")
    again, other = (kind(kind.Options(seed=seed)).load(Folders.choose()) for seed in (0, 1))
    assert again.digest == data.digest != other.digest


@pytest.mark.parametrize("name", ["leave_last", "leave_one", "holdout", "temporal"])
def test_validation_pairs_come_out_of_training_and_never_from_the_test(data, name):
    outer, inner = (splitter(name).split(data, 0, validate) for validate in (False, True))
    for split, whole in ((outer, data.interactions), (inner, outer.train)):
        assert np.array_equal(np.sort(np.append(split.train.codes, split.test.codes)), whole.codes)
        assert (split.train.n_users, split.test.n_items) == (1500, 1200)


def test_each_split_holds_out_what_it_says(data):
    last, one, share, cut = (
        splitter(n).split(data, 0) for n in ("leave_last", "leave_one", "holdout", "temporal")
    )
    assert (last.train.times <= last.test.times[last.train.users]).all()
    assert set(last.test.user_degrees) == set(one.test.user_degrees) == {1}
    assert np.abs(share.test.user_degrees - 0.2 * data.interactions.user_degrees).max() <= 0.5
    assert cut.train.times.max() <= cut.test.times.min()
    assert one.test.digest != splitter("leave_one").split(data, 1).test.digest


def test_ties_in_time_are_broken_by_raw_ids_not_by_rows():
    names, held = ["a", "b", "c", "d", "e"], set()
    for order in (names, names[::-1]):
        pairs = Interactions.from_rows([0] * 5 + [1], [*range(5), 0], 2, Ids(order), times=[7] * 6)
        test = splitter("leave_last").split(Data(pairs), 0).test
        assert test.users.tolist() == [0]  # A user's only pair stays in training.
        held.add(order[test.items[0]])
    assert len(held) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [("leave_last", "needs times"), ("given", "test_path"), ("leave_one", "no test pairs")],
)
def test_a_split_that_cannot_work_says_why(name, message):
    with pytest.raises(InputError, match=message):
        splitter(name).split(Data(Interactions.from_rows([0, 1], [0, 1], 2, 2)), 0)


def test_a_share_of_movielens_is_nested(real_data):
    kind, folders = Registry().load("dataset", "ml-100k"), Folders.choose(real_data("ml-100k"))
    small, large = (kind(kind.Options(share=share)).load(folders) for share in (0.25, 0.5))
    assert np.isin(small.interactions.codes, large.interactions.codes).all()
    assert (large.interactions.user_degrees > 0).mean() == pytest.approx(0.5, abs=0.05)
    assert "50% of users" in large.label
