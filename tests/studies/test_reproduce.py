"""The studies that are made of sweeps."""

import csv

import pytest

from bench.cli.composing import compose_sweep
from bench.cli.main import main
from bench.measures.catalogue import KS
from bench.plugins.registry import Registry
from bench.report.groups import scenes_of
from bench.runs.config import Config
from bench.runs.record import Record
from bench.runs.spec import RunSpec
from bench.studies import leaderboard, ubpr
from bench.studies.preset import Preset

SMALL = [
    "dataset=synthetic",
    "synthetic.users=150",
    "synthetic.items=300",
    "synthetic.interactions=4000",
]


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("name", ["ubpr", "receraser", "leaderboard"])
def test_every_preset_is_a_valid_sweep(name, quick):
    preset, registry = Preset.load(name, quick), Registry()
    for sweep in preset.sweeps:
        configs = compose_sweep(preset.overrides(sweep), True).configs
        datasets = {Config(config, registry).spec("leave_one").dataset for config in configs}
        assert (datasets == {"ml-100k"}) == quick


def test_a_study_runs_and_resumes(tmp_path, capsys):
    command = ["reproduce", "receraser", "--quick", *SMALL, "bpr.dim=8", f"out={tmp_path}"]
    assert main(command) == 0
    with (tmp_path / "tables" / "published.csv").open() as table:
        methods = [row["Method"] for row in csv.DictReader(table)]
    assert sum(method.startswith("RecEraser") for method in methods) == 3
    assert "tests no claim" in (tmp_path / "summary.md").read_text()
    assert list((tmp_path / "figures").glob("table_runtime*.pdf"))
    (lost,) = (tmp_path / "sweeps" / "by_interaction" / "runs").glob("*sisa*")
    lost.unlink()
    capsys.readouterr()
    assert main(command) == 0
    said = capsys.readouterr().err
    assert "6 runs, 6 already done" in said
    assert "4 runs, 3 already done" in said


@pytest.mark.parametrize("words", [["ubrp"], ["svd", "seed=1"], ["ubpr", "sed=1"]])
def test_bad_input_is_refused(words, tmp_path):
    assert main(["reproduce", *words, f"out={tmp_path}"]) == 2


def record(method, ratio, ndcg, **measures):
    spec = RunSpec(
        "ml-1m", "bpr", method, "leave_last", "test", "interactions", ratio, 1, 0, "basic", "cpu"
    )
    role = {"retrain": "twin", "original": "original", "demote": "control"}.get(method, "method")
    curve = {f"sampled_ndcg@{k}": ndcg for k in KS}
    return Record("", spec, "ok", traits={"role": role}, measures=curve | measures)


@pytest.mark.parametrize("good", [True, False])
def test_each_claim_can_hold_and_can_fail(good):
    ratios, users = [], [record("original", 0.1, 0.4, pnpr=9.0)]
    users.append(record("ubpr", 0.1, 0.4, pnpr=1.05 if good else 5.0))
    for ratio in (0.0001, 0.0002):
        cost = {"speedup": 9, "unlearn_seconds": 1, "stored_bytes": 1}
        cost = cost if good else {"speedup": 7, "unlearn_seconds": ratio, "stored_bytes": 9}
        ratios += [
            record("retrain", ratio, 0.4),
            record("ubpr", ratio, 0.39 if good else 0.3, **cost),
        ]
        ratios += [record(name, ratio, 0.35, stored_bytes=5) for name in ("sisa", "receraser")]
    results = {"ratios": scenes_of(ratios), "users": scenes_of(users), "shares": []}
    claims = ubpr.summarise(results, Preset.load("ubpr", False).published).tables["claims"]
    assert [row[-1] for row in claims.rows] == ["holds" if good else "does not hold"] * 7


def test_the_leaderboard_puts_a_hider_last():
    gaps = {"demote": (1.0, 0.0), "weak": (0.2, 0.1), "strong": (0.6, 0.3), "hider": (1.0, 0.0)}
    records = [
        record(m, 0.1, 0.4, twin_gap_closed=a, neighbour_gap_closed=b) for m, (a, b) in gaps.items()
    ]
    table = leaderboard.summarise({"interactions": scenes_of(records)}, {}).tables["interactions"]
    assert [row[1].text for row in table.rows] == ["strong", "weak", "hider", "demote"]
    assert [row[2].best for row in table.rows] == [True, False, False, False]
