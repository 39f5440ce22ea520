"""The ready models against their libraries. `make test-libraries` has the environments for all."""

import os
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.core import hashing
from bench.data.histories import Inputs
from bench.plugins.registry import Registry

SIZE = {"users": 150, "items": 80, "interactions": 2500}
DATA = bench.load_data("synthetic", **SIZE).interactions
KEYS = {"synthetic": SIZE, "forget": "users", "forget_ratio": 0.2, "progress": False}
MODELS = [
    ("implicit", "implicit_als", {"factors": 8, "regularization": 1.0}),
    ("implicit", "implicit_bpr", {"factors": 7, "learning_rate": 0.05}),
    ("cornac", "cornac", {"model": "BPR", "settings": ("k:8", "learning_rate:5e-2")}),
    ("cornac", "cornac", {"model": "EASE", "settings": ("lamb:20",)}),
    ("lenskit", "lenskit", {"settings": ("embedding_size:8", "epochs:3")}),
    ("lenskit", "lenskit", {"model": "knn.ItemKNNScorer", "settings": ("feedback:implicit",)}),
]


@pytest.mark.parametrize(("library", "name", "options"), MODELS)
def test_rows_keep_their_ids_where_some_have_no_pairs_and_a_seed_repeats(library, name, options):
    pytest.importorskip(library)
    kind = Registry().load("model", name)
    train = DATA.take((DATA.users % 7 > 0) & (DATA.items % 5 > 0))
    users = np.flatnonzero(train.user_degrees)
    first, again = (
        bench.given(kind(kind.Options(**options), 3).fit(train), Inputs(train)).scores(
            np.arange(150)
        )
        for _ in range(2)
    )
    assert np.array_equal(first, again) and np.isfinite(first).all()
    scores, own = first[users][:, train.item_degrees > 0], train.matrix().toarray()[users] > 0
    scores, own = scores - scores.mean(axis=0), own[:, train.item_degrees > 0]
    assert scores[own].mean() > scores[~own].mean() + 0.3 * scores.std()


@pytest.mark.parametrize(("library", "name", "options"), MODELS[::2])
def test_a_sweep_runs_or_skips_each_method_with_a_reason(library, name, options):
    pytest.importorskip(library)
    found = bench.compare(
        model=name, method=["sisa", "ubpr", "replay"], sisa={"shards": 2}, audit="basic",
        measures={"only": ("twin_gap_closed",)}, **{name: options}, **KEYS,
    ).set_index("method")  # fmt: skip
    assert found["twin_gap_closed"][["retrain", "sisa"]].tolist() == [1, 1]
    assert found["status"]["ubpr"] == ("ok" if library == "implicit" else "skipped")
    assert found["status"]["replay"] == "skipped" and found["reason"]["replay"]


def test_our_loss_is_that_of_implicits_als():
    pytest.importorskip("implicit")
    kind = Registry().load("model", "implicit_als")
    model = kind(kind.Options(factors=4, iterations=200, regularization=3.0, alpha=5.0))
    theta, objective = model.parameters(model.fit(DATA)), model.objective(DATA)
    own = objective.gradient(theta, objective.terms(DATA, 1, hashing.key(0)))
    assert np.linalg.norm(own + objective.shared_gradient(theta)) < 0.01 * np.linalg.norm(own)


def test_dropping_the_row_and_refitting_its_items_leaks():
    pytest.importorskip("implicit")
    plugins = Path(bench.__file__).parent / "studies" / "library_plugins.py"
    found = bench.compare(
        model="implicit_als", method="refit_items", plugins=plugins,
        implicit_als={"factors": 32, "regularization": 1.0, "iterations": 5},
        measures={"models": 4, "only": ("verdict",)}, **KEYS,
    )  # fmt: skip
    assert found["verdict"].tolist() == ["leaks", "exact", "leaks"]


@pytest.mark.skipif("BENCH_TEST_RECTOOLS" not in os.environ, reason="needs RecTools' own Python")
def test_the_rectools_example_runs_in_an_environment_of_its_own():
    script = Path(__file__).parents[2] / "examples" / "rectools_als.py"
    words = (os.environ["BENCH_TEST_RECTOOLS"], str(script))
    found = bench.compare(
        model="command", method="own", command={"fit": words, "unlearn": words, "repeats": True},
        audit="basic", measures={"only": ("influence_removed", "ndcg@10")}, **KEYS,
    ).set_index("method")  # fmt: skip
    assert set(found["status"]) == {"ok"} and found["ndcg@10"].min() > 0.05
    assert found["influence_removed"]["own"] > 0.5
