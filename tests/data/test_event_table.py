"""The table of events against plain lists of rows, and the streams that are cut from it."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bench
from bench.data.events import Events, with_events, without_events
from bench.data.histories import Inputs
from bench.data.request import Request
from bench.data.requests.random import RandomBaskets, RandomInteractions, RandomUsers
from bench.data.splits import LastBasket, LeaveLast, ShareOptions, Temporal
from bench.data.stream import Stream, with_arrivals
from tests.logs import basket_log

ROWS = st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=2, max_size=14, unique=True)


def loaded(rows):
    frame = pd.DataFrame(rows, columns=["user", "item", "time", "order_id"])
    return bench.load_data(frame.assign(rating=frame["time"] + 1), basket="order_id")


def rows_of(pairs):
    events = Events.of(pairs)
    columns = [events.users, events.items, events.times]
    columns += [] if events.baskets is None else [events.baskets]
    return Counter(zip(*(column.tolist() for column in columns), strict=True))


@settings(max_examples=40, deadline=None)
@given(ROWS, st.randoms())
def test_events_can_be_taken_apart_and_joined_again(rows, chance):
    whole = loaded(rows).interactions
    events = Events.of(whole)
    assert len(events) == whole.n_events == len(rows)
    assert np.array_equal(events.ratings, events.times + 1)
    chosen = np.array([chance.random() < 0.5 for _ in rows])
    some, rest = events.take(chosen), events.take(~chosen)
    assert rows_of(some) + rows_of(rest) == rows_of(whole) and some.n_events == chosen.sum()
    assert without_events(whole, some).digest == rest.digest
    assert with_events(rest, some).digest == whole.digest
    request = Request.of_events(whole, some)
    assert request.retained().digest == rest.digest
    assert set(request.emptied_users) == set(some.users) - set(rest.users)
    assert len(request.for_model(None)) == len(whole) - len(rest)


def test_the_last_basket_is_held_out_and_its_items_stay_in_earlier_ones():
    rows = [(0, 0, 1, "a"), (0, 1, 1, "a"), (0, 1, 2, "b"), (0, 2, 3, "b"), (1, 0, 5, "c")]
    data = loaded(rows)
    split = LastBasket().split(data, 0)
    assert (data.default_split, data.masks_seen) == ("last_basket", False)
    assert sorted(row[:3] for row in rows_of(split.train)) == [(0, 0, 1), (0, 1, 1), (1, 0, 5)]
    assert sorted(row[:3] for row in rows_of(split.test)) == [(0, 1, 2), (0, 2, 3)]


def test_a_pair_is_scored_with_the_baskets_before_its_own():
    rows = [(0, 0, 1, "a"), (0, 1, 2, "b"), (0, 2, 3, "a"), (0, 3, 4, "b"), (0, 4, 5, "c")]
    inputs = Inputs(loaded(rows).interactions)
    found = inputs.of_pairs(np.zeros(5, int), np.arange(5), "baskets")
    assert found.items.tolist() == [0, 2, 1, 3, 4] and found.baskets.tolist() == [0, 0, 1, 1, 2]
    assert found.stops.tolist() == [0, 2, 0, 2, 4]


def test_a_temporal_split_trains_on_an_early_event_whose_pair_recurs():
    rows = [*((day % 4, day // 4, day) for day in range(8)), (1, 2, 8), (0, 0, 9)]
    data = bench.load_data(pd.DataFrame(rows, columns=["user", "item", "time"]), ordered=True)
    split = Temporal(ShareOptions(0.2)).split(data, 0)
    assert sorted(rows_of(split.train)) == sorted(rows[:8])
    assert sorted(rows_of(split.test)) == sorted(rows[8:])


def test_a_new_session_is_read_without_the_items_that_the_model_lacks():
    rows = [("old", "a", 1), ("old", "gone", 2), ("new", "a", 3), ("new", "gone", 4)]
    pairs = bench.load_data(pd.DataFrame(rows, columns=["user", "item", "time"])).interactions
    train, sessions = pairs.take(pairs.users == 1), pairs.take(pairs.users == 0)
    for retained, expected in ((train, [0, 1]), (train.take(train.items == 0), [0])):
        found = Inputs(retained, train, sessions).of_users(np.array([0]), "sequence")
        assert found.items[found.starts[0] : found.stops[0]].tolist() == expected


@pytest.mark.parametrize(
    ("kind", "baskets"),
    [(RandomInteractions, False), (RandomUsers, False), (RandomUsers, True), (RandomBaskets, True)],
)
def test_a_stream_names_only_what_has_arrived_and_nothing_forgotten_returns(kind, baskets):
    data = bench.load_data(basket_log(), **{} if baskets else {"basket": "none"})
    split = (LastBasket() if baskets else LeaveLast()).split(data, 0)
    selection = with_arrivals(kind().select(data, split, 0.4, 0), 0.3, 7)
    stream, none = Stream.of(selection, 7), np.arange(0)
    start = stream.data(none, 0)
    held, gone, arrived = rows_of(start), Counter(), 0
    assert start.n_events == pytest.approx(0.7 * split.train.n_events, rel=0.03)
    for turn in stream.queue(start):
        new = rows_of(turn.addition.pairs)
        assert min(row[2] for row in new) >= start.times.max()
        assert kind is not RandomUsers or not {row[0] for row in new} & {row[0] for row in gone}
        asked = rows_of(turn.request.pairs)
        assert asked and asked <= held + new
        held, gone, arrived = held + new - asked, gone + asked, arrived + new.total()
        assert rows_of(turn.retained) == held
        served = stream.positions[stream.turns <= turn.number]
        assert stream.data(served, turn.number).digest == turn.retained.digest
    assert held + gone == rows_of(selection.split.train) <= rows_of(split.train)
    dropped = rows_of(split.train) - held - gone
    assert bool(dropped) == (kind is RandomUsers) and arrived
    assert {row[0] for row in dropped} <= {row[0] for row in gone}
