"""A list never deletes more than it says, and leaves no other spelling unmentioned."""

from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.data.ids import folded
from tests.serving.conftest import FIT, FORGET, GONE


def files():
    return {path: path.read_bytes() for path in Path().rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("customer,order_id\nc1,o7\n", "may narrow the request"),
        ("sku,Order ID\ni1,o7\n", "listed.unit=items"),
        ("customer,sku,order_id\nc1,*,o7\n", "* forgets all"),
        ("customer,sku\n,i1\n", "write * there"),
        ("customer,sku\nc1,i0\nc2,\n", "write * there"),
        ("", "an empty file"),
        ("c99\n", "no user 'c99'"),
    ],
)
def test_a_doubtful_list_is_refused_and_changes_nothing(shop, text, words):
    shop(*FIT, "file.basket=none")
    shop.list(text)
    before = files()
    assert words in shop(*FORGET, status=2) and files() == before


@pytest.mark.parametrize(
    ("text", "keys", "pairs"),
    [
        ("customer,reason\nc1,asked\n", [], 10),
        ("customer,order_id\nc1,o7\n", ["listed.unit=users"], 10),
        ("customer,sku,order_id\nc1,i0,o7\nc2,*,\n", [], 11),
        ("customer,sku\n", [], 0),
        ("customer\r\n", [], 0),
        ("\ufeffuser_id;item_id\n\n", [], 0),
    ],
)
def test_a_clear_list_removes_just_that(shop, text, keys, pairs):
    shop(*FIT, "file.basket=none")
    shop.list(text)
    shop(*FORGET[:-1], "new", *keys)
    assert len(bench.load("model").data) - len(bench.load("new").data) == pairs


def test_an_empty_table_in_another_form_is_a_quiet_day_too(shop):
    shop(*FIT)
    empty = pd.DataFrame({"customer": pd.Series([], dtype=str)})
    empty.to_parquet("list.parquet")
    for listed in (empty, [], "list.parquet"):
        assert bench.forget("model", listed, out="model").removed["pairs"] == 0


def test_a_dry_run_shows_what_would_go_and_writes_nothing(shop):
    shop(*FIT)
    shop.list(f"customer,sku\n{GONE},*\nc1,i0\n*,i5\n")
    before, text = files(), shop("forget", "model", "list.csv", "--dry-run")
    assert f"user '{GONE}': 10 pair(s)" in text and "item 'i5': 8 pair(s)" in text
    assert files() == before and "--out" in shop("forget", "model", "list.csv", status=2)
    counts = text[text.index("asked") : text.index("Nothing")].strip()
    assert counts in shop(*FORGET)


@pytest.mark.parametrize(
    ("known", "asked"),
    [("501.0", "501"), ("501", "501.00"), ("Ann", "ann"), ("ＡＢ１", "AB1"), ("a b", "a\u00a0 b")],
)
@pytest.mark.parametrize("keys", [[], ["listed.skip_unknown=true"]])
def test_another_spelling_is_named_and_never_skipped(shop, known, asked, keys):
    shop.write("log.csv", shop.log.replace(GONE, known))
    shop(*FIT)
    shop.list(f"customer\n{asked}\nc1\n")
    text = shop(*FORGET, *keys, status=2)
    assert f"but it has {known!r}" in text and "skip_unknown" not in text


def test_ids_that_differ_in_more_are_not_alike():
    names = ["501", "5010", "501.5", "501.50", "0501", "50.1", "501."]
    assert len(set(map(folded, names))) == len(names)


def test_a_lookalike_that_stays_or_arrives_is_mentioned(shop):
    shop.write("log.csv", shop.log.replace("c1", GONE.upper()))
    shop(*FIT)
    assert f"keeps the user '{GONE.upper()}'" in shop(*FORGET)
    assert "keeps 1 identifier(s)" in shop("receipt", "model", "--id", GONE)
    shop.write("log.csv", shop.log.replace(GONE, GONE.title()))
    assert f"keeps the user '{GONE.title()}'" in shop(*FIT)


def test_a_list_may_repeat_earlier_deletions(shop):
    shop(*FIT)
    shop(*FORGET)
    shop.list(f"customer,sku\n{GONE},*\n{GONE},i1\nc1,*\n")
    assert "2 row(s) of the list had been deleted before" in shop(*FORGET)


def test_an_endless_line_is_refused_and_not_printed(shop):
    shop(*FIT)
    for size, words in ((33, "longer than the limit"), (1, "the data has no user")):
        shop.list("customer\nc1\n" + "x" * (size << 20) + "\n")
        text = shop(*FORGET, status=2)
        assert words in text and len(text) < 500
