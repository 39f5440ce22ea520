"""A measure in a user's file, from the sweep to the gate."""

import pandas as pd
import pytest

import bench
from bench.cli.main import main

SOURCE = """
from dataclasses import dataclass

from bench import Unsupported, option
from bench.measures.family import Measure, MeasureFamily


@dataclass(frozen=True)
class Options:
    scale: float = option(1.0, "multiplies the count")


class Left(MeasureFamily):
    name = "left"
    Options = Options
    measures = (
        Measure("pairs_left", "Pairs left", "forgetting", "lower", "How many pairs are retained."),
        Measure("never", "Never", "utility", "higher", "Has no value."),
    )

    def measure(self, run, found):
        found.set("pairs_left", self.options.scale * len(run.retained))
        raise Unsupported("there is none")
"""
SMALL = {"users": 60, "items": 120, "interactions": 1000}


def swept(folder, source=SOURCE, **keys):
    (folder / "left.py").write_text(source)
    plugins = [folder / "left.py"]
    return bench.compare(method="finetune", plugins=plugins, synthetic=SMALL, audit="basic", **keys)


def test_it_reaches_the_results_the_tables_and_the_gate_without_its_file(tmp_path, capsys):
    table = swept(tmp_path, out=tmp_path / "a")
    assert table["pairs_left"].nunique() == 1 and table["never"].isna().all()
    swept(
        tmp_path, SOURCE.replace("len(run.retained)", "2 * len(run.retained)"), out=tmp_path / "b"
    )
    (tmp_path / "left.py").unlink()
    assert main(["report", str(tmp_path / "a")]) == 0
    assert pd.read_csv(tmp_path / "a" / "results.csv")["pairs_left"].equals(table["pairs_left"])
    assert "Pairs left ↓" in next(tmp_path.glob("a/tables/forgetting*.md")).read_text("utf-8")
    assert "How many pairs are retained." in (tmp_path / "a" / "report.html").read_text("utf-8")
    gate = ["--baseline", str(tmp_path / "baseline.json")]
    assert main(["check", str(tmp_path / "a"), *gate, "--update"]) == 0
    assert main(["check", str(tmp_path / "a"), *gate]) == 0
    capsys.readouterr()
    assert main(["check", str(tmp_path / "b"), *gate]) == 1
    assert "worse" in capsys.readouterr().out


def test_it_takes_options_and_can_be_computed_alone(tmp_path):
    table = swept(tmp_path, left={"scale": [1, 2]}, measures={"only": ("pairs_left",)})
    low, high = sorted(set(table["pairs_left"]))
    assert high == 2 * low and table["ndcg@10"].isna().all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('Measure("never"', 'Measure("pnpr"', "exists already"),
        ('Measure("never"', 'Measure("seed"', "is a column of results.csv"),
        ('"higher"', '"more"', "the best of never must be one of"),
        ('set("pairs_left"', 'set("other"', "not among its `measures`"),
        ('raise Unsupported("there is none")', "", "declares 'never' and does not set it"),
        ("len(run.retained)", "1 / 0", r"measure \(left\): ZeroDivisionError"),
    ],
)
def test_a_fault_in_it_fails_the_runs_with_the_cause(tmp_path, old, new, message):
    with pytest.warns(UserWarning) as warned:
        table = swept(tmp_path, SOURCE.replace(old, new))
    assert warned and table["reason"].str.contains(message).all()
