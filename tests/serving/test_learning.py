"""New events between deletions, and deletions of single events."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from tests.logs import basket_log
from tests.serving.conftest import FIT, FORGET, GONE

LOG = basket_log()
#: Customers and items that first appear late, and whose ids sort among the others.
LATE = LOG["customer"].isin(["c11", "c25"]) | LOG["sku"].isin(["i12", "i7"])
LATE |= LOG["time"] > LOG["time"].quantile(0.8)
BPR = {"bpr": {"dim": 4, "epochs": 3}}
PAIRS = {"file": {"basket": "none"}}


@pytest.mark.parametrize(
    ("method", "model", "keys"),
    [
        ("retrain", "bpr", BPR | PAIRS),
        ("sisa", "bpr", BPR | PAIRS | {"sisa": {"shards": 12, "slices": 2}}),
        ("sisa", "bpr", BPR | {"sisa": {"shards": 3, "unit": "interactions"}, "draws": "ids"}),
        ("sisa", "item_knn", {"sisa": {"shards": 12}}),
        ("sisa", "tifu_knn", {"sisa": {"shards": 12}}),
        ("decremental", "item_knn", {}),
        ("decremental", "top_frequency", {}),
        ("decremental", "tifu_knn", {}),
    ],
)
def test_an_exact_method_is_verified_after_any_mix_of_steps(shop, method, model, keys):
    late = LOG[LATE]
    recommender = bench.fit(LOG[~LATE], method=method, model=model, **keys)
    recommender = recommender.learn(late[:3]).unlearn(users="c3").learn(late[3:40])
    log = LOG[(LOG["customer"] != "c3")]
    if "file" not in keys:
        recommender = recommender.unlearn(listed={"order_id": ["o4-1", "o5-0"]})
        log = log[~log["order_id"].isin(["o4-1", "o5-0"])]
    recommender.save("model")
    assert not bench.verify("model", log)
    bench.update("model", late[30:])
    assert bench.verify("model", log)


def test_sisa_retrains_only_the_shard_of_a_new_customer_with_a_new_item():
    model = bench.fit(LOG, method="sisa", sisa={"shards": 5}, **BPR)
    new = pd.DataFrame([("c15b", "i15b", 1, "o")], columns=LOG.columns)
    after = model.learn(new)
    assert len(after.fitted.notes["shards_retrained"]) == 1
    assert bench.verify(after, pd.concat([LOG, new]))


@pytest.mark.parametrize("method", ["ubpr", "local_newton", "replay", "svd_perturb", "demote"])
def test_a_new_user_gets_what_their_like_has_and_a_new_item_reaches_its_like(method):
    rows = [(u, i) for u in range(60) for i in range(40) if u % 2 == i % 2 and (u * 7 + i * 3) % 5]
    keys = {"svd": {"rank": 2}} if method == "svd_perturb" else {"bpr": {"dim": 8, "epochs": 40}}
    model = bench.fit(pd.DataFrame(rows, columns=["user", "item"]), method=method, **keys)
    new = [("new", item) for item in (1, 3, 5, 7)] + [(user, "fresh") for user in range(0, 50, 2)]
    model = model.unlearn(pairs=[rows[0]]).learn(pd.DataFrame(new, columns=["user", "item"]))
    assert all(int(item) % 2 for item in model.recommend("new", k=8)["item"])
    assert np.diff(model.score([(51, "fresh"), (52, "fresh")])) > 0
    assert len(model.unlearn(users="new").data) == len(rows) - 1 + 25


@pytest.mark.parametrize("feedback", ["implicit", "explicit"])
def test_the_svd_update_loses_nothing_while_its_rank_holds_all(feedback):
    chance = np.random.default_rng(0)
    ratings = chance.integers(1, 6, (30, 8)) * (chance.random((30, 8)) < 0.6)
    ratings[:, 7] = ratings[:, 7] * (np.arange(30) < 20)
    log = pd.DataFrame(np.argwhere(ratings), columns=["user", "item"])
    log["rating"] = ratings[ratings > 0]
    keys = {"method": "svd_perturb", "svd": {"rank": 3, "spare": 5, "feedback": feedback}}
    late = (log["user"] % 7 == 3) | (log.index % 9 == 0)
    grown, whole = bench.fit(log[~late], **keys).learn(log[late]), bench.fit(log, **keys)
    assert np.allclose(grown.score(log), whole.score(log), atol=1e-6)


def test_update_leaves_out_what_was_deleted_and_takes_a_customer_who_returns(shop):
    shop(*FIT)
    shop(*FORGET)
    shop.write("new.csv", shop.later(("c1", "i1"), ("newcomer", "novelty")))
    said = shop("update", "model", "new.csv")
    assert "Learned 2 event(s), with 1 new user(s) and 1 new item(s)" in said
    assert "Left out as deleted: 10 event(s)" in said and shop.holding() == []
    digest = bench.load("model").digest
    assert "not added again" in shop("update", "model", "new.csv")
    assert bench.load("model").digest == digest
    shop.write("new.csv", shop.later((GONE, "i2")).tail(1).assign(order_id="back"))
    shop("update", "model", "new.csv")
    assert not bench.load("model").recommend(GONE)["popular"].any()
    assert bench.statement("model", id=GONE)


def test_a_log_without_times_goes_on_after_its_last_line(shop):
    log = LOG[["customer", "sku"]]
    bench.fit(log[:300], model="item_knn", file={"ordered": True}).save("model")
    bench.update("model", log[300:])
    assert bench.verify("model", log)
    assert not bench.verify("model", pd.concat([log[300:], log[:300]]))


def test_a_rating_that_falls_below_the_threshold_takes_its_pair_away():
    log = LOG.drop(columns="order_id").assign(rating=LOG.index % 5 + 1)
    model = bench.fit(log[:400], model="item_knn", method="sisa", file={"min_rating": 3})
    assert bench.verify(model.learn(log[400:]), log)


@pytest.mark.parametrize(
    ("options", "columns", "cause"),
    [
        ({}, ["customer", "sku", "order_id"], "has times, and the new events have none"),
        ({}, ["customer", "sku", "time"], "has baskets, and the new events have none"),
        ({"core": 2}, list(LOG.columns), "k-core"),
    ],
)
def test_events_that_cannot_be_joined_are_refused(options, columns, cause):
    with pytest.raises(bench.InputError, match=cause):
        bench.fit(LOG[:300], model="item_knn", file=options).learn(LOG[300:][columns])


def test_an_unknown_user_gets_the_most_popular_items_and_fails_no_batch():
    model = bench.fit(LOG, **BPR).unlearn(users="c3")
    found = model.recommend(["c1", "nobody", "c2", "c3"], k=3)
    assert found["popular"].tolist() == [False] * 3 + [True] * 3 + [False] * 3 + [True] * 3
    holders = LOG[LOG["customer"] != "c3"].groupby("sku")["customer"].nunique()
    assert holders[found["item"][3:6]].tolist() == holders.nlargest(3).tolist()
    assert found["item"][6:9].tolist() == model.recommend("c2", k=3)["item"].tolist()


def events_of(*columns):
    """Two rows of a list, and the log without the events that they name."""
    again = LOG[LOG.duplicated(["customer", "sku"], keep=False)]
    rows = again.iloc[[0, 50]][list(columns)]
    named = LOG.merge(rows, how="left", indicator=True)["_merge"] == "both"
    return rows, LOG[~named]


@pytest.mark.parametrize(
    "columns",
    [("customer", "sku", "time"), ("customer", "time"), ("customer", "order_id"), ("order_id",)],
)
def test_a_list_with_a_time_or_a_basket_deletes_only_those_events_for_good(shop, columns):
    rows, scrubbed = events_of(*columns)
    for name, frame in (("log.csv", LOG), ("list.csv", rows), ("scrubbed.csv", scrubbed)):
        shop.write(name, frame)
    fit = ["fit", "log.csv", "model", "model=tifu_knn", "method=decremental"]
    shop(*fit)
    assert "only the events" in shop(*FORGET[:3], "--dry-run")
    receipt = bench.forget("model", "list.csv", out="model", ticket="t")
    assert receipt.removed["events"] == len(LOG) - len(scrubbed) > receipt.removed["pairs"]
    shop("verify", "model", "log.csv", status=1)
    shop("verify", "model", "scrubbed.csv")
    shop(*fit)
    shop("update", "model", "log.csv")
    shop("verify", "model", "scrubbed.csv")
    assert bench.forget("model", rows, out="model").repeated == 2
    assert "2 single event(s)" in str(bench.statement("model", ticket="t"))


def test_single_events_can_be_the_request_of_a_sweep(tmp_path):
    rows, scrubbed = events_of("customer", "order_id")
    rows.to_csv(path := tmp_path / "list.csv", index=False)
    keys = {"model": "tifu_knn", "method": "decremental", "audit": "basic", "progress": False}
    found = bench.compare(LOG, forget="listed", listed={"path": str(path)}, **keys)
    assert found["n_forget"].tolist() == [len(LOG) - len(scrubbed)] * 3
    assert found["twin_gap_closed"].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("customer,time\nc1,2026-01-05\n", "no event has this time"),
        ("customer,order_id\nc1,o2-0\n", "no event has this time or basket"),
        ("customer,order_id\nc1,o1-0\nc2,\n", "Write * there"),
        ("customer,order_id,shop\nc1,*,north\n", "may narrow the request"),
        ("customer,order_id\n,o1-0\n", "the user's id"),
    ],
)
def test_a_row_that_matches_no_event_is_never_skipped(shop, text, cause):
    bench.fit(LOG.assign(shop="north"), model="top_frequency").save("model")
    Path("list.csv").write_text(text)
    assert cause in shop(*FORGET, "listed.skip_unknown=true", status=2)


def test_the_date_of_a_request_is_no_event_and_a_star_is_all(shop):
    model = bench.fit(LOG, model="top_frequency")
    for listed in ({"customer": "c1", "date": "2026-01-01"}, {"customer": "c1", "order_id": "*"}):
        assert bench.verify(model.unlearn(listed=listed), LOG[LOG["customer"] != "c1"])
