import numpy as np
import pandas as pd
import pytest

from bench.core.errors import InputError
from bench.core.options import build
from bench.data.memory import as_data
from bench.data.requests.listed import Listed, ListedOptions
from bench.data.splits import LeaveLast
from bench.data.stream import Stream

# Each user's last item is held out.
LOG = {"a": "xyz", "b": "yxw", "007": "xz7", "7": "zwy", "Ann Lee": "wx"}
ROWS = [(user, item, time) for user, items in LOG.items() for time, item in enumerate(items)]
DATA = as_data(pd.DataFrame([*ROWS, ("a", "x", -1)], columns=["user", "item", "time"]))
SPLIT = LeaveLast().split(DATA, 0)


@pytest.fixture
def select(tmp_path):
    def selected(text, **options):
        (tmp_path / "list.csv").write_text(text)
        chosen = build(ListedOptions, {"path": tmp_path / "list.csv", **options}, "listed")
        return Listed(chosen).select(DATA, SPLIT, 0.5, 0)

    return selected


def names(pairs):
    rows = zip(pairs.users, pairs.items, strict=True)
    return {f"{pairs.user_ids[user]}:{pairs.item_ids[item]}" for user, item in rows}


@pytest.mark.parametrize(
    ("text", "options", "forgotten", "units"),
    [
        ("a,x\nb,y\na,x\n", {}, {"a:x", "b:y"}, 2),
        ("Deletions\n\nItem ID;User ID\nx;a\n", {}, {"a:x"}, 1),
        ("a x y\nb y\n", {}, {"a:x", "a:y", "b:y"}, 3),
        ('{"user": "007", "item": "x"}', {}, {"007:x"}, 1),
        ("a,x,5,1700000000\n", {}, {"a:x"}, 1),
        ("user_id\n007\n", {}, {"007:x", "007:z"}, 1),
        ("a\nb\n", {}, {"a:x", "a:y", "b:x", "b:y"}, 2),
        ("user,requested_at\na,2024-01-01\n", {}, {"a:x", "a:y"}, 1),
        ("user\nAnn Lee\n", {}, {"Ann Lee:w"}, 1),
        ("Ann Lee\n", {"unit": "users"}, {"Ann Lee:w"}, 1),
        ("7\n", {"unit": "users"}, {"7:z", "7:w"}, 1),
        ("y\n", {}, {"a:y", "b:y"}, 1),
        ("user,item\na,y\n", {"unit": "items"}, {"a:y", "b:y"}, 1),
        ("user,item\na,*\nb,x\n*,w\na,x\n", {}, {"a:x", "a:y", "b:x", "7:w", "Ann Lee:w"}, 3),
        ("*,w\nb,y\n", {}, {"7:w", "Ann Lee:w", "b:y"}, 2),
        ("a,*\nb,y\n", {}, {"a:x", "a:y", "b:y"}, 2),
        ('{"user": "a", "item": "*"}\n{"user": "b", "item": "y"}', {}, {"a:x", "a:y", "b:y"}, 2),
        ("# Asked on Monday\nuser,item\na ,x\nuser,item\n", {}, {"a:x"}, 1),
    ],
)
def test_what_is_forgotten(select, text, options, forgotten, units):
    selection = select(text, **options)
    assert names(selection.split.train.take(np.sort(selection.positions))) == forgotten
    assert selection.n_units == units
    *_, last = Stream.of(selection, units).queue(selection.split.train)
    assert names(last.retained) == names(SPLIT.train) - forgotten


def test_a_listed_test_pair_is_dropped_and_counted(select):
    selection = select("a,x\na,z\n")
    assert names(selection.split.test) == names(SPLIT.test) - {"a:z"}
    assert selection.counts == {"listed_pairs": 2, "listed_in_test": 1}
    assert selection.n_units == 1


def test_unknown_rows_are_skipped_on_request(select):
    selection = select("a,x\nq,x\na,w\n", skip_unknown=True)
    assert selection.counts == {"listed_pairs": 1, "listed_unknown": 2}


def test_row_order_changes_nothing(select):
    first, second = select("a,x\nb,y\n7,z\n"), select("7,z\na,x\nb,y\n")
    assert first.positions.tolist() == second.positions.tolist()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("user,item\na,x\n\nq,x\n", "line 4: the data has no user 'q'.*listed.skip_unknown"),
        ("a,x\na,q\n", "line 2: the data has no item 'q'"),
        ("a,x\na,w\n", "line 2: the data has no pair of user 'a' and item 'w'"),
        ("a\n07\n", "line 2: the data has no user '07'"),
        ("7\n", "listed.unit=users"),
        ("user,thing\na,x\n", "listed.item=1.*listed.unit=users"),
        ("user,item\na,x,y\nb,y\n7,z\n", "line 2: expected 2 columns(?!.*skip_bad_rows)"),
        ("a\nb,y\n7,z\n007,x\n", "line 1: expected 2 columns"),
        ("a x y\n7 z\nb\n", "line 3: 'b' is an id, but the line does not fit"),
        ("a,z\n", "only pairs held out"),
        ("user\n", "No row of"),
    ],
)
def test_refuses(select, text, words):
    with pytest.raises(InputError, match=words):
        select(text)


def test_a_mixed_list_counts_each_kind(select):
    selection = select(
        "customer_id,sku,requested_at\na,*,2024-01-02\nb,y,2024-01-02\n7,*,2024-01-02\n"
    )
    assert selection.counts == {"listed_users": 2, "listed_pairs": 1, "listed_in_test": 2}


@pytest.mark.parametrize("row", ["a,", ",x", "*,*"])
def test_a_blank_never_stands_for_all(select, row):
    with pytest.raises(InputError, match=r"line 3: .*\*"):
        select(f"user,item\nb,y\n{row}\n")


def test_a_list_of_pairs_takes_no_blank(select):
    with pytest.raises(InputError, match="line 2: expected the item's id") as error:
        select("user,item\na,\n", unit="pairs")
    assert "skip_bad_rows" not in str(error.value)


def test_a_user_whom_the_core_dropped_is_told_apart(tmp_path):
    log = pd.DataFrame([*ROWS, ("solo", "x", 0)], columns=["who", "what", "time"])
    data = as_data(log, user="who", item="what", core=2)
    (path := tmp_path / "list.csv").write_text("who\nsolo\n")
    with pytest.raises(InputError, match=r"line 2: .*the k-core dropped the user"):
        Listed(ListedOptions(path=str(path))).select(data, LeaveLast().split(data, 0), 0.5, 0)


def test_needs_a_path():
    with pytest.raises(InputError, match=r"listed\.path must name a file"):
        Listed().select(DATA, SPLIT, 0.5, 0)
