import errno
import random

import numpy as np
import pytest

from bench.data.dataset import Folders
from bench.plugins.registry import Registry
from bench.runs import cache
from bench.runs.scenario import Workbench


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """`fit()` gives the cached model's user vectors, and whether it had to be trained."""
    registry = Registry()
    size = {"users": 20, "items": 30, "interactions": 100}
    data = Workbench(registry, Folders(tmp_path, tmp_path)).data("synthetic", size).interactions
    bpr = registry.load("model", "bpr")

    calls, plain = [], bpr.fit
    monkeypatch.setattr(bpr, "fit", lambda self, train: calls.append(1) or plain(self, train))

    def call(seed=0, dim=8, conditions=1):
        model = bpr(bpr.Options(dim=dim, epochs=1), seed)
        calls.clear()
        fitted = cache.ModelCache(tmp_path, conditions).plain(model, data).fitted
        return fitted.vectors()[0], bool(calls)

    return call


def test_only_an_equal_fit_is_shared(fit):
    calls = [{}, {}, {"seed": 1}, {"dim": 16}, {"conditions": 2}]
    assert [fit(**call)[1] for call in calls] == [True, False, True, True, True]


def test_damage_anywhere_in_an_entry_never_changes_the_model(fit, tmp_path):
    expected, chance = fit()[0], random.Random(0)
    (path,) = tmp_path.glob("models/*.safetensors")
    for _ in range(100):
        damaged = bytearray(path.read_bytes())
        damaged[chance.randrange(chance.choice([300, len(damaged)]))] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        assert np.array_equal(fit()[0], expected)


def test_a_full_cache_costs_time_and_not_the_run(fit, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "save_arrays", full)
    with pytest.warns(UserWarning, match="No space left"):
        assert fit()[1] and fit()[1]
