import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bench.cli.composing import compose_sweep
from bench.cli.main import main
from bench.data.dataset import Folders
from bench.plugins.registry import Registry
from bench.report.groups import scenes_of
from bench.runs.config import Config
from bench.runs.executors.in_process import InProcessExecutor
from bench.runs.record import Record
from bench.runs.scenario import Workbench
from bench.runs.sweep import run_sweep
from bench.studies import svd
from bench.studies.preset import Preset
from bench.studies.svd.trials import trials_of

PRESET = Preset.load("svd", quick=True)


def configs(sweep):
    return [c for grid in PRESET.grids(sweep) for c in compose_sweep(grid, True).configs]


def test_the_study_writes_its_page_figures_and_tables(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(100)
    users, items = np.nonzero(rng.random((70, 56)) < 0.5)
    ratings = {"user": users, "item": items, "rating": rng.integers(1, 6, len(users))}
    pd.DataFrame(ratings).to_csv(tmp_path / "ratings.csv", index=False)
    # Fewer runs, and no report on each sweep: both are slow, and tested elsewhere.
    series = {"rank": {"release.rank": "5,11,13"}, "usual": {"release.update": "rows,columns"}}
    quick = {"ml-100k": {"series": series}, "jester": {"series": series, "seed": "0,1"}}
    monkeypatch.setattr(Preset, "load", lambda *_: replace(PRESET, quick=PRESET.quick | quick))
    monkeypatch.setattr("bench.cli.reproduce.write_report", lambda *_: None)
    data = ["dataset=file", f"file.path={tmp_path / 'ratings.csv'}", "split=random_pairs"]
    command = ["reproduce", "svd", "--quick", *data, "release.repeats=1", f"out={tmp_path}"]
    assert main(command) == 0
    page = (tmp_path / "summary.md").read_text("utf-8")
    # Random ratings cannot give the published MAE.
    assert "- MovieLens-100K. The full SVD has the published MAE" in page.split("## Protocol")[0]
    for name in ("mae_by_rank", "by_batch_share", "by_start_share"):
        assert f"(figures/{name}.png)" in page
        pdf = (tmp_path / "figures" / f"{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    trials, drawn = (pd.read_csv(tmp_path / n) for n in ("trials.csv", "figures/mae_by_rank.csv"))
    jester = trials.query("dataset == 'jester' and update == 'none'").groupby("rank")["mae"]
    ours = drawn.query("dataset == 'jester' and origin == 'ours'")
    np.testing.assert_allclose(ours[["value", "low", "high"]], jester.agg(["mean", "min", "max"]))
    assert drawn.query("origin == 'published'")["value"].tolist() == [0.7769, 3.2871]
    with (tmp_path / "tables" / "claims.csv").open(encoding="utf-8-sig") as table:
        assert len(list(csv.DictReader(table))) == 22
    assert "7 runs, 0 already done" in capsys.readouterr().err


@pytest.fixture(scope="module")
def planned():
    registry = Registry(PRESET.plugin_files)
    specs = (Config(config, registry).spec("given") for config in configs("ml-100k"))
    return list({spec.digest: spec for spec in specs}.values())


@pytest.mark.parametrize(
    ("where", "values", "claim"),
    [
        ({}, {}, None),
        ({"rank": 5}, {"mae": 0.7}, "The best rank"),
        ({"update": "none", "rank": 13}, {"mae": 0.7772}, "The full SVD"),
        ({"update": "rows", "batches": 10}, {"mae": 0.7957}, "An update has"),
        ({"update": "rows", "batches": 10}, {"privacy_level": 2}, "The privacy level"),
        ({"update": "rows", "batches": 1}, {"mae": 0.78}, "MAE is flat"),
        ({"update": "rows", "noise_mean": 1, "noise_std": 1}, {"privacy_level": 2}, "Noise raises"),
        ({"update": "rows", "noise_mean": 0, "noise_std": 1}, {"mae": 1}, "The noise's mean"),
    ],
)
def test_verdicts_follow_the_numbers(planned, where, values, claim):
    def record(spec):
        setting = spec.section("release")
        more = setting["noise_mean"] / 10 + setting["noise_std"] / 20
        mae = PRESET.published["datasets"]["ml-100k"]["mae"][setting["update"]]
        found = {"privacy_prior": 4, "privacy_loss": 0.2, "seconds": 1}
        found["mae"] = mae + abs(setting["rank"] - 13) / 100 + more
        found["privacy_level"] = 3 + (setting["update"] == "rows") + more
        found |= values if where.items() <= setting.items() else {}
        measures = {f"release_{name}": value for name, value in found.items()}
        return Record("", spec, "ok", measures=measures, details={"bins": ""})

    results = {"ml-100k": scenes_of(map(record, planned)), "jester": [], "folds": []}
    rows = svd.summarise(results, PRESET.published).tables["claims"].rows
    misses = [row[0] for row in rows if "MovieLens" in row[1] and row[-1] != "holds"]
    assert [miss[: len(claim or "")] for miss in misses] == ([claim] if claim else [])
    assert not [row for row in rows if "Jester" in row[1] and row[-1] == "holds"]


def real_trials(real_data, name, *changes):
    """One row for each set of changed options, in their order."""
    workbench = Workbench(Registry(PRESET.plugin_files), Folders.choose(real_data(name)))
    executor = InProcessExecutor(workbench, threads=1)
    usual = configs(name)[-1] | {"release.batches": 10}
    for changed in changes:
        config = usual | {f"release.{key}": value for key, value in changed.items()}
        yield trials_of(name, scenes_of(run_sweep([config], workbench, executor))).iloc[0]


UPDATES = [{"update": update} for update in ("none", "rows", "columns")]


def test_ml_100k_gives_the_published_figures(real_data):
    noise = {"update": "columns", "batches": 9, "noise_mean": 1, "noise_std": 1}
    full, rows, columns, noisy = real_trials(real_data, "ml-100k", *UPDATES, noise)
    assert full["mae"] == pytest.approx(0.7769, abs=0.00005)
    assert (rows["mae"], columns["mae"]) == pytest.approx((0.7951, 0.7768), abs=0.0005)
    assert (full["privacy_prior"], full["privacy_level"]) == pytest.approx((4.340, 3.332), abs=0.01)
    assert (noisy["mae"], noisy["privacy_loss"]) == pytest.approx((0.866, 0.094), abs=0.01)


def test_jester_gives_the_published_figures_but_for_columns(real_data):
    full, rows, columns = real_trials(real_data, "jester", *UPDATES)
    assert full["mae"] == pytest.approx(3.2871, abs=0.015)
    assert rows["mae"] == pytest.approx(full["mae"], abs=0.002)
    # The paper's column update costs 0.035.
    assert columns["mae"] - full["mae"] == pytest.approx(0.047, abs=0.008)
    assert (full["privacy_prior"], full["privacy_level"]) == pytest.approx((18.95, 12.72), abs=0.1)
