"""Each attack's features, against dense references."""

import numpy as np
import pytest

import bench
from bench.auditing.accounts import ridge_fits
from bench.auditing.attacks.lists import Lists
from bench.auditing.attacks.neighbours import Neighbours
from bench.auditing.attacks.newcomer import Newcomer
from bench.auditing.attacks.relearn import Relearn
from bench.data.dataset import Folders
from bench.measures.audit import built_in_attacks
from bench.models.bpr.model import BPR, BprOptions
from bench.plugins.registry import Registry
from bench.runs.plan import plan_sweep
from bench.runs.scenario import Workbench

SMALL = {"synthetic.users": 150, "synthetic.items": 200, "synthetic.interactions": 4000}


class Dense(bench.Fitted):
    """Shows only scores."""

    def __init__(self, table):
        self.table = table

    shape = property(lambda self: self.table.shape)

    def scores(self, users):
        return self.table[users]

    def arrays(self):
        return {"table": self.table}


def probe_of(forget, ratio):
    workbench, model = Workbench(Registry(), Folders.choose()), BPR(BprOptions(dim=8))
    spec = plan_sweep([SMALL | {"forget": forget, "forget_ratio": ratio}], workbench).runs[0].spec
    target = workbench.scenario(spec).design.target(1, 1000)
    state = model.fit(target.train)
    shapes = {name: array.shape for name, array in state.arrays().items()}
    return bench.Probe(state, target, model, lambda: shapes)


def features(attack, probe):
    (made := attack()).prepare(probe.target)
    return made.features(probe)


def table_of(probe):
    return probe.state.scores(np.arange(probe.state.shape[0])).astype(float)


def z_scores(probe):
    usual = table_of(probe)[:, probe.target.reference]
    z = (table_of(probe) - usual.mean(axis=1)[:, None]) / usual.std(axis=1)[:, None]
    return z - z[probe.target.reference_users].mean(axis=0)


@pytest.mark.parametrize("forget", ["users", "items", "category"])
@pytest.mark.parametrize("attack", built_in_attacks()[:5], ids=lambda attack: attack.name)
def test_no_scale_or_offset_for_each_user_blinds_an_attack(attack, forget):
    probe, rng = probe_of(forget, 0.15), np.random.default_rng(0)
    table = table_of(probe)
    moved = table * rng.uniform(0.1, 10, (len(table), 1)) + rng.normal(0, 5, (len(table), 1))
    plain, hidden = (features(attack, probe.of(Dense(one))) for one in (table, moved))
    np.testing.assert_allclose(hidden, plain, atol=1e-4)
    # Vectors are only a faster way to the same features.
    assert np.corrcoef(plain.ravel(), features(attack, probe).ravel())[0, 1] > 0.99


def test_lists_gives_the_log_of_a_place_among_the_unseen_items():
    probe = probe_of("interactions", 0.2)
    pairs, table = probe.target.pairs, table_of(probe)
    table[probe.target.retained.users, probe.target.retained.items] = -np.inf
    places = np.argsort(np.argsort(-table, axis=1), axis=1)[pairs.users, pairs.items] + 1
    assert places.max() > 101
    np.testing.assert_allclose(features(Lists, probe), np.log(np.minimum(places, 101)))


def test_neighbours_reads_the_most_similar_items_and_never_the_pair():
    probe = probe_of("interactions", 0.01)
    pairs, found, z = probe.target.pairs, features(Neighbours, probe), z_scores(probe)
    before, after = (
        data.matrix().toarray() for data in (probe.target.train, probe.target.retained)
    )
    cosines = before.T @ after / np.sqrt(np.maximum(after.sum(axis=0), 1))
    for row, user, item in zip(found, pairs.users, pairs.items, strict=True):
        read = np.abs(z[user] - row[:32, None]).argmin(axis=1)
        others = np.delete(cosines[item], item)
        assert item not in read and len(set(read)) == 32
        assert cosines[item, read].min() >= np.sort(others)[-32] - 1e-5


def test_a_new_account_is_the_ridge_fit_to_its_history():
    rng = np.random.default_rng(0)
    space = np.linalg.qr(rng.normal(size=(30, 4)))[0] * [1, 2, 3, 4]
    gram, history = space.T @ space, np.array([2, 7, 11])
    wanted = np.linalg.solve(gram + 0.01 * np.trace(gram) / 4 * np.eye(4), space[history].sum(0))
    np.testing.assert_allclose(ridge_fits(space, np.zeros(3, int), history, 1)[0], wanted)


def test_an_attack_that_does_not_apply_says_why():
    probe = probe_of("interactions", 0.01)
    with pytest.raises(bench.Unsupported, match="only single pairs"):
        features(Newcomer, probe)
    with pytest.raises(bench.Unsupported, match="trained in epochs"):
        features(Relearn, probe.of(Dense(table_of(probe))))


def test_relearn_looks_after_one_more_epoch_on_the_retained_data():
    probe = probe_of("interactions", 0.01)
    later = probe.model.train(probe.target.retained, bench.Schedule.whole(1), probe.state)
    pairs, found = probe.target.pairs, features(Relearn, probe)[:, 0]
    np.testing.assert_allclose(
        found, z_scores(probe.of(later))[pairs.users, pairs.items], atol=1e-4
    )
    assert not np.allclose(found, probe.pair_scores, atol=1e-2)
