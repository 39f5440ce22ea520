import json
from xml.etree import ElementTree

import pytest

from bench.cli import check
from bench.core.errors import InputError


@pytest.fixture
def gate(sweep, folder, tmp_path):
    """Checks records against the baseline of a sweep of UBPR and Demote."""
    baseline = tmp_path / "baseline.json"

    def run(records, *words, name="now"):
        return check.main([str(folder(name, records)), "--baseline", str(baseline), *words])

    assert run(sweep("ubpr", "demote", seeds=[0]), "--update", "--times", name="then") == 0
    return run


@pytest.fixture
def moved(sweep):
    """The baseline's sweep, with one method's measure shifted or, with None, gone."""

    def records(method="ubpr", name="pnpr", by=0.0):
        found = sweep("ubpr", "demote", seeds=[0])
        (measures,) = [one.measures for one in found if one.spec.method == method]
        value = measures.pop(name)
        measures.update({} if by is None else {name: value + by})
        return found

    return records


@pytest.mark.parametrize(
    ("method", "name", "by", "result"),
    [
        ("ubpr", "twin_gap_closed", -0.0001, None),
        ("ubpr", "twin_gap_closed", -0.02, "worse"),
        ("ubpr", "twin_gap_closed", 0.02, "better"),
        ("ubpr", "ndcg@50", -0.006, "worse"),
        ("ubpr", "stored_bytes", 1e5, "worse"),
        ("ubpr", "stored_bytes", -1e5, "better"),
        ("ubpr", "influence_removed", -0.1, "worse"),
        ("ubpr", "influence_removed", 0.1, "better"),
        ("ubpr", "influence_removed", 0.7, "changed"),
        ("ubpr", "influence_removed", 1.5, "worse"),
        ("ubpr", "pnpr", -0.2, "better"),
        ("ubpr", "pnpr", None, "lost"),
        ("ubpr", "unlearn_seconds", 100, None),
        ("retrain", "pnpr", -0.2, "changed"),
        ("original", "twin_gap_closed", 0.2, "changed"),
        ("demote", "neighbour_gap_closed", 0.2, "changed"),
    ],
)
def test_a_move_fails_by_its_size_and_direction(gate, moved, capsys, method, name, by, result):
    assert gate(moved(method, name, by)) == (result not in (None, "better"))
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [row[-1] for row in rows if row[:1] == [name]] == [result] * bool(result)


def test_times_are_gated_when_asked_and_as_ratios(gate, moved):
    slow_machine = moved()
    for one in slow_machine:
        one.measures.update({k: 10 * v for k, v in one.measures.items() if k.endswith("seconds")})
    assert gate(slow_machine, "--times") == 0
    assert gate(moved("ubpr", "unlearn_seconds", 0.4), "--times") == 1
    assert gate(moved("ubpr", "unlearn_seconds", 0.4), "--times", "5") == 0
    assert gate(moved(), "--update") == 0
    with pytest.raises(InputError, match="has no times"):
        gate(moved(), "--times")


def test_a_run_is_matched_after_its_code_or_a_default_changed(gate, sweep, capsys):
    changed = {"options": {"bpr": {"dim": 9}}, "hashes": {"code": "new"}, "seeds": [0]}
    assert gate(sweep("ubpr", "demote", **changed)) == 0
    assert "bpr.dim was 8 and is 9" in capsys.readouterr().out


def test_a_stale_record_does_not_cover_for_a_new_one(gate, moved, record):
    worse = record(options={"ubpr": {"step": 2}}, measures={"twin_gap_closed": 0})
    assert gate([*moved(), worse]) == 1


def test_variants_are_matched_by_their_swept_option(gate, record):
    def variants(*values):
        return [
            record("sisa", options={"sisa": {"shards": n}}, measures={"ndcg@10": value})
            for n, value in zip((4, 8), values, strict=True)
        ]

    assert gate(variants(0.2, 0.1), "--update") == 0
    assert gate(variants(0.2, 0.1)) == 0
    assert gate(variants(0.1, 0.2)) == 1


def test_missing_failed_skipped_and_damaged_runs_fail(gate, moved, record, tmp_path):
    assert gate(moved()[:-1], name="missing") == 1
    assert gate([*moved(), record(status="skipped")], name="skipped") == 1
    assert gate([*moved()[:-1], record("demote", status="failed")], name="failed") == 1
    assert gate([*moved(), record("scif", status="failed")], name="new-failure") == 1
    assert gate([*moved(), record("scif"), record("ifru", status="skipped")]) == 0
    (tmp_path / "now" / "runs" / "cut.json").write_text("{")
    assert gate([]) == 1


def test_junit_and_summary(gate, moved, record, hostile, tmp_path):
    failed = record("scif", status="failed", reason=hostile + "\0")
    gate([*moved("ubpr", "twin_gap_closed", -0.1), failed, record("ifru")])
    suite = ElementTree.parse(tmp_path / "now" / "check.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["6", "2", "1"]
    messages = [failure.get("message") for failure in suite.iter("failure")]
    assert messages == ["regressed: twin_gap_closed", f"failed: {hostile} "]
    summary = (tmp_path / "now" / "check.md").read_text("utf-8")
    assert summary.startswith("## Check failed: 2 of 5 runs")
    assert "| twin_gap_closed |" in summary and r"\<img" in summary


def test_an_update_is_stable_and_keeps_the_users_tolerances(gate, moved, tmp_path):
    path = tmp_path / "baseline.json"
    text = path.read_text().replace('"tolerances": {}', '"tolerances": {"*": 0, "twin_*": 0.2}')
    path.write_text(text)
    assert gate(moved()[::-1], "--update", "--times") == 0
    assert path.read_text() == text
    assert gate(moved("ubpr", "twin_gap_closed", -0.1)) == 0
    assert gate(moved("ubpr", "ndcg@10", -1e-6)) == 1


def test_an_update_loses_nothing(gate, moved, record, tmp_path):
    path = tmp_path / "baseline.json"
    text = path.read_text()
    assert gate([record(status="failed")], "--update", name="broken") == 1
    assert path.read_text() == text
    with pytest.raises(InputError, match="three different files"):
        gate(moved(), "--junit", str(path))
    path.write_text("my notes")
    with pytest.raises(InputError, match="cannot be read as a baseline"):
        gate(moved(), "--update")
    assert path.read_text() == "my notes"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda b: b.update(format=99), "Upgrade"),
        (lambda b: b.update(runs=[]), "no runs"),
        (lambda b: b.update(runs=b["runs"] * 2), "twice"),
        (lambda b: b.update(runs=[3]), "not a valid baseline"),
        (lambda b: b.update(tolerances={"pnpr": float("nan")}), "must be a number"),
        (lambda b: b.update(tolerances={"pnrp": 1}), "Did you mean 'pnpr'"),
        (lambda b: b["runs"][0]["measures"].update(pnpr="4"), "not a finite number"),
        (lambda b: b["runs"][0]["run"].pop("seed"), "has no seed"),
    ],
)
def test_a_broken_baseline_is_bad_input(gate, moved, tmp_path, edit, message):
    path = tmp_path / "baseline.json"
    baseline = json.loads(path.read_text())
    edit(baseline)
    path.write_text(json.dumps(baseline))
    with pytest.raises(InputError, match=message):
        gate(moved())
