import time
from pathlib import Path

import pandas as pd
import pytest

from bench.cli.main import main

GONE = "person-4711"
FIT = ["fit", "log.csv", "model", "bpr.dim=4", "bpr.epochs=2"]
FORGET = ["forget", "model", "list.csv", "--out", "model"]
PAST = 1_700_000_000


class Shop:
    """A folder with a log of orders and a list, in which the commands are run."""

    def __init__(self, capsys):
        self._capsys = capsys
        people = [GONE, *(f"c{n}" for n in range(11))]
        rows = [(u, f"i{i}") for n, u in enumerate(people) for i in range(15) if (n + i) % 3]
        self.log = pd.DataFrame(rows, columns=["customer", "sku"])
        self.log["time"] = PAST + self.log.index
        self.log["order_id"] = [f"o{n // 3}" for n in self.log.index]
        self.write("log.csv", self.log)
        self.write("scrubbed.csv", self.log[self.log["customer"] != GONE])
        self.list(f"customer\n{GONE}\n")

    def __call__(self, *words, status=0):
        """What the command prints."""
        found, text = main(list(words)), "".join(self._capsys.readouterr())
        assert found == status, text
        return text

    def write(self, name, frame):
        frame.to_csv(name, index=False)

    def list(self, text):
        Path("list.csv").write_text(text, "utf-8")

    def later(self, *pairs):
        """The log with these events, dated after any request so far."""
        rows = [(*pair, time.time() + 60, "late") for pair in pairs]
        return pd.concat([self.log, pd.DataFrame(rows, columns=self.log.columns)])

    def holding(self, text=GONE):
        """The files that the product wrote and that hold this text."""
        files = (path for path in Path().rglob("*") if path.is_file() and path.suffix != ".csv")
        return sorted(str(path) for path in files if text.encode() in path.read_bytes())


@pytest.fixture
def shop(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for variable, name in (
        ("BENCH_CACHE_DIR", "cache"),
        ("BENCH_KEY_DIR", "keys"),
        ("TMPDIR", "tmp"),
    ):
        monkeypatch.setenv(variable, str(tmp_path / name))
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", None)
    return Shop(capsys)
