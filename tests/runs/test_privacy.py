"""What a sweep keeps of the people whose data it was given."""

import os

import pandas as pd
import pytest

import bench
from bench.cli.main import main

GONE = "person-4711"


@pytest.fixture
def log(tmp_path):
    pairs = bench.load_data("synthetic", users=40, items=120, interactions=800).interactions
    users = [GONE if user == 7 else f"person-{user}" for user in pairs.users]
    pd.DataFrame({"user": users, "item": pairs.items}).to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "list.csv").write_text(f"user\n{GONE}\n")
    return tmp_path / "log.csv"


def holding(folder, text=GONE):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


@pytest.mark.parametrize(
    ("forget", "name_users"), [("listed", False), ("users", False), ("users", True)]
)
def test_nobody_of_ones_own_data_is_named_unless_that_is_asked_for(
    log, tmp_path, forget, name_users
):
    keys = {"listed": {"path": tmp_path / "list.csv"}, "measures": {"name_users": name_users}}
    out = tmp_path / "out"
    table = bench.compare(log, forget=forget, forget_ratio=0.1, out=out, audit="basic", **keys)
    assert (table["status"] == "ok").all()
    naming = holding(out, "person-")
    assert bool(naming) == name_users
    assert ("requester 1" in (out / "report.html").read_text("utf-8")) != name_users
    assert os.name != "posix" or not any(path.stat().st_mode & 0o077 for path in naming)


def test_purging_removes_all_that_was_made_from_one_file_even_once_it_is_gone(log, tmp_path):
    cache, other = tmp_path / "cache", tmp_path / "other.csv"
    other.write_text(log.read_text().replace(GONE, "someone"))
    bench.compare(other, cache_dir=cache, audit="basic")
    others = set(cache.rglob("*.safetensors"))
    bench.compare(log, cache_dir=cache, audit="lira", measures={"models": 4}, method="sisa")
    assert holding(cache) and len(set(cache.rglob("*.safetensors")) - others) > 20
    log.unlink()
    assert main(["cache", "--cache-dir", str(cache), "--purge", str(log)]) == 0
    assert set(cache.rglob("*.safetensors")) == others and not holding(cache)
    assert main(["cache", "--cache-dir", str(cache), "--purge", str(tmp_path / "typo.csv")]) == 2


@pytest.mark.parametrize("change", ["renamed", "renamed and scrubbed", "copied"])
def test_purging_finds_a_file_under_another_name_and_unfinished_writes(log, tmp_path, change):
    cache, new = tmp_path / "cache", tmp_path / "new.csv"
    bench.compare(log, cache_dir=cache, audit="basic")
    (entry,) = holding(cache)
    assert os.name != "posix" or not entry.stat().st_mode & 0o077
    entry.with_name(f".{'a' * 32}.partial").write_bytes(entry.read_bytes())
    new.write_text(log.read_text().replace(GONE, "someone" if "scrubbed" in change else GONE))
    if change != "copied":
        log.unlink()
    assert main(["cache", "--cache-dir", str(cache), "--purge", str(new)]) == 0
    assert not holding(cache) and not list(cache.rglob("*.safetensors"))
