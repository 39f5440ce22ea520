"""Decremental updates against the models' own fits on the retained data."""

import numpy as np
import pytest

import bench
from bench.data.request import Request
from bench.plugins.registry import Registry
from bench.testing import check_method
from bench.testing.assertions import all_scores, generated_pairs, require_same

MODELS = [("ease", {"reg": 5}), ("item_knn", {"k": 7}), ("item_knn", {"k": 250, "shrink": 3})]


def method_on(name, options):
    model = Registry().load("model", name)
    return Registry().load("method", "decremental")(model(model.Options(**options)))


def requests(train, count):
    """Pairs, whole users and whole items in turn, and both together."""
    rng = np.random.default_rng(0)
    for number in range(count):
        pairs = rng.choice(len(train), 2)
        user, item = train.of_users(train.users[pairs[:1]]), train.of_items(train.items[pairs[1:]])
        kinds = {10: user, 20: item, 30: np.concatenate([user, item, pairs])}
        request = Request(train, kinds.get(number % 40, pairs))
        train = request.retained()
        yield request, train


@pytest.mark.parametrize(("name", "options"), MODELS, ids=str)
def test_it_conforms(name, options):
    check_method("decremental", model=name, model_options=options)


@pytest.mark.parametrize(("name", "options"), MODELS, ids=str)
def test_a_queue_of_200_gives_the_models_own_fit(name, options, monkeypatch):
    monkeypatch.setattr("bench.methods.decremental.counts._MOST_PENDING", 300)
    method, train = method_on(name, options), generated_pairs()
    state = method.fit(train)
    for number, (request, retained) in enumerate(requests(train, 200)):
        state = method.unlearn(state, request, retained)
        assert "refitted" not in state.notes
        if number % 10 and number < 199:
            continue
        wanted = all_scores(method.model.fit(retained))
        one = bench.given(state, bench.Inputs(train)).user_scores(3)
        np.testing.assert_allclose(one, wanted[3], atol=2e-6)
        if name == "ease":
            np.testing.assert_allclose(all_scores(state), wanted, atol=1e-6)
        else:
            assert np.array_equal(all_scores(state), wanted)
            require_same(state, method.fit(retained), "the stored counts differ")


def test_the_saved_inverse_is_the_dense_inverse_without_the_forgotten_item():
    method, train = method_on("ease", {"reg": 5}), generated_pairs()
    request = Request(train, np.append(train.of_items(train.items[:1]), train.of_users([7])))
    arrays = method.unlearn(method.fit(train), request, request.retained()).arrays()
    x = request.retained().matrix().toarray()[:, arrays["used"]].astype(float)
    assert train.items[0] not in arrays["used"] and set(arrays) == {"inverse", "used", "shape"}
    wanted = np.linalg.inv(x.T @ x + 5 * np.eye(x.shape[1]))
    np.testing.assert_allclose(arrays["inverse"], wanted, atol=1e-12)


def test_a_large_request_is_fitted_anew():
    method, train = method_on("ease", {}), generated_pairs()
    request = Request(train, np.arange(0, len(train), 5))
    state = method.unlearn(method.fit(train), request, request.retained())
    assert state.notes == {"refitted": True}
    assert np.array_equal(all_scores(state), all_scores(method.model.fit(request.retained())))


@pytest.mark.parametrize("model", ["ease", "item_knn"])
def test_erased_ids_are_verified_against_the_scrubbed_log(model, tmp_path):
    pd = pytest.importorskip("pandas")
    train = generated_pairs()
    log = pd.DataFrame({"user": train.users, "item": train.items})
    fitted = bench.fit(log, model=model, method="decremental", draws="ids")
    fitted.unlearn(users=[5], items=[train.items[0]], erase_ids=True).save(tmp_path / "model")
    found = bench.verify(tmp_path / "model", log[(log.user != 5) & (log.item != train.items[0])])
    assert found.equal == found.promised == (model == "item_knn")
    assert found.distance < 1e-6 and ("rounding" in found.message) == (model == "ease")
