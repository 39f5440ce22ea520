"""Event logs, their splits, and the histories that models are given."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bench
from bench.data.events import Events
from bench.data.histories import Inputs
from bench.data.splits import Given, LeaveLast


def log(*sessions, first=0, **options):
    rows = [(first + user, item) for user, items in enumerate(sessions) for item in items]
    return pd.DataFrame(rows, columns=["user", "item"]).assign(**options)


def spelled(pairs):
    """Each user's events as a word."""
    events, words = Events.of(pairs), {}
    for user, item in zip(events.users, events.items, strict=True):
        words[pairs.user_ids[user]] = words.get(pairs.user_ids[user], "") + pairs.item_ids[item]
    return words


def words(histories, ids):
    queries = zip(histories.starts, histories.stops, histories.left_out, strict=True)
    return ["".join(ids[i] for i in histories.items[a:b] if i != out) for a, b, out in queries]


def without(pairs, *gone):
    users, items = pairs.user_ids.rows(u for u, _ in gone), pairs.item_ids.rows(i for _, i in gone)
    return pairs.without(pairs.find(users, items))


@given(
    st.lists(st.text("abcd", min_size=1, max_size=7), min_size=1, max_size=4),
    st.sampled_from("abcd"),
)
def test_order_and_repeats_are_kept_and_forgetting_removes_every_occurrence(sessions, item):
    pairs = bench.load_data(log(*sessions), ordered=True, format="table").interactions
    assert list(spelled(pairs).values()) == sessions
    if item in sessions[0]:
        left = [sessions[0].replace(item, ""), *sessions[1:]]
        assert list(spelled(without(pairs, (0, item))).values()) == [word for word in left if word]


def test_a_list_file_is_ordered_only_if_asked_also_from_the_cache(tmp_path):
    (path := tmp_path / "sessions.txt").write_text("1 c a c b\n2 b a\n3 a b c d e\n")
    plain = bench.load_data(path)
    assert plain.interactions.times is None and plain.masks_seen
    for _ in range(2):
        data = bench.load_data(path, ordered=True)
        assert spelled(data.interactions) == {"1": "cacb", "2": "ba", "3": "abcde"}
        assert np.array_equal(data.interactions.codes, plain.interactions.codes)
        assert (data.default_split, data.masks_seen, data.ordered) == ("leave_last", False, True)


def test_with_times_the_order_of_rows_changes_nothing():
    table = log("abcab", "cca", time=[1, 2, 2, 3, 4, 5, 5, 6])
    first, second = (bench.load_data(t, ordered=True).interactions for t in (table, table[::-1]))
    assert first.digest == second.digest and spelled(first)["1"] == "cca"
    assert bench.load_data(table).interactions.repeats is None


def test_leave_last_holds_out_the_last_event_and_validation_the_one_before():
    data = bench.load_data(log("abca", "bcd", "aaa", "d"), ordered=True)
    split, valid = (LeaveLast().split(data, 0, validate) for validate in (False, True))
    assert spelled(split.train) == {"0": "abc", "1": "bc", "2": "aa", "3": "d"}
    assert spelled(valid.train) == {"0": "ab", "1": "b", "2": "a", "3": "d"}
    assert [valid.test.item_ids[item] for item in valid.test.items] == ["c", "c", "a"]


def test_a_new_test_session_is_given_its_prefix_and_never_trained_on():
    data = bench.load_data(log("abc", "bcd"), test=log("cbc", "ad", first=2), ordered=True)
    split = Given().split(data, 0)
    assert spelled(split.train) == {"0": "abc", "1": "bcd"}
    assert spelled(split.sessions) == {"2": "cb", "3": "a"}
    assert [split.test.item_ids[item] for item in split.test.items] == ["c", "d"]
    histories = Inputs(split.train, None, split.sessions).of_users(np.array([3, 0, 2]), "sequence")
    assert words(histories, split.train.item_ids) == ["a", "abc", "cb"]


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("sequence", ["a", "aca", "ac", "acad", "", "dc"]),
        ("set", ["acd", "ac", "cd", "acd", "bc", "cd"]),
    ],
)
def test_each_pair_is_scored_with_the_history_that_the_manual_gives(kind, wanted):
    train = bench.load_data(log("abcad", "dcb", "e"), ordered=True).interactions
    retained = without(train, (0, "b"), (1, "b"), (1, "c"), (1, "d"))
    inputs, ids = Inputs(retained, train), train.item_ids
    # A forgotten pair, two retained ones, an unseen one, and two of a user who is forgotten whole.
    users, items = np.array([0, 0, 0, 0, 1, 1]), ids.rows("bdaedb")
    assert words(inputs.of_pairs(users, items, kind), ids) == wanted
    assert words(inputs.of_users(np.array([1]), kind), ids) == [""]
