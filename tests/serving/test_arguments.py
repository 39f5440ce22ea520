"""Ids, pairs and lists are understood as `fit` understood the log."""

import unicodedata
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench

# Every number is a user and an item, and every pair has its mirror image.
MIRRORED = [(a, b) for a in range(1, 6) for b in range(1, 6) if (a + b) % 4]


def fitted(log, **file):
    return bench.fit(log, method="original", bpr={"dim": 2, "epochs": 1}, file=file)


def gone(before, **request):
    def raw(data):
        rows = zip(data.users, data.items, strict=True)
        return {(data.user_ids[user], data.item_ids[item]) for user, item in rows}

    return raw(before.data) - raw(before.unlearn(**request).data)


@pytest.fixture(
    params=[
        (["movieId", "userId"], {}),
        (["what", "who"], {"user": "who", "item": "what"}),
        (["user", "item"], {"user": "item", "item": "user"}),
        (["b", "a"], {"user": 1, "item": 0}),
        (["thing", "Customer ID"], {}),
    ],
    ids=lambda param: param[0][0],
)
def item_first(request, tmp_path):
    """A log whose second row is the item 1 and the user 2, and its saved and loaded model."""
    names, options = request.param
    log = pd.DataFrame(MIRRORED, columns=names).assign(rating=4.5)
    if names[0] == "thing":
        del log["rating"]
    fitted(log, **options).save(tmp_path / "model")
    return log, bench.load(tmp_path / "model")


def test_columns_are_found_as_fit_found_them(item_first, tmp_path):
    log, recommender = item_first
    row = log[1:2]
    row.to_csv(path := tmp_path / "list.csv", index=False)
    for pairs in (
        row,
        row.iloc[:, ::-1],
        row.assign(reason="asked"),
        row.set_index(log.columns[1]),
        row.set_index(list(log.columns[:2])).index,
        row.to_dict("records"),
        row.to_dict("list"),
        row.to_dict("records")[0],
        [row.iloc[0]],
        path,
        str(path),
        [(2, 1)],
    ):
        assert gone(recommender, pairs=pairs) == {("2", "1")}
        assert recommender.score(pairs) == recommender.score([("2", "1")])
    assert gone(recommender, listed=path) == {("2", "1")}
    row.iloc[:, [1]].to_csv(path, index=False)
    for request in ({"listed": path}, {"users": path}, {"users": row.iloc[:, [1]]}):
        assert gone(recommender, **request) == gone(recommender, users=2)
    with pytest.raises(bench.InputError, match="holds items, and users were asked for"):
        recommender.unlearn(users=row.iloc[:, [0]])


def test_columns_without_names_are_refused_where_they_could_go_either_way(item_first, tmp_path):
    (path := tmp_path / "list.csv").write_text("1,2\n")
    for pairs in (path, pd.DataFrame([(1, 2)]), pd.DataFrame({"x": [1], "y": [2]})):
        with pytest.raises(bench.InputError, match="does not name its columns"):
            item_first[1].unlearn(pairs=pairs)
    assert gone(item_first[1], listed=path, listed_options={"user": 1, "item": 0}) == {("2", "1")}


def test_rows_of_a_log_without_a_header_are_read_as_it_was(tmp_path):
    log = pd.DataFrame(MIRRORED)
    recommender = fitted(log, user=1, item=0)
    assert gone(recommender, pairs=log[1:2]) == gone(recommender, pairs=log[1:2][[1, 0]])
    assert gone(recommender, pairs=log[1:2]) == {("2", "1")}
    worded = fitted(pd.DataFrame([(f"i{a}", f"u{b}") for a, b in MIRRORED]), user=1, item=0)
    for text in ("i1,u2\n", "u2,i1\n"):
        (tmp_path / "list.csv").write_text(text)
        assert gone(worded, listed=tmp_path / "list.csv") == {("u2", "i1")}


def test_a_header_that_is_also_an_id_is_refused(tmp_path):
    recommender = fitted(pd.DataFrame({"customer": ["user", "a", "b"], "item": ["x", "y", "z"]}))
    (path := tmp_path / "list.csv").write_text("user\na\n")
    with pytest.raises(bench.InputError, match="could be a header or ids"):
        recommender.unlearn(listed=path)
    assert gone(recommender, listed=path, listed_options={"header": True}) == {("a", "y")}


def test_named_tuples_and_usual_names_work_on_any_log():
    log = pd.DataFrame(MIRRORED, columns=["movieId", "userId"])
    assert gone(fitted(log), pairs=log[1:2].itertuples()) == {("2", "1")}
    assert gone(fitted(log), pairs=[{"product": 1, "customer_id": 2}]) == {("2", "1")}


@pytest.mark.parametrize(
    "ids",
    [
        ["ann ", " bob"],
        [unicodedata.normalize("NFD", "José"), "Zoë"],
        [b"ann ", "Zoë".encode()],
        [b"ann", b"\xff\xfe"],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [Decimal("0E-10"), Decimal("12.0000000000")],
        [2**53 + 1, 2**53],
        [2**70, 1],
        [7.0, 7.5],
        [True, False],
    ],
    ids=str,
)
def test_an_id_copied_from_the_training_frame_is_found(ids):
    log = pd.DataFrame({"user": ids * 2, "item": ["x", "x", "y", "y"]})
    recommender = fitted(log)
    column = log["user"].head(1)
    forgotten = gone(recommender, users=ids[0])
    assert len(forgotten) == 2 and forgotten.isdisjoint(gone(recommender, users=ids[1]))
    for users in (column, column.to_numpy(), column.to_frame(), column.to_frame().to_numpy()):
        assert gone(recommender, users=users) == forgotten
    for pairs in (log[::2], log[::2].to_dict("records"), [(ids[0], "x"), (ids[0], "y")]):
        assert gone(recommender, pairs=pairs) == forgotten
    assert len(recommender.recommend(ids[0], seen=True)) == 2


@pytest.mark.parametrize(
    "request_",
    [
        {"users": pd.Series([2**53 + 1], dtype=float)},
        {"users": ["a", float(2**53 + 1)]},
        {"users": pd.Series([2**24 + 1], dtype="float32")},
        {"pairs": np.array([[2**53 + 1, 1.0]])},
        {"pairs": [{"user": float(2**53 + 1), "item": 1}]},
        {"listed": pd.DataFrame({"user": [2**53 + 1, None], "item": ["*", 1]})},
    ],
)
def test_a_float_that_has_lost_digits_is_refused(request_):
    log = pd.DataFrame({"user": [2**53, 2**53 + 1, 2**24, 5], "item": [1, 1, 1, 2]})
    with pytest.raises(bench.InputError, match="too large to tell ids apart"):
        fitted(log).unlearn(**request_, skip_unknown=True)


@pytest.fixture(scope="module")
def plain():
    return fitted(pd.DataFrame(MIRRORED, columns=["user", "item"]))


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"users": "list.csv"}, r"looks like the name of a file.*users=Path\('list.csv'\)"),
        ({"items": Path("absent.csv")}, "absent.csv"),
        ({"users": pd.DataFrame({"user": [1], "item": [2]})}, "one column of ids"),
        ({"users": [(1, 2)]}, "must be single ids"),
        ({"pairs": [(1, None)]}, "A pair lacks an id"),
        ({"pairs": [{"user": 1, "item": 2}, {"user": 3}]}, "row 2: expected the item's id"),
        ({"pairs": {"user": [None, 1], "item": [None, 2]}}, "row 1: expected the user's id"),
        ({"pairs": [(1, 2, 3)]}, "Pairs are written"),
        ({"pairs": ("12", "13")}, "Pairs are written"),
        ({"pairs": [(1, 2), {"user": 1, "item": 2}]}, "name their fields"),
    ],
)
def test_what_cannot_be_understood_is_refused_even_when_skipping(plain, request_, words):
    with pytest.raises(bench.InputError, match=words):
        plain.unlearn(**request_, skip_unknown=True)


def test_skipping_counts_and_warns_if_nothing_matched(plain, recwarn):
    counts = plain.unlearn(users=[1, 1.0, 9], pairs=[(2, 1), (2, 2)], skip_unknown=True).counts
    assert counts.asked == {"users": 2, "items": 0, "pairs": 2} and not recwarn
    assert counts.found == {"users": 1, "items": 0, "pairs": 1}
    assert counts.removed == {"users": 1, "items": 0, "pairs": 5}
    with pytest.warns(UserWarning, match="Nothing was forgotten"):
        same = plain.unlearn(users=[9, None], skip_unknown=True)
    assert same.fitted is plain.fitted and same.counts.removed["pairs"] == 0


def test_an_id_that_the_core_dropped_is_told_apart(tmp_path):
    recommender = fitted(pd.DataFrame([*MIRRORED, ("solo", 1)], columns=["user", "item"]), core=2)
    with pytest.raises(bench.InputError, match="the k-core dropped the user"):
        recommender.unlearn(users="solo")
    recommender.save(tmp_path / "model")
    assert b"solo" not in (tmp_path / "model").read_bytes()
    with pytest.raises(bench.InputError, match=r"k-core \(file.core\) may have dropped the user"):
        bench.load(tmp_path / "model").unlearn(users="solo")


def test_scores_that_are_nan_are_an_error():
    class Broken(bench.Model):
        name = "broken"

        def fit(self, train):
            items = np.ones((train.n_items, 1))
            items[2] = np.nan
            return bench.Factors(np.ones((train.n_users, 1)), items)

    log = pd.DataFrame(MIRRORED, columns=["user", "item"])
    recommender = bench.fit(log, method="retrain", model=Broken)
    for ask in (lambda r: r.recommend(1), lambda r: r.recommend([1, 2]), lambda r: r.score(log)):
        with pytest.raises(bench.NumericalError, match="broken scores NaN"):
            ask(recommender)


@pytest.mark.parametrize("ids", [pd.Series([1, 0], ["a", "b"]), pd.Series(["a", "b"], [1, 0])])
def test_vectors_refuse_a_series_that_maps_ids_and_rows(ids):
    table = np.ones((2, 2))
    with pytest.raises(bench.InputError, match="seems to map between ids and rows"):
        bench.Vectors(table, table, loss="bpr", user_ids=ids, item_ids=pd.Series([5, 3], [7, 9]))
