from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from scipy.special import expit

import bench
from bench.data.dataset import Folders
from bench.data.request import Request
from bench.measures.gaps import centred, gap_closed
from bench.models.patched import PatchedTable
from bench.plugins.registry import Registry

PLAIN = {"user_gain": 1.0, "item_gain": 1.0, "user_damping": 0.5, "item_damping": 0.5}


def dense_steps(case):
    """Each touched row's Newton step, from exact sums over all triples."""
    p, q = (np.array(table, float) for table in case.fitted.vectors())
    before, after = (data.matrix().toarray() > 0 for data in (case.train, case.retained))
    scores, reg, eye = p @ q.T, case.model.options.reg, np.eye(p.shape[1])
    gradient_p, gradient_q = np.zeros_like(p), np.zeros_like(q)
    for u, i in zip(case.request.pairs.users, case.request.pairs.items, strict=True):
        lost = expit(scores[u, ~before[u]] - scores[u, i]) / (~before[u]).sum()
        gained = expit(scores[u, i] - scores[u, after[u]]) / (~after[u]).sum()
        gradient_p[u] += lost @ (q[~before[u]] - q[i]) + gained @ (q[after[u]] - q[i]) + reg * p[u]
        gradient_q[i] -= (lost.sum() + gained.sum()) * p[u]
        gradient_q[i] += reg * q[i] * (1 - after[u].sum() / (~after[u]).sum())

    def bends(u, positives, negatives):
        s = expit(scores[u, positives][:, None] - scores[u, negatives])
        return s * (1 - s) / (~after[u]).sum()

    for u in np.unique(case.request.pairs.users):
        gaps = q[after[u]][:, None] - q[~before[u]]
        block = np.einsum(
            "ij,ija,ijb->ab", bends(u, after[u], ~before[u]), gaps, gaps, optimize=True
        )
        gradient_p[u] = np.linalg.solve(block + (reg * after[u].sum() + 0.5) * eye, gradient_p[u])
    for i in np.unique(case.request.pairs.items):
        roles = [([i], ~own) if own[i] else (own, [i]) for own in after]
        weights = np.array([bends(u, *role).sum() for u, role in enumerate(roles)])
        count = np.where(after[:, i], 1, after.sum(1) / (~after).sum(1)).sum()
        block = (p.T * weights) @ p + (reg * count + 0.5) * eye
        gradient_q[i] = np.linalg.solve(block, gradient_q[i])
    return np.vstack([gradient_p, gradient_q])


@pytest.mark.parametrize("dim", [8, 11])
def test_many_samples_give_the_dense_step(make_case, medium, dim):
    model = type(medium.model)(medium.model.Options(dim=dim))
    case = make_case(model, (600, 200, 20_000), [50, 51, 4000, 9000, 15000])
    step = case.step("local_newton", samples=20_000, iterations=20, newton_steps=1, **PLAIN)
    wanted = dense_steps(case)
    errors = np.linalg.norm(step.reshape(wanted.shape) - wanted, axis=1)
    assert (errors <= 0.1 * np.linalg.norm(wanted, axis=1)).all()


def closed(case, state, request):
    twin = case.model.fit(request.retained())
    return gap_closed(*(centred(one, request.pairs) for one in (case.fitted, twin, state)))


def test_it_comes_nearer_to_the_twin_than_ubpr(medium):
    ours, theirs = (
        closed(medium, medium.unlearn(n), medium.request) for n in ("local_newton", "ubpr")
    )
    assert ours > max(0.6, theirs)


def test_an_item_that_loses_nearly_all_its_pairs_needs_more_than_one_step(medium):
    items = np.argsort(medium.train.item_degrees)[[400, 500, 600]]
    lost = [medium.train.of_items(np.array([item]))[1:] for item in items]
    request = Request(medium.train, np.concatenate(lost))
    one, many = (
        medium.make("local_newton", newton_steps=n).unlearn(
            medium.fitted, request, request.retained()
        )
        for n in (1, 4)
    )
    assert closed(medium, many, request) > max(0.6, closed(medium, one, request) + 0.1)


def test_a_queue_ends_near_the_batch_and_shares_the_base(medium):
    method, state, train = medium.make("local_newton"), medium.fitted, medium.train
    for position in medium.request.positions[::-1]:
        request = Request(train, np.array([position]))
        train = request.retained()
        state = method.unlearn(state, request, train)
    batch = closed(medium, medium.unlearn("local_newton"), medium.request)
    assert closed(medium, state, medium.request) == pytest.approx(batch, abs=0.1)
    assert np.shares_memory(state.tables[0].base, medium.fitted.vectors()[0])
    assert state.nbytes == medium.fitted.nbytes


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("name", ["local_newton", "ubpr", "receraser"])
def test_threads_change_no_bit(medium, name):
    from bench.runs.clock import using_threads

    results = []
    for threads in (1, 2):
        with using_threads(threads):
            method = medium.make(name)
            state = method.unlearn(method.fit(medium.train), medium.request, medium.retained)
            results.append(np.vstack(state.vectors()))
    assert np.array_equal(*results)


def test_a_patched_table_equals_a_plain_one_through_compaction():
    rng = np.random.default_rng(0)
    plain = rng.random((20, 3), np.float32)
    first = table = PatchedTable.of(plain.copy())
    for _ in range(12):
        rows, values = rng.choice(20, 2, replace=False), rng.random((2, 3), np.float32)
        plain[rows], table = values, table.with_rows(rows, values)
        assert np.array_equal(table.whole(), plain)
        assert len(table.changed) <= 7
    assert (first.slots == -1).all()


@pytest.mark.parametrize(("held", "forgotten"), [(150, 1), (150, 40), (146, 1), (120, 10)])
def test_a_user_with_most_of_the_catalogue_comes_near_the_twin(medium, held, forgotten):
    data = bench.load_data(Path(__file__).with_name("cases") / "hubuser.csv").interactions
    hub = data.user_ids.rows(["999"], "user")
    train = data.without(data.of_users(hub)[held:])
    three = int(train.find(hub, train.item_ids.rows(["3"], "item"))[0])
    request = Request(train, np.arange(three, three + forgotten))
    case = SimpleNamespace(model=medium.model, fitted=medium.model.fit(train))
    state = medium.make("local_newton").unlearn(case.fitted, request, request.retained())
    assert (request.pairs.users == hub).all() and closed(case, state, request) > 0.5


def test_it_comes_near_the_twin_on_jester(medium, real_data):
    jester = Registry().load("dataset", "jester")()
    data = jester.load(Folders.choose(data=real_data("jester"))).interactions
    train = data.take(np.flatnonzero(data.users % 8 == 0))
    request = Request(train, np.arange(500, len(train), 1000))
    case = SimpleNamespace(model=medium.model, fitted=medium.model.fit(train))
    state = medium.make("local_newton").unlearn(case.fitted, request, request.retained())
    assert closed(case, state, request) > 0.6


def test_on_lightgcn_it_closes_far_more_of_the_gap_than_the_smaller_graph_alone(make_case):
    pytest.importorskip("torch")
    from bench.measures.gaps import centred, gap_closed
    from bench.plugins.registry import Registry

    case = make_case(
        Registry().load("model", "lightgcn")(), (300, 400, 12_000), range(7, 11_000, 300)
    )
    states = case.fitted, case.model.fit(case.retained)
    ends = [centred(state, case.request.pairs) for state in states]
    graph_alone = case.model.with_parameters(case.theta, case.retained)
    ours, least = (
        gap_closed(*ends, centred(state, case.request.pairs))
        for state in (case.unlearn("local_newton"), graph_alone)
    )
    assert ours > 0.45 > 2 * least
