"""Replay's regenerated steps against whole epochs, and its result against the twin."""

import numpy as np
import pytest
from scipy.special import expit

import bench
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.measures.gaps import Gaps, centred, gap_closed, influence_removed
from bench.methods.replay.snapshots import snapshot_epochs
from bench.models.bpr.model import BPR, BprOptions
from bench.models.bpr.ordering import all_steps, groups_of
from bench.models.model import Schedule
from bench.testing import check_method


def triples(model, data, epoch):
    """An epoch's triples, each with its round, as training lays them out."""
    kept, count, found = bench.Compaction.of(data), model.options.groups, []
    users, items, plan = model.epoch(kept.after, epoch)
    for user, item, *negatives in all_steps(users, items, plan):
        turn = epoch * count + (int(items.of_row[item]) - int(users.of_row[user])) % count
        rows = kept.users[user], kept.items[item]
        found += [(*rows, kept.items[negative], turn) for negative in negatives if negative >= 0]
    return found


def net(rows):
    counts = {}
    for *triple, sign in rows:
        counts[tuple(triple)] = counts.get(tuple(triple), 0) + sign
    return {triple: count for triple, count in counts.items() if count}


@pytest.mark.parametrize("negatives", [1, 4, 7])
def test_the_changes_are_the_difference_between_two_whole_trainings(negatives):
    # The users have from a few items to all of them, so that every way of drawing occurs.
    shares = np.array([0.02, 0.1, 0.5, 0.9, 0.99, 1, 0.1, 0.3])[:, None]
    train = Interactions.from_rows(
        *np.nonzero(np.random.default_rng(0).random((8, 300)) < shares), 8, 300
    )
    request = Request(train, np.append(np.arange(0, len(train), 41), train.of_users([6])))
    model = BPR(BprOptions(epochs=3, negatives=negatives, groups=2), 5)
    sides = (train, -1), (request.retained(), 1)
    wanted = [(*t, sign) for data, sign in sides for e in range(3) for t in triples(model, data, e)]
    found = model.training_steps().changes(request)
    assert net(found.tolist()) == net(wanted) and (found[:, 4] > 0).any()
    assert (np.diff(found[:, 3] // 2) >= 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_changes_are_right_on_partial_rings_and_when_items_leave(seed):
    random = np.random.default_rng(seed)
    dense = random.random((40, 4000)) < np.geomspace(0.002, 0.2, 40)[:, None]
    # This user has nearly all of one item group, so the margin around their draws is too narrow.
    model = BPR(BprOptions(epochs=2, groups=2), seed)
    dense[0, groups_of(model.keys(0)[1], 1, Ids.numbered(4000).keys, 2) == 0] = True
    dense[0, random.choice(4000, 40)] = False
    train = Interactions.from_rows(*np.nonzero(dense), 40, 4000)
    lone = np.flatnonzero(train.item_degrees[train.items] == 1)[-2:]
    request = Request(train, np.append([0, *lone], random.choice(len(train), 6)))
    sides, users = ((train, -1), (request.retained(), 1)), set(request.pairs.users)
    wanted = [(*t, sign) for data, sign in sides for e in range(2) for t in triples(model, data, e)]
    found = model.training_steps().changes(request)
    assert len(request.emptied_items) >= 2
    assert net(found.tolist()) == net(row for row in wanted if row[0] in users)


def snapshots_of(state, number, dim=64):
    return bench.Factors(*(side.table(number, dim) for side in state.snapshots))


def test_fit_is_the_models_own_and_snapshots_are_its_tables_at_their_epochs(medium):
    state = medium.make("replay").fit(medium.train)
    assert np.array_equal(medium.model.parameters(state), medium.theta)
    assert (
        state.nbytes == sum(a.nbytes for a in state.arrays().values()) < 4.8 * medium.fitted.nbytes
    )
    epochs = snapshot_epochs(medium.model.training_steps().rates(), 15)
    for number in (0, 6, 14):
        wanted = medium.model.train(medium.train, Schedule(0, epochs[number], 20)).vectors()
        degrees = medium.train.user_degrees, medium.train.item_degrees
        stored = snapshots_of(state, number).vectors()
        for ours, table, pairs in zip(stored, wanted, degrees, strict=True):
            assert np.abs(ours - table * (pairs > 0)[:, None]).max() <= np.abs(table).max() / 239


@pytest.mark.parametrize(("epochs", "count"), [(1, 15), (14, 15), (20, 15), (250, 15), (20, 2)])
def test_snapshots_are_distinct_and_include_both_ends(epochs, count):
    found = snapshot_epochs(np.linspace(1, 0.01, epochs)[:, None], count)
    assert (found[0], found[-1], len(found)) == (0, epochs, min(count, epochs + 1))
    assert (np.diff(found) > 0).all()


def test_a_users_change_follows_the_formula_with_exact_sums(medium):
    """In float64, with the true tables, and with every retained triple in place of samples."""
    model, train, request = medium.model, medium.train, medium.request
    method, steps = medium.make("replay", response=0, samples=50_000), model.training_steps()
    before = method.fit(train)
    moved = method.unlearn(before, request, medium.retained).vectors()[0] - before.vectors()[0]
    states = [model.train(train, Schedule(0, 0, 20))]
    for epoch in range(20):
        states.append(model.train(train, Schedule(epoch, epoch + 1, 20), states[-1]))
    rates, changes = steps.rates(), steps.changes(request)

    def formula(user, curvature):
        own, change = medium.retained.items_of(user), np.zeros(64)
        free = np.setdiff1d(np.arange(train.n_items), train.items_of(user))
        for epoch in range(20):
            (p0, q0), (p, q) = states[epoch].vectors(), states[epoch + 1].vectors()
            now = (changes[:, 0] == user) & (changes[:, 3] // rates.shape[1] == epoch)
            for _, i, j, turn, sign in changes[now]:
                late = (turn % rates.shape[1] + 0.5) / rates.shape[1]
                row = p0[user] + late * (p[user] - p0[user]) + (sign > 0) * change
                gap = (1 - late) * (q0[i] - q0[j]) + late * (q[i] - q[j])
                change += sign * rates.flat[turn] * (expit(-row @ gap) * gap - 0.01 * row)
            span = rates[epoch : epoch + 2].mean(axis=1).sum() / 2
            for _ in range(4):
                old, new = q @ p[user], q @ (p[user] + change)
                forces = expit(new[free] - new[own, None]) - expit(old[free] - old[own, None])
                pull = 4 * (forces.sum(axis=1) @ q[own] - forces.sum(axis=0) @ q[free]) / len(free)
                change += span / 4 * (curvature * pull - 0.04 * len(own) * change)
        return change

    users = np.unique(request.pairs.users)[:8]
    errors = [np.linalg.norm([formula(u, c) - moved[u] for u in users]) for c in (1, 0)]
    assert errors[0] < 0.15 * np.linalg.norm(moved[users]) < errors[1] / 3


@pytest.mark.parametrize("draws", ["ids", "fresh"])
def test_the_model_and_its_snapshots_come_near_the_twins(medium, draws):
    method = type(medium.make("replay"))(medium.model.drawing(draws))
    twin = type(method)(method.model.settled(medium.train)).fit(medium.retained)
    original = method.restore(method.fit(medium.train).arrays())
    states = original, twin, method.unlearn(original, medium.request, medium.retained)
    gaps = Gaps.of(medium.request, 0)
    forgotten = [centred(state, gaps.forgotten) for state in states]
    assert gap_closed(*forgotten) > 0.85 and 0.9 < influence_removed(*forgotten) < 1.1
    assert gap_closed(*(centred(state, gaps.neighbours) for state in states)) > 0.3
    for number in (7, 14):
        early = [centred(snapshots_of(state, number), gaps.forgotten) for state in states]
        assert gap_closed(*early) > 0.6


def test_a_whole_user_is_the_twins_in_every_snapshot_and_threads_change_no_bit(medium):
    from bench.runs.clock import using_threads

    method = medium.make("replay")
    request, state = Request(medium.train, medium.train.of_users([3, 9])), method.fit(medium.train)
    results = []
    for threads in (1, 2):
        with using_threads(threads):
            results.append(method.unlearn(state, request, request.retained()))
    assert all(map(np.array_equal, *(one.arrays().values() for one in results)))
    assert not results[0].vectors()[0][[3, 9]].any()
    for number in range(15):
        assert not snapshots_of(results[0], number).vectors()[0][[3, 9]].any()


def test_it_conforms_at_a_width_that_needs_padding():
    check_method("replay", model_options={"dim": 10, "negatives": 3})


@pytest.mark.parametrize("draws", ["ids", "fresh"])
def test_it_goes_on_after_ids_are_erased(draws):
    data = {"synthetic": {"users": 100, "items": 150, "interactions": 2000}, "method": "replay"}
    keyed = bench.fit("synthetic", draws=draws, **data)
    user, other = keyed.data.user_ids[0], keyed.data.user_ids[1]
    erased = keyed.unlearn(users=[user], erase_ids=True)
    assert len(erased.fitted.arrays()["user.snapshots"]) == 99
    later = (one.unlearn(users=[other]) for one in (erased, keyed.unlearn(users=[user])))
    scores = [one.recommend(keyed.data.user_ids[5], k=150).set_index("item").score for one in later]
    assert (scores[0] - scores[1]).abs().max() < 0.1
