"""What was deleted stays deleted, and no file holds the id."""

import json
import os
import shutil
import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.core.storage import load_arrays, save_arrays
from bench.data.events import Events
from bench.serving.ledger import Ledger
from bench.serving.model_file import ModelFile
from tests.serving.conftest import FIT, FORGET, GONE, PAST

TINY = {"bpr": {"dim": 4, "epochs": 2}}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def users(path="model"):
    return bench.load(path).data.user_ids.names


def kinds(path="model"):
    return [entry.kind for entry in Ledger.beside(Path(path)).entries()]


def sql(statement):
    with closing(sqlite3.connect("model.ledger")) as database, database:
        database.execute(statement)


@pytest.mark.parametrize("keys", [[], [f"file.where=customer={GONE}|c1|c2|c3|c4"]])
def test_after_the_commands_no_file_holds_the_id_or_the_ticket(shop, keys):
    shop("inspect", "log.csv")
    shop(*FIT, *keys)
    assert shop.holding() == ["model"]
    shop(*FORGET, "--ticket", "case-99")
    shop("verify", "model", "log.csv", status=1)
    shop("receipt", "model", "--id", GONE)
    assert shop.holding() == shop.holding("case-99") == [] and not Path("cache").exists()


@pytest.mark.parametrize("method", ["retrain", "sisa", "local_newton"])
def test_in_python_no_file_holds_it_either(shop, method):
    log = bench.load_data("log.csv", where=(f"order_id!={GONE}",), where_strict=False)
    after = bench.fit(log, method=method, **TINY).unlearn(users=GONE)
    assert after.recommend(GONE)["popular"].all()
    after.save("model")
    loaded = bench.load("model")
    assert shop.holding() == [] and loaded.digest == after.digest
    pd.testing.assert_frame_equal(loaded.recommend("c1"), after.recommend("c1"), atol=1e-6)


def test_out_carries_the_ledger_and_names_the_old_model(shop):
    shop(*FIT)
    assert "The old model model still holds" in shop(*FORGET[:-1], "new")
    assert shop.holding() == ["model"] and kinds("new") == ["fit", "deletion"]
    shop("fit", "log.csv", "new", *FIT[3:])
    shop("fit", "log.csv", "third", "--ledger", "new.ledger", *FIT[3:])
    assert GONE not in users("new") + users("third") and len(kinds("third")) == 4


def test_a_second_list_from_the_old_model_does_not_undo_the_first(shop):
    shop(*FIT)
    shop(*FORGET[:-1], "new")
    shop.list("customer\nc1\n")
    assert "10 of the removed pairs are earlier deletions" in shop(*FORGET[:-1], "new")
    assert not {GONE, "c1"} & set(users("new"))


@pytest.mark.parametrize("keys", [[], ["file.item_core=8"], ["file.ordered=true"]])
def test_a_refit_from_the_raw_log_equals_one_from_the_scrubbed_log(shop, keys):
    shop(*FIT, *keys)
    shop.list(f"customer,sku\n{GONE},*\nc1,i0\n*,i5\n")
    shop(*FORGET)
    deleted = bench.load("model")
    gone = len(bench.fit("log.csv", **TINY).data) - len(deleted.data)
    assert f"Left out as deleted: {gone} pair(s)" in shop(*FIT, *keys)
    assert bench.load("model").digest == deleted.digest
    assert kinds() == ["fit", "deletion", "fit"] and shop.holding() == []


@pytest.mark.parametrize("ordered", [False, True])
def test_only_events_after_the_request_come_back(shop, ordered):
    shop(*FIT, f"file.ordered={ordered}")
    shop(*FORGET)
    shop.write("log.csv", shop.later((GONE, "i1"), (GONE, "i0")))  # They had i1 before.
    shop(*FIT, f"file.ordered={ordered}")
    data = bench.load("model").data
    own = data.take(data.of_users(data.user_ids.find([GONE])))
    assert len(Events.of(own)) == 2 and own.times.min() > shop.log["time"].max()
    assert "2 newer interaction(s)" in shop("receipt", "model", "--id", GONE)
    shop(*FORGET, "--ticket", "again")  # Their events are dated a minute ahead of this request.
    shop(*FIT, f"file.ordered={ordered}")
    assert GONE not in users()


@pytest.mark.parametrize("times", [None, 0, 5e9], ids=["none", "lines", "counter"])
def test_without_calendar_times_nothing_comes_back(shop, times):
    def written(log):
        log = log.reset_index(drop=True)
        log = log.drop(columns="time") if times is None else log.assign(time=times + log.index)
        shop.write("log.csv", log)

    written(shop.log)
    shop(*FIT)
    shop(*FORGET)
    written(shop.later((GONE, "i0")))
    shop(*FIT)
    assert GONE not in users()


def test_an_id_that_the_model_lacked_is_kept_out_too(shop):
    shop("fit", "scrubbed.csv", *FIT[2:])
    shop(*FORGET, "listed.skip_unknown=true")
    shop(*FIT)
    assert GONE not in users()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda: shutil.rmtree("keys"), "The key of"),
        (lambda: next(Path("keys").iterdir()).write_text("{}"), "is damaged"),
        (lambda: Path("model.ledger").unlink(), "ledger is missing"),
        (lambda: Path("model.ledger").write_bytes(b""), "ledger is missing"),
        (lambda: Path("model.ledger").write_text("no database" * 99), "is no ledger"),
        (lambda: sql("UPDATE state SET value = x'' WHERE name = 'subjects'"), "checksum"),
        (lambda: sql("PRAGMA user_version = 2"), "Upgrade"),
    ],
)
def test_a_fit_stops_if_it_cannot_tell_what_was_deleted(shop, damage, words):
    shop(*FIT)
    shop(*FORGET)
    before = Path("model").read_bytes()
    damage()
    assert words in shop(*FIT, status=2) and Path("model").read_bytes() == before


def test_save_refuses_an_older_state_and_enters_its_own_deletions(shop):
    shop(*FIT)
    older = bench.load("model")
    shop(*FORGET)
    for stale in (older, older.unlearn(users="c1"), bench.fit("log.csv", **TINY)):
        with pytest.raises(bench.InputError, match=r"10 pair.* has deleted"):
            stale.save("model")
    with pytest.raises(bench.InputError, match="has deleted"):
        older.save("elsewhere")
    newer = bench.load("model").unlearn(users="c1", ticket="t1").unlearn(pairs=[("c2", "i1")])
    for _ in range(2):
        newer.save("model")
    assert kinds() == ["fit", *["deletion"] * 3, "save"] and bench.statement("model", ticket="t1")
    assert bench.fit("log.csv", ledger="model", **TINY).digest == newer.digest


def test_a_fit_waits_for_the_lock_and_then_sees_the_deletion(shop):
    shop(*FIT)
    after = bench.load("model").unlearn(users=GONE, erase_ids=True)
    with ModelFile("model").held() as file:
        (fitting := threading.Thread(target=shop, args=FIT)).start()
        fitting.join(0.5)
        assert fitting.is_alive()
        file.write(after.contents, after.history)
    fitting.join()
    assert kinds() == ["fit", "deletion", "fit"] and GONE not in users()


@posix
def test_files_are_private_and_a_new_model_keeps_the_old_ones_permissions(shop):
    def mode(name):
        return stat.S_IMODE(Path(name).stat().st_mode)

    shop(*FIT)
    assert mode("model") == mode("model.ledger") == 0o600
    Path("model").chmod(0o640)
    shop(*FORGET[:-1], "new")
    bench.load("new").save("copy")
    shop(*FIT)
    assert mode("new") == mode("copy") == mode("model") == 0o640
    assert mode(next(Path("keys").iterdir())) == 0o600


def test_a_model_of_an_earlier_release_gets_a_ledger_at_its_next_change(shop):
    old = Path(__file__).parents[1] / "releases" / "f6ec379" / "recommenders" / "keyed.safetensors"
    shutil.copy(old, "model")
    user, digest = users()[3], bench.load("model").digest
    shop.list(f"user,reason\n{user},asked\n")
    assert "listed.unit=users" in shop(*FORGET, status=2)  # It does not know its log's columns.
    shop(*FORGET, "listed.unit=users")
    (entry,) = Ledger.beside(Path("model")).entries()
    assert (entry.kind, entry.facts["digest_before"]) == ("deletion", digest)
    assert bench.statement("model", id=user)


def test_verify_checks_the_ledger_and_records_its_result(shop):
    shop(*FIT)
    shutil.copy("model", "backup")
    shop(*FORGET)
    assert "chain that ends with this model" in shop("verify", "model", "scrubbed.csv")
    assert Ledger.beside(Path("model")).entries()[-1].facts["passed"]
    shutil.copy("model", "alone")
    assert "There is no ledger" in shop("verify", "alone", "scrubbed.csv")
    assert not Path("alone.ledger").exists()
    Path("keys").rename("hidden")
    assert "Without its key" in shop("verify", "model", "scrubbed.csv")
    Path("hidden").rename("keys")
    shutil.copy("backup", "model")
    assert "not the model that the ledger last" in shop("verify", "model", "log.csv", status=1)
    assert "still has 10 of these" in shop("receipt", "model", "--id", GONE, status=1)


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM entries WHERE number = 1",
        "DELETE FROM entries WHERE number = 3",
        "UPDATE entries SET facts = replace(facts, '\"20', '\"19') WHERE number = 2",
    ],
)
def test_verify_finds_an_edited_ledger(shop, edit):
    shop(*FIT)
    shop(*FORGET)
    shop("verify", "model", "scrubbed.csv")
    sql(edit)
    assert "The chain of" in shop("verify", "model", "scrubbed.csv", status=1)
    assert "The chain of" in shop("receipt", "model", "--id", GONE, status=2)


@pytest.mark.parametrize("name", ["spare", "state.spare", "data.spare"])
def test_verify_refuses_an_array_that_it_does_not_know(shop, name):
    shop(*FIT)
    arrays, about = load_arrays(Path("model"))
    save_arrays(Path("model"), arrays | {name: arrays["state.users"]}, about)
    assert repr(name) in shop("verify", "model", "log.csv", status=2)


def test_a_stored_filter_neither_refuses_a_correct_log_nor_hides_an_unscrubbed_one(shop):
    shop(*FIT, f"file.where=time!={PAST}")  # Only the person who goes has this time.
    shop(*FORGET)
    assert "may still hold deleted data" in shop("verify", "model", "scrubbed.csv")
    shop("fit", "log.csv", "other", f"file.where=customer!={GONE}", *FIT[3:])
    shop("verify", "other", "scrubbed.csv")
    assert "Give it again" in shop("verify", "other", "log.csv", status=1)


def test_the_statement_says_what_an_officer_needs(shop):
    shop(*FIT, "method=local_newton", "draws=ids")
    ticket = "<script>DSR 7"
    shop(*FORGET, "--ticket", ticket)
    text = shop("receipt", "model", "--ticket", ticket, "--out", "page.html")
    day = json.loads(Path("model.receipt.json").read_text())["time"][:10]
    for words in (f"honoured on {day}", "A trace", "not been verified", "With draws=ids", "backup"):
        assert words in text and words in Path("page.html").read_text()
    assert "&lt;script&gt;DSR 7" in Path("page.html").read_text()
    shop(*FIT)
    shop("verify", "model", "scrubbed.csv")
    text = shop("receipt", "model", "--id", GONE)
    assert "trained anew without" in text and "and passed" in text
    assert "has data under" in shop("receipt", "model", "--id", "c1", status=1)
    assert "only in case" in shop("receipt", "model", "--id", GONE.upper(), status=1)
    assert "No such request" in shop("receipt", "model", "--ticket", "other", status=1)
    assert ".html" in shop("receipt", "model", "--id", GONE, "--out", "model", status=2)


def test_a_fit_that_saw_the_person_and_was_edited_does_not_count_as_training_anew(shop):
    shop(*FIT, "method=local_newton")
    shop(*FORGET, "--ticket", "first")
    bench.fit("log.csv", method="local_newton", **TINY).unlearn(users=GONE).save("model")
    assert "goes only when" in str(bench.statement("model", ticket="first"))


def test_an_unreadable_or_incomplete_model_is_named_as_such(shop, monkeypatch):
    shop(*FIT)
    arrays, about = load_arrays(Path("model"))
    save_arrays(Path("broken"), arrays, {k: v for k, v in about.items() if k != "method"})
    assert "is damaged" in shop("forget", "broken", "list.csv", "--out", "new", status=2)

    def denied(self, *_, **__):  # The tests may run as root, whom permissions do not stop.
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", denied)
    for words in (FORGET, ["verify", "model", "log.csv"], FIT):
        assert "cannot be read: Permission denied" in shop(*words, status=2)


@pytest.mark.parametrize("method", ["retrain", "svd_perturb"])
def test_the_svd_goes_on_deleting_when_few_users_remain(shop, method):
    shop(*FIT[:3], "model=svd", f"method={method}", "svd.rank=8")
    for count in (5, 8, 10):
        shop.list("customer\n" + "".join(f"c{n}\n" for n in range(count)))
        shop(*FORGET)
    assert len(bench.load("model").recommend(GONE, k=2)) == 2
    if method == "retrain":
        assert bench.verify("model", shop.log[shop.log["customer"].isin([GONE, "c10"])])
