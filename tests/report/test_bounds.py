"""`python -m bench check --require`."""

import pytest

from bench.cli.main import main


@pytest.mark.parametrize(
    ("words", "status", "told"),
    [
        (["--require", "twin_gap_closed>=0.4"], 0, "Check passed: 9 measures of 9 runs"),
        (["--require", "twin_gap_closed>=0.9"], 1, "twin_gap_closed is 0.4"),
        (["--require", "twin_gap_closed>=0.9", "method=sisa"], 0, "of 6 runs"),
        (["dataset=other", "--require", "twin_gap_closed > 9e-1"], 0, "of 3 runs"),
        (["--require", "twin_gap_closed>=0.9", "method=original"], 1, "6 of 6 runs"),
        (["--require", "ndcg@10>=0", "--require", "speedup<=2"], 1, "3 of 9 runs"),
        (["--require", "parallel_seconds<=9"], 1, "parallel_seconds is empty"),
        (["--require", "lira_auc<=0.6"], 2, "matches no run"),
        (["--require", "ndcg@10>=0", "method=ubpr", "dataset=other"], 2, "No run matches"),
        (["--require", "ndgc@10>=0"], 2, "Did you mean 'ndcg@10'"),
        (["--require", "ndcg@10"], 2, "in quotes"),
        (["--require", "ndcg@10>=nan"], 2, "in quotes"),
        ([], 2, "Give --baseline"),
    ],
)
def test_bounds(sweep, folder, capsys, words, status, told):
    out = folder("a", sweep("ubpr", "sisa") + sweep("sisa", dataset="other"))
    assert main(["check", str(out), *words]) == status
    assert told in "".join(capsys.readouterr())


def test_a_failed_run_keeps_no_bound(sweep, record, folder):
    out = folder("a", [*sweep("sisa"), record("ubpr", status="failed", reason="It broke.")])
    assert main(["check", str(out), "--require", "ndcg@10>=0"]) == 1
    assert main(["check", str(out), "--require", "ndcg@10>=0", "method=sisa"]) == 0


@pytest.mark.parametrize(
    ("methods", "rich", "status", "told"),
    [
        (["sisa", "receraser"], True, 0, "Check passed"),
        (["sisa", "ubpr"], True, 1, "leaks. The lira attack"),
        (["sisa", "demote"], True, 1, "leaks"),
        (["sisa", "local_newton"], True, 1, "inconclusive"),
        (["sisa"], False, 1, "no verdict"),
    ],
)
def test_forgets_needs_every_method_to_be_exact_or_to_pass(
    sweep, folder, capsys, methods, rich, status, told
):
    out = folder("a", sweep(*methods, rich=rich))
    assert main(["check", str(out), "--require", "forgets"]) == status
    assert told in "".join(capsys.readouterr())
