"""Layouts of public logs that say which rows count, and which column is the time."""

import io
import json

import pandas as pd
import pytest

import bench
from bench.data.events import Events


@pytest.fixture
def read(tmp_path):
    def load(text, **options):
        (path := tmp_path / "log").write_text(text, "utf-8")
        return bench.load_data(path, **options)

    return load


def order_of(data):
    """The first user's items in the order of their times."""
    events = Events.of(data.interactions)
    return "".join(data.interactions.item_ids[item] for item in events.items[events.users == 0])


def table(header, *columns, separator=","):
    """Two users, who both have the items d, c, b and a, in that order."""
    rows = [(user, *row) for user in "12" for row in zip("dcba", *columns, strict=True)][::-1]
    return "\n".join([header, *(separator.join(map(str, row)) for row in rows)]).strip() + "\n"


HOURS = [1682902800000 + 3_600_000 * hour for hour in range(4)]


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_a_list_of_objects_gives_a_row_for_each(tmp_path, form):
    events = [
        {"aid": aid, "ts": ts, "type": "clicks"} for aid, ts in zip("dcba", HOURS, strict=True)
    ]
    records, path = (
        [{"session": 7, "events": events}, {"session": 8, "events": events[:2]}],
        tmp_path / "log",
    )
    path.write_text("\n".join(map(json.dumps, records)))
    if form == "parquet":
        pd.DataFrame(records).to_parquet(path)
    for options in ({}, {"item": "aid"}, {"item": "events.aid"}):
        data = bench.load_data(path, **options)
        assert (len(data.interactions), order_of(data), data.checks) == (6, "dcba", ())


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (table("user,item,date,time_ms", [20230501] * 4, HOURS), {"time": "time_ms"}),
        (
            table(
                "user,item,timeframe,eventdate",
                [9, 1001, 20001, 5],
                ["2021-03-01"] * 3 + ["2021-03-02"],
            ),
            {"time": "eventdate", "clock": "timeframe"},
        ),
        (
            table("household_key,item,DAY,TRANS_TIME", [3, 40, 95, 95], [2105, 1330, "0815", 900]),
            {"time": "DAY", "clock": "TRANS_TIME"},
        ),
        (
            table(
                "user,item,date,time",
                ["2024-05-01"] * 4,
                ["12:05 AM", "9:00", "12:30 pm", "1:15 PM"],
            ),
            {"time": "date", "clock": "time"},
        ),
        (
            table(
                "user,item,date,signup_time,play_time",
                [f"2024-05-0{d}" for d in "1234"],
                HOURS[::-1],
                [4, 3, 2, 1],
            ),
            {"time": "date"},
        ),
        (
            table(
                "",
                [
                    f"{day} 09:00:00 +0000 2019"
                    for day in ("Mon Jun 03", "Tue Jun 04", "Fri Jun 07", "Sat Jun 08")
                ],
                separator="\t",
            ),
            {"time": "2"},
        ),
        (table("", [-1, *HOURS[:3]]), {"time": "2"}),
    ],
)
def test_the_finest_time_orders_the_events(read, text, columns):
    data = read(text)
    assert (order_of(data), data.detail_columns, data.checks) == ("dcba", columns, ())


def test_a_column_that_counts_each_users_rows_is_the_time(read):
    data = read("".join(f"{u},{60 + (u - n) % 5},{n}\n" for u in range(8) for n in range(3)))
    assert data.detail_columns == {"time": "2"} and order_of(data) == "606463"


@pytest.mark.parametrize("last", ["0", "S"])
def test_a_category_is_no_rating(read, last):
    rows = [
        f"{n // 2},2016-08-01T10:{n:02}:09Z,{300500 + n % 7},{last if n > 35 else 0}"
        for n in range(40)
    ]
    pairs = read("\n".join(rows)).interactions
    assert (len(pairs), pairs.n_items, pairs.ratings) == (40, 7, None)


@pytest.mark.parametrize("name", ["click", "is_click", "label"])
def test_rows_that_were_only_shown_are_no_interactions(read, name):
    data = read(text := table(f"user,item,{name}", [0, 1, 0, 0]))
    assert order_of(data) == "c" and f"6 {name}=0 row(s) ignored" in data.notes[0]
    assert (
        len(bench.load_data(pd.read_csv(io.StringIO(text)).astype({name: bool})).interactions) == 2
    )
    assert len(read(text, where=f"{name}=0|1").interactions) == 8


@pytest.mark.parametrize(("name", "cells"), [("label", [0, 1, 4, 2]), ("rating", [0, 1, 0, 1])])
def test_zero_on_a_rating_scale_is_a_rating(read, name, cells):
    assert len(read(table(f"user,item,{name}", cells)).interactions) == 8


@pytest.mark.parametrize(
    ("rows", "items"),
    [
        (["0 0 4 7", "0 5 4 9", "3 5 4 9"], 5),
        (["4 7 -1 -1", "5 4 9 -1", "3 5 4 9"], 5),
        (["0 4 7 3", "5 0 4 9", "3 5 0 0"], 6),
    ],
)
def test_a_run_that_fills_sequences_to_one_length_is_padding(read, rows, items):
    named = "user,item_seq\n" + "".join(f"u{n},{row}\n" for n, row in enumerate(rows))
    assert read(named).interactions.n_items == items
    bare = "".join(f"u{n} {row}\n" for n, row in enumerate(rows))
    assert read(bare, format="lists").interactions.n_items == items


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("5,901,pv,1600000000\n5,901,buy,1600000070\n6,902,pv,1600000140\n", "kinds of event"),
        ("user,item,behavior_type\n5,901,1\n5,901,4\n6,902,1\n", "kinds of event"),
        ("user,item\nanna,green tea\nben,green\u00a0tea\n", "case, width or spaces"),
    ],
)
def test_what_the_file_leaves_open_gets_a_note(read, text, doubt):
    assert any(doubt in note for note in read(text).checks)


def test_orders_are_baskets_unless_each_row_has_its_own(read):
    assert read(table("user,item,InvoiceNo", "xxyz")).default_split == "last_basket"
    assert read(table("user,item,order_id", "xxyz"), basket="none").interactions.baskets is None
    assert read("user,item,transaction_id\na,x,1\na,y,2\nb,x,3\n").interactions.baskets is None
