"""Sequence models against plain PyTorch, one example at a time."""

import ctypes

import numba
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import bench
from bench.data.events import Events
from bench.data.histories import Histories, Inputs
from bench.plugins.registry import Registry

torch = pytest.importorskip("torch")
from bench.models.pytorch.devices import computing  # noqa: E402
from bench.models.sequence.softmax import add_softmax_gradient  # noqa: E402
from bench.models.sequence.windows import query_windows, training_windows  # noqa: E402

SESSIONS = ["abcadef", "fedb", "cc", "e", "bdfacebd"]
LOG = pd.DataFrame([(u, i) for u, s in enumerate(SESSIONS) for i in s], columns=["user", "item"])
TINY = {"dim": 8, "epochs": 3, "batches": 2, "length": 8, "init_std": 0.5}


@pytest.fixture(scope="module")
def train():
    return bench.load_data(LOG, ordered=True).interactions


def make(name, **options):
    kind = Registry().load("model", name)
    return kind(kind.Options(**TINY | options), seed=1)


@pytest.fixture(params=["sasrec", "gru4rec"])
def model(request):
    return make(request.param)


def logits_of(model, theta, word):
    """Of the item after `word`, in float64, from the model's bare network."""
    network, table = model.network().double().eval(), theta[:48].view(6, 8)
    names, shapes = zip(*((name, p.shape) for name, p in network.named_parameters()), strict=True)
    parts = theta[48:].split([shape.numel() for shape in shapes])
    values = {n: part.view(shape) for n, part, shape in zip(names, parts, shapes, strict=True)}
    items = table[["abcdef".index(letter) for letter in word]][None]
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return table @ torch.func.functional_call(network, values, (items,))[0, -1]


def loss_of(model, theta, sessions):
    examples = [(s[:n], "abcdef".index(s[n])) for s in sessions for n in range(1, len(s))]
    return -sum(logits_of(model, theta, word).log_softmax(0)[item] for word, item in examples)


def test_scores_are_those_of_each_history_alone(model, train):
    state = model.fit(train)
    theta = torch.tensor(model.parameters(state)).double()
    scorer = bench.given(state, Inputs(train))
    wanted = [logits_of(model, theta, word).numpy() for word in SESSIONS]
    np.testing.assert_allclose(scorer.scores(np.arange(5)), wanted, atol=1e-4)
    before_d = logits_of(model, theta, "abca")
    centred = scorer.centred_scores(np.array([0, 1]), np.array([3, 5]))
    np.testing.assert_allclose(centred, [before_d[3] - before_d.mean(), 0], atol=1e-4)


def test_gradients_and_products_match_autograd(model, train):
    values, objective = model.parameters(model.fit(train)), model.objective(train)
    theta = torch.tensor(values).double().requires_grad_()
    direction = np.random.default_rng(0).normal(size=len(values)).astype(np.float32)
    terms, v = objective.trained_terms(train), torch.tensor(direction).double()

    def agree(ours, wanted):
        np.testing.assert_allclose(ours, wanted.detach(), atol=1e-3 * wanted.abs().max().item())

    (gradient,) = torch.autograd.grad(loss_of(model, theta, SESSIONS), theta, create_graph=True)
    agree(objective.gradient(values, terms), gradient)
    agree(
        objective.curvature(values, terms).product(direction),
        torch.autograd.grad(gradient, theta, v)[0],
    )

    own = objective.trained_terms(train.take(train.of_users(np.array([1]))))
    wanted = 0
    for word in ("f", "fe", "fed"):
        jacobian = torch.autograd.functional.jacobian(
            lambda t, w=word: logits_of(model, t, w), theta
        )
        shares = logits_of(model, theta, word).softmax(0)
        wanted = wanted + jacobian.T @ (shares.diag() - shares.outer(shares)) @ jacobian @ v
    agree(objective.curvature(values, own, gauss_newton=True).product(direction), wanted)

    gone = objective.trained_terms(train.take(train.find(np.array([0]), np.array([0]))))
    change = loss_of(model, theta, ["abcadef"]) - loss_of(model, theta, ["bcdef"])
    agree(objective.removal_gradient(values, gone), torch.autograd.grad(change, theta)[0])


@pytest.mark.parametrize("negatives", [None, [0, 2, 3, 7]])
def test_the_softmax_gradient_matches_autograd(negatives):
    draws = torch.Generator().manual_seed(0)
    vectors, table = (torch.randn(n, 4, generator=draws).requires_grad_() for n in (150, 9))
    targets, logits = torch.arange(150) % 9, vectors @ table.T
    weights = torch.ones(150, 9)
    if negatives:
        weights = torch.zeros(150, 9).index_fill(1, negatives := torch.tensor(negatives), 9 / 4)
        weights[range(150), targets] = 1
    loss = ((logits.exp() * weights).sum(1).log() - logits[range(150), targets]).sum()
    of_table = torch.zeros(9, 4)
    of_vectors = add_softmax_gradient(vectors, targets, table, negatives, of_table)
    torch.testing.assert_close((of_vectors, of_table), torch.autograd.grad(loss, (vectors, table)))


@pytest.mark.parametrize("length", [1, 3, 8])
def test_every_event_but_a_users_first_is_predicted_once(train, length):
    users = Events.of(train).users
    windows = training_windows(users, length)
    inputs = np.concatenate([events[real] for _, events, real in windows.blocks(4)])
    assert sorted(inputs) == np.flatnonzero(users[1:] == users[:-1]).tolist()
    assert windows.lengths.max() <= length


def test_a_query_sees_its_last_events_and_many_share_windows():
    def seen(stops):
        zeros = np.zeros(len(stops), int)
        windows, of_query = query_windows(Histories(zeros, np.arange(99), zeros, stops, zeros), 10)
        return stops - windows.starts[of_query], len(windows.starts)

    assert seen(np.array([4, 37, 99]))[0].tolist() == [4, 10, 10]
    lengths, count = seen(np.arange(11, 100))
    assert (lengths.min(), lengths.max(), lengths[-1], count) == (6, 10, 10, 19)


def test_a_step_with_dropout_ignores_the_other_users_and_the_events_position(train):
    encoder = make("gru4rec")._probe()
    items, bits = np.array([[0, 1, 1]]), np.array([[5, 6, 7]], np.uint64)
    alone = encoder.encode(items, bits)
    among = encoder.encode(np.vstack([1 - items, items]), np.vstack([bits + 9, bits]))
    torch.testing.assert_close(among[1], alone[0])
    assert not torch.allclose(alone, encoder.encode(items, bits + 1))
    assert not torch.allclose(alone, encoder.encode(items))


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_gpu_agrees_with_the_cpu(model, train, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"needs a {device} device")

    def results(one):
        theta, objective = one.parameters(one.fit(train)), one.objective(train)
        return theta, objective.curvature(theta, objective.trained_terms(train)).product(theta)

    there = type(model)(model.options, 1, device)
    for found, wanted in zip(results(there), results(model), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-2 * np.abs(wanted).max())


def own_model(layer):
    class Own(bench.SequenceModel):
        name = "own"

        def network(self):
            return torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(0.2), Lambda())

    class Lambda(torch.nn.Module):
        def forward(self, x):
            return layer(x, self.training)

    return Own


SMALL = {"synthetic": {"users": 40, "items": 60, "interactions": 500}, "forget_ratio": 0.05}
SMALL |= {"audit": "basic"}


def test_a_model_that_draws_from_pytorch_has_no_twin_and_is_still_audited():
    model = own_model(lambda x, training: torch.nn.functional.dropout(x, 0.3, training))
    keys = SMALL | {"own": TINY, "audit": "lira", "measures": {"models": 4}}
    with pytest.warns(UserWarning, match="has no twin"):
        table = bench.compare(model=model, method="finetune", **keys)
    assert table["twin_gap_closed"].isna().all() and table["lira_auc"].notna().all()


def test_a_pair_model_with_dropout_has_no_twin_either():
    class Dropped(bench.TorchModel):
        name = "dropped"

        def encode(self, users, items, weights, graph):
            return torch.nn.functional.dropout(users, 0.5, torch.is_grad_enabled()), items

    with pytest.warns(UserWarning, match="has no twin"):
        table = bench.compare(model=Dropped, method="retrain", dropped={"epochs": 1}, **SMALL)
    assert table["twin_gap_closed"].isna().all() and table["ndcg@10"].notna().all()


def test_a_network_that_sees_later_events_is_refused():
    with pytest.raises(bench.InputError, match="sees later events"):
        bench.compare(model=own_model(lambda x, _: x.flip(1)), own=TINY, **SMALL)


def test_data_without_order_is_refused():
    with pytest.raises(bench.InputError, match=r"has no order.*file\.ordered=true"):
        bench.compare(LOG, model="sasrec", forget_ratio=0.1, audit="basic")


def test_pytorch_starts_no_threads_inside_its_threads():
    numba.get_num_threads()
    runtimes = [
        ctypes.CDLL(one["filepath"]) for one in threadpool_info() if one["prefix"] == "libgomp"
    ]
    if not runtimes:
        pytest.skip("needs GNU OpenMP")
    for runtime in runtimes:
        runtime.omp_set_max_active_levels(4)
    with computing():
        assert min(runtime.omp_get_max_active_levels() for runtime in runtimes) == 1
