"""`fit`, `forget` and `verify`, by their output and their exit statuses."""

import json
from pathlib import Path

import pytest

from bench.cli.main import main

ROWS = [(f"i{i}", f"u{u}") for u in range(12) for i in range(15) if (u + i) % 3]
FIT = ["fit", "log.csv", "model", "bpr.dim=4", "bpr.epochs=3"]


def write(name, rows):
    Path(name).write_text("".join(f"{a},{b}\n" for a, b in [("sku", "customer_id"), *rows]))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("log.csv", ROWS)
    write("list.csv", [("*", "u1"), ("i1", "u0"), ("*", "u2"), ("i14", "*")])
    left = [(i, u) for i, u in ROWS if u not in ("u1", "u2") and i != "i14"]
    write("scrubbed.csv", [row for row in reversed(left) if row != ("i1", "u0")])


@pytest.fixture
def run(capsys):
    def status_and_text(*words):
        status = main(list(words))
        return status, "".join(capsys.readouterr())

    return status_and_text


@pytest.mark.parametrize("keys", [[], ["method=sisa", "sisa.shards=3", "seed=4"]])
def test_fit_forget_verify(run, keys):
    assert run(*FIT, *keys)[0] == 0
    status, text = run("forget", "model", "list.csv", "--out", "new")
    assert status == 0 and "found 2 1 1" in " ".join(text.split()) and "u1" not in text
    assert json.loads(Path("new.receipt.json").read_text())["digest_after"] in text
    status, text = run("verify", "new", "scrubbed.csv")
    assert status == 0 and "bit for bit" in text
    assert run("verify", "new", "log.csv")[0] == run("verify", "model", "scrubbed.csv")[0] == 1


@pytest.mark.parametrize(
    ("key", "status", "words"),
    [("method=finetune", 1, "never promised"), ("method=ultrare", 1, "given its plan")],
)
def test_what_cannot_be_confirmed_says_why(run, key, status, words):
    run(*FIT, key)
    assert "cannot confirm" in run("forget", "model", "list.csv", "--out", "model")[1]
    found, text = run("verify", "model", "scrubbed.csv")
    assert found == status and words in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "log.csv", "log.csv"], "is not a saved recommender, so it is not replaced"),
        (["fit", "absent.csv", "new"], "absent.csv"),
        (["fit", "log.csv", "new", "method=demote"], "is a control"),
        (["fit", "log.csv", "new", "method=ubpr", "model=svd", "svd.rank=2"], "needs a model"),
        (["fit", "log.csv", "new", "bpr.dims=3"], "Did you mean 'bpr.dim'"),
        (["fit", "log.csv", "new", "sisa"], "Expected key=value"),
        (["forget", "model", "list.csv", "--out", "list.csv"], "not replaced"),
        (["forget", "log.csv", "list.csv", "--out", "new"], "was not saved by bench"),
        (["forget", "absent", "list.csv", "--out", "new"], "does not exist"),
        (["forget", "model", "log.csv", "--out", "new"], "leaves no training data"),
        (["forget", "model", "list.csv", "--out", "new", "out=x"], "Unknown option"),
        (["verify", "model", "scrubbed.csv", "file.user=who"], "is not a column"),
    ],
)
def test_bad_input_is_one_message_and_changes_no_file(run, words, message):
    run(*FIT)
    before = {path: path.read_bytes() for path in Path().glob("[!.]*")}
    status, text = run(*words)
    assert status == 2 and message in text and text.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().glob("[!.]*")} == before
