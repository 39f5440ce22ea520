"""`python -m bench report`, the terminal table, and what a report does to its folder."""

import json

import pytest

from bench.cli import console, report
from bench.cli.summary import print_summary
from bench.core.errors import InputError
from bench.report import build
from bench.runs.store import Stored


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(build, "_drawings", lambda *_: [])


@pytest.mark.usefixtures("no_figures")
def test_sweeps_are_merged_and_filtered(sweep, folder, tmp_path, capsys):
    a, b = folder("a", sweep("ubpr", seeds=(0, 1))), folder("b=1", sweep("ubpr", "sisa"))
    assert report.main([str(a), "--out", str(tmp_path / "both"), str(b), "method=ubpr"]) == 0
    assert len((tmp_path / "both" / "results.csv").read_text().splitlines()) == 1 + 3 * 3
    printed = capsys.readouterr().out
    assert "means over 3 seeds" in printed and "SISA" not in printed
    assert printed.endswith(f"{tmp_path / 'both' / 'report.html'}\n")
    assert not (a / "report.html").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["{a}", "seed=0"], "Give --out"),
        (["{a}/nowhere"], "not a sweep's folder"),
        (["seed=0"], "at least one"),
        (["{a}", "--curves", "ndgc"], "Did you mean 'ndcg'"),
        (["{a}", "--out", __file__], "Cannot write"),
    ],
)
def test_bad_input_is_named(sweep, folder, words, message):
    a = folder("a", sweep())
    with pytest.raises(InputError, match=message):
        report.main([word.replace("{a}", str(a)) for word in words])


def test_a_sweep_where_everything_failed_still_has_a_report(record, folder, capsys):
    out = folder("a", [record(seed=seed, status="failed", reason="It broke.") for seed in (0, 1)])
    assert report.main([str(out)]) == 1
    assert "failed: UBPR on Toy (partial), BPR (seed=0,1): It broke." in capsys.readouterr().out
    assert "No run ended well" in (out / "report.html").read_text("utf-8")


@pytest.mark.usefixtures("no_figures")
def test_stale_files_go_and_the_users_own_stay(sweep, tmp_path):
    build.write_report(Stored(sweep("ubpr")), tmp_path)
    own = [tmp_path / "tables" / n for n in ("utility_mine.md", "cost_toy_bpr_interactions.tex")]
    for path in own:
        path.write_text("mine")
    ledger = json.loads((tmp_path / ".report.json").read_text())
    assert "tables/utility_toy_bpr_interactions.md" in ledger["files"]
    build.write_report(Stored(sweep("ubpr", dataset="other")), tmp_path)
    assert {p for p in (tmp_path / "tables").iterdir() if "other" not in p.name} == set(own)


def test_only_figures_whose_runs_or_files_changed_are_drawn_again(sweep, tmp_path, monkeypatch):
    def drawn(records):
        saved.clear()
        page = build.write_report(Stored(records), tmp_path, curves=[]).read_text("utf-8")
        return sorted(name.removesuffix("_bpr_interactions") for name in saved), page

    saved, save = [], build.save_figure
    monkeypatch.setattr("bench.runs.clock.cores", lambda: 1)
    monkeypatch.setattr(build, "save_figure", lambda *a: saved.append(a[1].name) or save(*a))
    _, page = drawn(sweep())
    assert drawn(sweep()) == ([], page)
    (tmp_path / "figures" / "storage_toy_bpr_interactions.pdf").write_text("edited")
    assert drawn(sweep())[0] == ["storage_toy"]
    both = sweep() + sweep(dataset="other")
    assert drawn(both)[0] == ["runtime_other", "storage_other", "tradeoff_other"]
    both[3].measures["stored_bytes"] *= 2
    assert drawn(both)[0] == ["runtime_toy", "storage_toy", "tradeoff_toy"]


def test_the_terminal_table_fits_80_columns_and_cuts_nothing(sweep, hostile, monkeypatch, capsys):
    records = sweep("ubpr", "reseed", "demote", "local_newton", "sisa", rich=True)
    for one in records[-3:]:
        one.labels["method"] = hostile + "\x1b[2J"
    monkeypatch.setattr(console.out, "width", 80)
    print_summary(Stored(records, ["x.json is damaged"]))
    printed = capsys.readouterr().out
    table = printed[printed.index("\n") : printed.index("\n\n")]
    assert max(map(len, table.splitlines())) <= 80
    assert "…" not in table and "\x1b" not in printed
    assert "Influence" in table and "Twin gap" in table and "Audit" in table
    assert f"{hostile} [2J: exact" in printed
    assert printed.endswith("damaged: x.json is damaged\n21 runs: 21 ok.\n")
