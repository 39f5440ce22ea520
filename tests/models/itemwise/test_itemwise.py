"""EASE and item-kNN against dense references."""

import numpy as np
import pytest

import bench
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.models.itemwise.ease import EASE, EaseOptions
from bench.models.itemwise.knn import ItemKNN, KnnOptions

X = np.random.default_rng(0).random((40, 25)) < 0.25
X[:, 7] = False
TRAIN = Interactions.from_rows(*np.nonzero(X), 40, 25)


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    weights, x = EASE(EaseOptions(3.0)).fit(TRAIN).weights, X.astype(float)
    for item in range(25):
        others = np.delete(x, item, axis=1)
        wanted = np.linalg.solve(others.T @ others + 3 * np.eye(24), others.T @ x[:, item])
        np.testing.assert_allclose(weights[:, item], np.insert(wanted, item, 0), atol=1e-6)


@pytest.mark.parametrize(("k", "shrink"), [(3, 0), (6, 2), (99, 0)])
def test_item_knn_keeps_each_items_nearest_with_ties_by_id(k, shrink):
    counts, degrees = X.T.astype(int) @ X, X.sum(axis=0)
    cosines = (counts / np.maximum(np.sqrt(np.outer(degrees, degrees)) + shrink, 1e-9)).astype("f")
    np.fill_diagonal(cosines, 0)
    wanted = np.zeros_like(cosines)
    for item in range(25):
        nearest = np.argsort(-cosines[:, item], kind="stable")[:k]
        wanted[nearest, item] = cosines[nearest, item]
    assert np.array_equal(ItemKNN(KnnOptions(k, shrink)).fit(TRAIN).weights.toarray(), wanted)


@pytest.mark.parametrize("model", [EASE(), ItemKNN(KnnOptions(5))], ids=["ease", "item_knn"])
def test_scores_sum_the_weights_of_the_history_without_the_pair_itself(model, monkeypatch):
    monkeypatch.setattr("bench.models.itemwise.weights.SCORES_PER_CHUNK", 200)
    state = model.fit(TRAIN)
    weights = state.weights if isinstance(state.weights, np.ndarray) else state.weights.toarray()
    scorer = bench.given(state, Inputs(TRAIN))
    np.testing.assert_allclose(scorer.scores(np.arange(40)), X @ weights, atol=1e-6)
    rest = (X @ weights)[TRAIN.users] - weights[TRAIN.items]
    wanted = rest[np.arange(len(TRAIN)), TRAIN.items] - rest.mean(axis=1)
    np.testing.assert_allclose(scorer.centred_scores(TRAIN.users, TRAIN.items), wanted, atol=1e-6)
    with pytest.raises(bench.Unsupported, match="scores a history"):
        state.scores(np.arange(2))


def test_ease_is_refused_before_any_job_if_it_cannot_fit_in_memory():
    large = {"users": 1000, "items": 2_000_000, "interactions": 5000}
    with pytest.raises(bench.InputError, match=r"on ease needs about .* dense matrix of items"):
        bench.compare(model="ease", method="retrain", synthetic=large, audit="basic")


def test_the_advice_for_decremental_item_knn_is_not_to_lower_k(monkeypatch):
    monkeypatch.setattr("bench.runs.clock.memory_limit", lambda: 4000)
    bench.fit(TRAIN, model="item_knn", method="retrain", item_knn={"k": 1})
    with pytest.raises(bench.InputError, match="Use method=retrain") as refusal:
        bench.fit(TRAIN, model="item_knn", method="decremental", item_knn={"k": 1})
    assert "item_knn.k" not in str(refusal.value)
