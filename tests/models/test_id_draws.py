"""Training depends on the pairs, and not on who else has a row."""

import numba
import numpy as np
import pytest

import bench
from bench import hashing
from bench.core.options import build
from bench.data.compaction import Compaction
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.kernels.keyed_negatives import draw_keyed_negatives
from bench.kernels.ring import build_rings, pick, seek
from bench.models.bpr.model import BPR, BprOptions
from bench.models.model import Schedule
from bench.plugins.registry import Registry


def random_pairs(n_users, n_items, density):
    dense = np.random.default_rng(0).random((n_users, n_items)) < density
    return Interactions.from_rows(*np.nonzero(dense), n_users, n_items), dense


def model_named(name, **options):
    if name not in ("bpr", "wmf"):
        pytest.importorskip("torch")
    kind = Registry().load("model", name)
    return kind(build(kind.Options, {"dim": 8, "epochs": 3, **options}))


def trained_negatives(model, data, pairs):
    return model.objective(data).trained_terms(pairs).negatives


@numba.njit
def picked(rings, ring, draw, owned, count):
    out = np.empty(count, np.int32)
    pick(rings, np.uint64(ring), seek(rings, np.uint64(ring), draw), owned, 1, out)
    return out


def test_the_keys_of_ids_are_their_hashes():
    names = ["7", "é", "\udc80", ""]
    assert Ids(names).keys.tolist() == list(map(hashing.key, names))


def test_a_ring_gives_the_next_free_nodes_of_a_sorted_list():
    random, bounds = np.random.default_rng(0), np.array([0, 1, 1, 6, 200])
    points = random.integers(1 << 30, size=200)
    points[100:120] = points[100]
    nodes = points << 32 | np.arange(200)
    rings = build_rings(nodes, bounds)
    for _ in range(600):
        ring, owned = random.choice([0, 2, 3]), random.random(200) < random.random()
        draw = int(random.choice([0, (1 << 30) - 1, *points[99:101], random.integers(1 << 30)]))
        own = sorted(nodes[bounds[ring] : bounds[ring + 1]].tolist())
        clockwise = [n % 2**32 for n in sorted(own, key=lambda node: node >> 32 < draw)]
        expected = np.resize([n for n in clockwise if not owned[n]] or [-1], 4)
        assert (picked(rings, ring, draw << 32, owned.view(np.uint8), 4) == expected).all()


@pytest.mark.parametrize("name", ["bpr", "wmf", "bpr_torch", "lightgcn"])
@pytest.mark.parametrize("draws", ["ids", "fresh"])
def test_rows_without_pairs_change_no_bit(name, draws):
    data, _ = random_pairs(40, 256, 0.2)
    kept = Compaction.of(data.without(np.append(data.of_users([0, 7]), data.of_items([0, 100]))))
    model = model_named(name).drawing(draws)
    ours, fresh = model.fit(kept.before), model.fit(kept.after)
    np.testing.assert_equal(
        model.select_rows(ours, kept.users, kept.items).arrays(), fresh.arrays()
    )


def test_fresh_draws_all_change_with_one_pair_and_with_nothing_else():
    data, _ = random_pairs(60, 200, 0.2)
    less = data.without(np.array([0]))
    moved = {}
    for draws in ("ids", "fresh"):
        model = model_named("bpr").drawing(draws)
        before, after = (model.fit(pairs).vectors()[0][1:].ravel() for pairs in (data, less))
        moved[draws] = np.corrcoef(before, after)[0, 1]
    assert moved["ids"] > 0.99 and abs(moved["fresh"]) < 0.2
    swapped = (
        Interactions.from_rows([0, 1], [1, 2], 3, 3),
        Interactions.from_rows([1, 2], [0, 1], 3, 3),
    )
    assert swapped[0].pairs_key != swapped[1].pairs_key


def test_a_model_that_declares_nothing_gets_fresh_draws():
    class Own(bench.Model):
        def fit(self, train):
            return bench.Factors(
                *hashing.normal(hashing.key(self.seed), np.arange(2))[:, None, None]
            )

    data, _ = random_pairs(10, 20, 0.3)
    fits = [
        Own().drawing("fresh").fit(train=d).scores([0]) for d in (data, data, data.take([0, 1]))
    ]
    assert fits[0] == fits[1] != fits[2]


@pytest.mark.parametrize(("name", "per_draw"), [("bpr", 4), ("bpr_torch", 1)])
def test_an_item_that_leaves_changes_only_the_draws_that_had_picked_it(name, per_draw):
    data, _ = random_pairs(60, 256, 0.2)
    rest, model = data.without(data.of_items([9])), model_named(name)
    before, after = (trained_negatives(model, d, rest).reshape(-1, per_draw) for d in (data, rest))
    had_it = (before == 9).any(axis=1)
    assert had_it.sum() > 20 and not (after == 9).any()
    assert np.array_equal(before[~had_it], after[~had_it])
    assert all(set(a) - set(b) == {9} for a, b in zip(before[had_it], after[had_it], strict=True))


@pytest.mark.parametrize("name", ["bpr", "bpr_torch"])
@pytest.mark.parametrize("density", [0.1, 0.8])
def test_negatives_are_uniform_over_the_catalogue_items_that_the_user_lacks(name, density):
    data, dense = random_pairs(12, 100, density)
    own = data.take(data.of_users([0]))
    drawn = trained_negatives(model_named(name, epochs=1500, negatives=6), data, own)
    counts, free = np.bincount(drawn[drawn >= 0], minlength=100), dense.any(axis=0) & ~dense[0]
    assert not counts[~free].any()
    assert np.abs(counts[free] / counts[free].mean() - 1).max() < 0.25


def test_a_user_with_the_whole_catalogue_has_no_negative():
    data = Interactions.from_rows([0, 0, 1], [0, 2, 0], 2, 4)
    drawn = draw_keyed_negatives(data, data.users, data.items, 2, hashing.key(0))
    assert drawn.tolist() == [[-1, -1], [-1, -1], [2, 2]]
    model = model_named("bpr")
    assert (trained_negatives(model, data, data)[:2] == -1).all()
    assert model.fit(data).notes == {"pairs_skipped": 2}


@pytest.mark.parametrize("density", [0.02, 0.5, 0.97])
def test_a_device_draws_what_the_host_draws(density):
    torch = pytest.importorskip("torch")
    from bench.models.pytorch.sampling import Sampler

    data, key = random_pairs(30, 50, density)[0], hashing.key(3)
    expected = draw_keyed_negatives(data, data.users, data.items, 3, key)
    assert np.array_equal(Sampler(data, torch.device("cpu")).negatives(3, key), expected)


def test_threads_change_no_bit():
    data, model, threads = (
        random_pairs(50, 300, 0.1)[0],
        model_named("bpr"),
        numba.get_num_threads(),
    )
    usual = model.fit(data)
    numba.set_num_threads(1)
    try:
        np.testing.assert_equal(model.fit(data).arrays(), usual.arrays())
    finally:
        numba.set_num_threads(threads)


@pytest.mark.parametrize("name", ["bpr", "bpr_torch"])
def test_further_training_resets_an_item_that_has_left(name):
    data, model = random_pairs(30, 50, 0.3)[0], model_named(name)
    rest = data.without(data.of_items([4]))
    further = model.train(rest, Schedule(2, 3, 3), model.fit(data))
    assert np.array_equal(
        further.vectors()[1][4], model.train(rest, Schedule(0, 0, 3)).vectors()[1][4]
    )


def test_a_subclass_that_trains_in_its_own_way_is_not_taken_to_honour_ids():
    class Renamed(BPR):
        name = "renamed"

    class Own(BPR):
        def train(self, data, schedule, start=None):
            return super().train(data, schedule, start)

    assert Renamed(BprOptions()).follows_ids
    assert not Own(BprOptions()).follows_ids
