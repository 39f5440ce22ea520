import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment, minimize_scalar

from bench import hashing
from bench.core.errors import InputError
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.methods.receraser.aggregator import Attention, ShardRows
from bench.methods.ultrare import fit_weight, transport
from bench.models.bpr.model import BPR
from bench.models.fitted import Factors
from bench.unlearning.clustering import cluster, place_greedily
from bench.unlearning.sharding import Ensemble, Shard


def test_scores_are_averaged_over_the_shards_that_saw_the_user():
    def shard(users, items, members, votes):
        tables = np.array(users, float)[:, None], np.array(items, float)[:, None]
        return Shard(Factors(*tables), np.array(members), np.array(votes, bool))

    ensemble = Ensemble(
        [shard([1, 2, 9], [1, 2], [0, 1, 2], [1, 1, 0]), shard([3], [0, 4], [1], [1])]
    )
    assert ensemble.scores(np.arange(3)).tolist() == [[1, 2], [1, 8], [0, 0]]


def test_sisa_replays_only_from_the_earliest_touched_slice(medium, monkeypatch):
    method, calls = medium.make("sisa", shards=3, slices=4), []
    fitted, train = method.fit(medium.train), BPR.train
    monkeypatch.setattr(BPR, "train", lambda *args: calls.append(args[2]) or train(*args))
    shards, slices = method._partitions(medium.train)
    user = np.flatnonzero(slices.labels == 2)[:1]
    request = Request(medium.train, medium.train.of_users(user)[:1])
    after = method.unlearn(fitted, request, request.retained())
    touched = shards.labels[user[0]]
    # 20 epochs in 4 slices: 2·20/5 = 8 a stage, 32 in all.
    assert [(s.start, s.stop, s.total) for s in calls] == [(16, 24, 32), (24, 32, 32)]
    assert after.notes["shards_retrained"] == [touched]
    assert [a is b for a, b in zip(after.shards, fitted.shards, strict=True)].count(True) == 2
    kept = zip(after.shards[touched].checkpoints, fitted.shards[touched].checkpoints, strict=True)
    assert [a is b for a, b in kept] == [True, True, False]


def test_one_shard_is_the_plain_model(medium):
    users, used = np.arange(50), medium.train.item_degrees > 0
    alone = medium.make("sisa", shards=1).fit(medium.train)
    assert np.array_equal(alone.scores(users)[:, used], medium.fitted.scores(users)[:, used])


@pytest.mark.parametrize("name", ["sisa", "receraser", "ultrare"])
def test_more_shards_than_users_names_the_option(tiny, name):
    with pytest.raises(InputError, match=rf"{name}\.shards=21 is more than the 20 users"):
        tiny.make(name, shards=21).check(tiny.train)


@pytest.mark.parametrize("name", ["sisa", "receraser", "ultrare"])
def test_shards_of_one_user_or_one_item_train_to_the_end(medium, name):
    train = Interactions.from_rows([0, 0, 1], [0, 1, 0], 2, 2)
    method, request = medium.make(name, shards=2), Request(train, np.array([2]))
    state = method.unlearn(method.fit(train), request, request.retained())
    assert state.scores(np.array([1])).tolist() == [[0, 0]]


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(0, 3))
def test_greedy_placement_equals_the_literal_walk(seed, count, slack):
    costs = np.random.default_rng(seed).integers(0, 12, (25, count)).astype(float)
    capacity = -(-25 // count) + slack
    wanted = np.full(25, -1)
    for unit, shard in zip(
        *np.divmod(np.argsort(costs, axis=None, kind="stable"), count), strict=True
    ):
        if wanted[unit] < 0 and (wanted == shard).sum() < capacity:
            wanted[unit] = shard
    assert place_greedily(costs, capacity).tolist() == wanted.tolist()


@pytest.mark.parametrize("assign", [transport, lambda costs: place_greedily(costs, 20)])
def test_planted_clusters_are_found(assign):
    planted = np.arange(40) % 2
    vectors = 5 * np.eye(2)[planted] + np.random.default_rng(0).normal(0, 0.3, (40, 2))
    labels = cluster([(vectors, np.arange(40))], 2, 10, assign, hashing.key(0))
    assert (labels == planted).all() or (labels != planted).all()


def test_transport_is_balanced_and_near_the_exact_optimum():
    costs = np.random.default_rng(0).random((300, 5)) + np.arange(5)
    labels = transport(costs)
    widened = np.repeat(costs, 60, axis=1)
    excess = costs[np.arange(300), labels].sum() - widened[linear_sum_assignment(widened)].sum()
    assert np.bincount(labels).tolist() == [60] * 5
    assert excess < 0.005 * 300


def test_a_shards_weight_minimises_its_loss():
    x = np.random.default_rng(0).normal(1, 2, 200)
    best = minimize_scalar(lambda w: np.logaddexp(0, -w * x).sum() + (w - 1) ** 2 / 2)
    assert fit_weight(x) == pytest.approx(best.x, abs=1e-5)
    assert fit_weight(np.empty(0)) == pytest.approx(1)


@pytest.mark.parametrize("dim", [6, 16])
def test_attention_matches_autograd(dim):
    torch = pytest.importorskip("torch")
    rng, half = np.random.default_rng(dim), dim // 2
    tables = rng.normal(size=(3, 12, dim)).astype(np.float32)
    seen = rng.random((3, 12)) < 0.7
    seen[:, 2] = False
    shards = [
        Shard(Factors(t[:5], t[5:]), np.arange(5), s[:5]) for t, s in zip(tables, seen, strict=True)
    ]
    entries = ShardRows.of(shards, seen[:, 5:], 5)
    attention = Attention(entries, 0)
    used = [*range(dim), -1]
    places = (
        np.ix_(range(3), used, range(dim)),
        np.ix_(range(2), used, range(half)),
        np.ix_(range(2), range(half)),
    )
    for parameter, place in zip(attention.parameters, places, strict=True):
        parameter[place] = rng.normal(0, 0.4, parameter[place].shape)
    transfer, attend, heads = leaves = [
        torch.tensor(p[place]).double().requires_grad_()
        for p, place in zip(attention.parameters, places, strict=True)
    ]
    side = (np.arange(12) >= 5).astype(int)
    t = torch.tensor(tables).double() @ transfer[:, :-1] + transfer[:, -1:]
    hidden = torch.relu(torch.einsum("krd,rda->kra", t, attend[side, :-1]) + attend[side, -1])
    weights = (hidden * heads[side]).sum(2).exp() * torch.tensor(seen)
    wanted = (t * (weights / weights.sum(0).clamp(min=1e-30))[..., None]).sum(0)
    final = attention.forward()
    np.testing.assert_allclose(final[:, :dim], wanted.detach(), atol=1e-5)

    upstream = np.zeros_like(final)
    upstream[:, :dim] = rng.normal(size=(12, dim))
    references = torch.autograd.grad(wanted, leaves, torch.tensor(upstream[:, :dim]).double())
    for ours, place, reference in zip(
        attention.backward(upstream), places, references, strict=True
    ):
        np.testing.assert_allclose(ours[place], reference, atol=1e-4)
        assert np.abs(ours).sum() == pytest.approx(np.abs(ours[place]).sum())
    means = (tables * seen[..., None]).sum(0) / np.maximum(seen.sum(0), 1)[:, None]
    np.testing.assert_allclose(entries.mean(), means, atol=1e-6)


@pytest.mark.parametrize("unit", ["users", "items", "interactions"])
def test_receraser_keeps_to_its_capacity_and_keeps_no_forgotten_label(tiny, unit):
    method = tiny.make("receraser", unit=unit, shards=4, epochs=2, batches=2)
    fitted = method.fit(tiny.train)
    labels = fitted.partition.labels
    assert np.bincount(labels).max() <= np.ceil(1.2 * len(labels) / 4)
    after = method.unlearn(fitted, tiny.request, tiny.retained)
    assert len(after.partition.labels) == len(labels) - 4 * (unit == "interactions")


def test_attention_ranks_training_pairs_better_than_the_mean(medium):
    def separation(aggregation):
        state = medium.make("receraser", aggregation=aggregation).fit(medium.train)
        users, items = medium.train.users, medium.train.items
        return (state.pair_scores(users, items) > state.pair_scores(users, items[::-1])).mean()

    assert separation("attention") > separation("mean") + 0.01
