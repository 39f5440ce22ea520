import numba
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bench import hashing
from bench.core.errors import InputError
from bench.data.dataset import Folders
from bench.models.pytorch import graph
from bench.models.pytorch.devices import computing, find_device, upload
from bench.models.pytorch.loss import Loss
from bench.models.pytorch.model import TorchOptions
from bench.models.pytorch.sampling import Batch
from bench.models.pytorch.training import TorchAdam
from bench.plugins.registry import Registry
from bench.runs.cache import ModelCache
from bench.runs.plan import plan_sweep
from bench.runs.run import execute
from bench.runs.scenario import Workbench

PRESENT = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
GPUS = [
    pytest.param(name, marks=pytest.mark.skipif(not found, reason=f"needs a {name} device"))
    for name, found in PRESENT.items()
]


@pytest.mark.parametrize(("device", "backend"), [("cuda", torch.cuda), ("mps", torch.backends.mps)])
def test_an_absent_device_is_bad_input(make, small, monkeypatch, device, backend):
    monkeypatch.setattr(backend, "is_available", lambda: False)
    model = make(device=device)
    for call in (model.check, model.fit, model.objective):
        with pytest.raises(InputError, match=f"device={device} is not available.*Use device=cpu"):
            call(small)


def test_a_gpu_is_chosen_by_number(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert find_device("CUDA:1", ["cuda"]) == torch.device("cuda:1")
    with pytest.raises(InputError, match="finds 2 of that kind"):
        find_device("cuda:2", ["cuda"])


def test_a_misspelt_device_is_bad_input(make, small):
    with pytest.raises(InputError, match="Did you mean 'cuda'"):
        make(device="cudaa").check(small)


def test_pytorch_follows_numbas_threads_and_is_put_back(monkeypatch):
    usual = torch.get_num_threads()
    monkeypatch.setattr(numba, "get_num_threads", lambda: usual + 1)
    with computing():
        assert torch.get_num_threads() == usual + 1
    assert torch.get_num_threads() == usual


class Watch(TorchDispatchMode):
    """Collects the device and type of every tensor that any operation touches."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        tensors = (x for x in tree_leaves((args, kwargs, result)) if isinstance(x, torch.Tensor))
        self.seen |= {(x.device.type, x.dtype) for x in tensors}
        return result


def test_steps_and_products_stay_on_the_device_and_use_no_float64(make, small):
    model, meta = make(), torch.device("meta")
    loss = Loss(model, small, meta)
    theta = upload(model.parameters(model.fit(small)), meta)
    batch = Batch.of_terms(model.objective(small).terms(small, 2, hashing.key("test")), meta)
    loss.encode(theta)  # The graph is uploaded on first use.
    with Watch() as watch:
        TorchAdam(theta, 0.1).step(loss.gradient(theta, batch), 0.1)
        for gauss_newton in (False, True):
            loss.hessian(theta, batch, gauss_newton)(theta)
    assert watch.seen == {("meta", kind) for kind in (torch.float32, torch.int64, torch.bool)}


def test_the_propagation_for_mps_gives_the_same_sums(tastes, monkeypatch):
    monkeypatch.setattr(graph, "_EDGES_PER_CHUNK", 1000)
    edges = graph.Graph(tastes, torch.device("cpu"))
    nodes = torch.randn(500, 4, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(edges._sum_by_edge(nodes), edges.propagate(nodes))


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_agrees_with_the_cpu(make, tastes, device):
    def results(model):
        state, objective = model.fit(tastes), model.objective(tastes)
        theta, terms = model.parameters(state), objective.trained_terms(tastes)
        yield state.scores(np.arange(tastes.n_users))
        yield objective.gradient(theta, terms)
        for gauss_newton in (False, True):
            yield objective.curvature(theta, terms, gauss_newton=gauss_newton).product(theta)

    for found, expected in zip(results(make(device=device)), results(make()), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("device", GPUS[:1])
def test_cuda_repeats_its_bits(make, tastes, device):
    model = make(device=device, dim=32, negatives=3)
    objective = model.objective(tastes)
    theta, again = (model.parameters(model.fit(tastes)) for _ in range(2))
    assert np.array_equal(theta, again)
    terms = objective.trained_terms(tastes)
    assert np.array_equal(*(objective.curvature(theta, terms).product(theta) for _ in range(2)))


@pytest.mark.parametrize("model", ["bpr", "lightgcn"])
@pytest.mark.parametrize("device", GPUS[:1])
def test_exact_methods_match_their_twins_on_cuda(device, model):
    workbench = Workbench(Registry(), Folders.choose())
    keys = {"device": device, "model": model, f"{model}.epochs": 2, "forget_ratio": 0.001}
    plan = plan_sweep([keys | {"method": name} for name in ("sisa", "receraser")], workbench)
    done = [execute(run, workbench, {}) for run in plan.runs]
    assert [record.measures["twin_gap_closed"] for record in done] == [0, 1, 1, 1]
    assert {record.environment["gpu"] for record in done} == {torch.cuda.get_device_name()}


def test_a_model_from_one_gpu_does_not_lend_its_time_to_another(
    kinds, small, tmp_path, monkeypatch
):
    cache, model = ModelCache(tmp_path, []), kinds["bpr_torch"](TorchOptions(epochs=1))
    for name in ("one card", "one card", "another card"):
        monkeypatch.setattr(type(model), "gpu_name", name)
        cache.plain(model, small)
    assert len(list(tmp_path.glob("models/*.safetensors"))) == 2
