import numba
import numpy as np
import pytest
import torch

from bench.core.errors import InputError, NumericalError
from bench.core.storage import load_arrays, save_arrays
from bench.data.interactions import Interactions
from bench.models.model import Schedule
from bench.models.pytorch.model import TorchModel, TorchOptions
from bench.models.pytorch.training import TorchAdam


def same(a, b):
    a, b = a.arrays(), b.arrays()
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


def test_training_ranks_held_out_pairs_better_than_popularity(make, tastes):
    held = np.arange(0, len(tastes), 10)
    train, test = tastes.without(held), tastes.take(held)
    scores = make(dim=8, epochs=15, batches=6).fit(train).scores(test.users)
    ours = (scores[np.arange(len(test)), test.items, None] > scores).mean()
    assert ours > (train.item_degrees[test.items, None] >= train.item_degrees).mean()


def test_a_fit_depends_on_the_seed_and_on_no_global_state(make, tastes):
    torch.manual_seed(1)
    first = make().fit(tastes)
    torch.manual_seed(2)
    with torch.inference_mode():
        assert same(first, make().fit(tastes))
    assert not same(first, make(seed=1).fit(tastes))


def test_a_saved_state_scores_and_trains_on_alike(make, small, tmp_path):
    model, users = make(), np.arange(9)
    state = model.train(small, Schedule(0, 1, 2))
    save_arrays(tmp_path / "state", state.arrays(), {})
    restored = make().restore(load_arrays(tmp_path / "state")[0])
    assert np.array_equal(restored.scores(users), state.scores(users))
    assert same(*(model.train(small, Schedule(1, 2, 2), start) for start in (state, restored)))
    assert same(state, restored) and same(state, model.train(small, Schedule(0, 1, 2)))
    assert same(state, model.with_parameters(model.parameters(restored), small))


def test_all_ways_to_score_agree(make, small):
    state = make().fit(small)
    scores = state.scores(np.arange(9))
    pairs = state.pair_scores(small.users, small.items)
    np.testing.assert_allclose(pairs, scores[small.users, small.items], atol=1e-6)
    np.testing.assert_allclose(state.mean_scores(np.arange(9)), scores.mean(1), atol=1e-6)
    assert [table.shape for table in state.vectors()] == [(9, 3), (7, 3)]
    assert state.scores(np.arange(0)).shape == (0, 7)


def test_only_a_user_without_data_has_a_row_of_zeros(make, small):
    model = make()
    rows = model.tables(model.parameters(model.fit(small)), small)[0]
    assert rows.any(axis=1).tolist() == [False] + [True] * 8


def test_no_pairs_or_no_rate_change_nothing_and_two_pairs_train(make, small):
    model = make(batches=5)
    start = model.fit(small)
    theta = model.parameters(start)
    for pairs, rate, moves in ((0, 1, False), (len(small), 0, False), (2, 1, True)):
        data = small.take(np.unique(np.linspace(0, len(small) - 1, pairs).round().astype(int)))
        after = model.parameters(model.train(data, Schedule(0, 2, 2, rate), start))
        # Items without pairs go back to their initial rows.
        idle = data.item_degrees == 0
        model.tables(after, data)[1][idle] = model.tables(theta, data)[1][idle]
        assert np.array_equal(after, theta) != moves


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("name", ["bpr_torch", "lightgcn"])
def test_the_bits_do_not_depend_on_the_threads(kinds, tastes, name):
    # Large enough for PyTorch to share out the work, and uneven.
    model = kinds[name](kinds[name].Options(dim=75, epochs=2, batches=2))
    usual, fits = numba.get_num_threads(), []
    try:
        for threads in (1, 2):
            numba.set_num_threads(threads)
            fits.append(model.fit(tastes))
    finally:
        numba.set_num_threads(usual)
    assert same(*fits)


@pytest.mark.parametrize("name", ["bpr_torch", "lightgcn"])
def test_the_twin_is_tight(kinds, tastes, name):
    model = kinds[name](kinds[name].Options(dim=16))
    before = model.fit(tastes).pair_scores(tastes.users, tastes.items)
    for ratio in (0.0002, 0.002):
        count = round(ratio * len(tastes))
        forgotten = np.random.default_rng(2).choice(len(tastes), count, replace=False)
        after = model.fit(tastes.without(forgotten)).pair_scores(tastes.users, tastes.items)
        squares = (before - after) ** 2
        assert np.delete(squares, forgotten).mean() ** 0.5 < squares[forgotten].mean() ** 0.5 / 5


def test_divergence_and_nan_parameters_are_errors(make, small):
    with pytest.raises(NumericalError, match=r"Lower \w+\.learning_rate"):
        make(learning_rate=1e30).fit(small)
    model = make()
    with pytest.raises(NumericalError):
        model.with_parameters(model.parameters(model.fit(small)) * np.nan, small)


@pytest.mark.parametrize(
    ("part", "wrong"),
    [
        ("score", lambda self, users, items, weights: (users * items).sum(-1, keepdim=True)),
        ("loss", lambda self, positive, negative: (negative - positive).mean()),
        ("encode", lambda self, users, items, weights, graph: (items, users)),
    ],
)
def test_a_wrong_shape_names_the_part_that_gave_it(small, part, wrong):
    kind = type("Wrong", (TorchModel,), {"name": "wrong", part: wrong})
    with pytest.raises(InputError, match=rf"wrong\.{part} must return"):
        kind(TorchOptions(dim=2)).fit(small)


def test_lightgcn_by_hand(kinds):
    """One user with two items, so both edges weigh 1/√2; the other user has none."""
    model = kinds["lightgcn"](kinds["lightgcn"].Options(dim=1, layers=2))
    data = Interactions.from_rows([0, 0], [0, 1], 2, 2)
    users, items = model.with_parameters(np.float32([1, 6, 2, 4]), data).vectors()
    edge = 0.5**0.5
    np.testing.assert_allclose(3 * users[:, 0], [1 + 6 * edge + 1, 6], rtol=1e-6)
    np.testing.assert_allclose(3 * items[:, 0], [2 + edge + 3, 4 + edge + 3], rtol=1e-6)


def test_adam_matches_pytorchs():
    ours, theirs = torch.zeros(5), torch.zeros(5, requires_grad=True)
    adam = TorchAdam(ours, epsilon=0.1)
    reference = torch.optim.Adam([theirs], lr=0.03, betas=(0.9, 0.99), eps=0.1)
    for gradient in torch.randn(20, 5, generator=torch.Generator().manual_seed(0)):
        theirs.grad = gradient
        reference.step()
        adam.step(gradient, 0.03)
    torch.testing.assert_close(ours, theirs.detach())
