"""What a sweep keeps of the people whose data it was given."""

import pandas as pd
import pytest

import bench
from bench.cli.main import main

GONE = "person-4711"


@pytest.fixture
def log(tmp_path):
    pairs = bench.load_data("synthetic", users=40, items=120, interactions=800).interactions
    users = [GONE if user == 7 else f"u{user}" for user in pairs.users]
    pd.DataFrame({"user": users, "item": pairs.items}).to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "list.csv").write_text(f"user\n{GONE}\n")
    return tmp_path / "log.csv"


def holding(folder):
    return [p for p in folder.rglob("*") if p.is_file() and GONE.encode() in p.read_bytes()]


@pytest.mark.parametrize("name_users", [False, True])
def test_a_listed_user_is_named_only_if_asked(log, tmp_path, name_users):
    keys = {"listed": {"path": tmp_path / "list.csv"}, "measures": {"name_users": name_users}}
    table = bench.compare(log, forget="listed", out=tmp_path / "out", **keys)
    assert (table["status"] == "ok").all()
    assert bool(holding(tmp_path / "out")) == name_users
    assert ("requester 1" in (tmp_path / "out" / "report.html").read_text("utf-8")) != name_users


def test_purging_removes_all_that_was_made_from_one_file_even_once_it_is_gone(log, tmp_path):
    cache, other = tmp_path / "cache", tmp_path / "other.csv"
    other.write_text(log.read_text().replace(GONE, "someone"))
    bench.compare(other, cache_dir=cache)
    others = set(cache.rglob("*.safetensors"))
    bench.compare(log, cache_dir=cache, audit="lira", measures={"models": 4}, method="sisa")
    assert holding(cache) and len(set(cache.rglob("*.safetensors")) - others) > 20
    log.unlink()
    assert main(["cache", "--cache-dir", str(cache), "--purge", str(log)]) == 0
    assert set(cache.rglob("*.safetensors")) == others and not holding(cache)
    assert main(["cache", "--cache-dir", str(cache), "--purge", str(tmp_path / "typo.csv")]) == 2
