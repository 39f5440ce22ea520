import importlib.util

import numpy as np
import pytest

from bench.core.options import build
from bench.data.interactions import Interactions
from bench.plugins.registry import Registry

collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def kinds():
    """The built-in models, and a user's own that replaces every part."""
    import torch

    from bench.models.pytorch.model import TorchModel, Weight

    class Neural(TorchModel):
        name = "neural"

        def weights(self, n_users, n_items):
            return {
                "popularity": Weight((n_items, 1)),
                "hidden": Weight((2 * self.dim + 1, 6), std=0.5, reg=0.002),
                "out": Weight((6,), std=0.5),
                "gain": Weight((), std=0, mean=1),
            }

        def encode(self, users, items, weights, graph):
            near = torch.tanh(graph.propagate(torch.cat([users, items])))[: len(users)]
            # The mean gives a gradient to users without data too.
            return users + near + users.mean(0), torch.cat([items, weights["popularity"]], 1)

        def score(self, users, items, weights):
            hidden = torch.tanh(torch.cat([users, items], -1) @ weights["hidden"])
            return hidden @ weights["out"] + weights["gain"] * (users * items[..., :-1]).sum(-1)

        def loss(self, positive, negative):
            return (1 - positive) ** 2 + torch.nn.functional.softplus(negative)

    built_in = {name: Registry().load("model", name) for name in ("bpr_torch", "lightgcn")}
    return {**built_in, "neural": Neural}


@pytest.fixture(params=["bpr_torch", "lightgcn", "neural"])
def make(request, kinds):
    """Builds each kind of model in turn, small unless told otherwise."""
    kind = kinds[request.param]

    def model(seed=0, device="cpu", **options):
        chosen = {"dim": 3, "epochs": 2, "batches": 2, **options}
        return kind(build(kind.Options, chosen), seed, device)

    return model


@pytest.fixture(scope="session")
def small():
    """9 users and 7 items. User 0 has no pairs, and user 1 has every item."""
    cells = np.random.default_rng(0).random((9, 7)) < 0.5
    cells[0], cells[1] = False, True
    return Interactions.from_rows(*np.nonzero(cells), 9, 7)


@pytest.fixture(scope="session")
def tastes():
    """300 users, who take about 20 of 200 items by four hidden tastes."""
    rng = np.random.default_rng(1)
    liking = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 200)) + rng.gumbel(size=(300, 200))
    return Interactions.from_rows(*np.nonzero(liking > np.quantile(liking, 0.9)), 300, 200)
