"""On a sequence model SCIF moves items, whose rows do not separate as users' rows do."""

import numpy as np
import pytest

from bench import hashing
from bench.data.dataset import Folders
from bench.data.request import Request
from bench.plugins.registry import Registry

pytest.importorskip("torch")


def test_scif_solves_the_forgotten_items_rows_as_one_system():
    synthetic, sasrec, scif = (
        Registry().load(*name)
        for name in (("dataset", "synthetic"), ("model", "sasrec"), ("method", "scif"))
    )
    size = synthetic.Options(users=20, items=30, interactions=150, ordered=True)
    train = synthetic(size).load(Folders.choose()).interactions
    model = sasrec(sasrec.Options(dim=4, epochs=20, batches=2, length=12, learning_rate=0.03))
    fitted, request = model.fit(train), Request(train, np.arange(0, len(train), 12))
    theta, objective = model.parameters(fitted), model.objective(train)
    moving = model.tables(np.arange(len(theta)), train)[1][np.unique(request.pairs.items)].ravel()

    key = hashing.key(0, "scif")
    terms = objective.terms(request.pairs, 64, key)
    gradient = objective.gradient(theta, terms) - objective.gradient(theta, terms, 0.5)
    own = objective.terms(train.take(train.of_users(np.unique(request.pairs.users))), 1, ~key)
    curvature = objective.curvature(theta, own, gauss_newton=True)
    units = np.eye(len(theta), dtype=theta.dtype)[moving]
    hessian = np.array([curvature.product(unit)[moving] for unit in units])
    wanted = np.linalg.solve(hessian + 5 * np.eye(len(moving)), gradient[moving])

    method = scif(model, scif.Options(damping=5.0, step=1.0, iterations=len(moving)))
    step = model.parameters(method.unlearn(fitted, request, request.retained())) - theta
    np.testing.assert_allclose(step[moving], wanted, atol=1e-5)
    assert not np.delete(step, moving).any()
