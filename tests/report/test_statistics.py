import itertools

import numpy as np
import pytest
from scipy import stats

from bench.report.groups import group_records
from bench.report.statistics import estimate, holm


@pytest.mark.parametrize("n", [2, 3, 10])
def test_interval_and_test_agree_with_scipy(n):
    values = np.random.default_rng(n).normal(0.5, 1, n)
    expected = stats.ttest_1samp(values, 0)
    found = estimate(values.tolist())
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert found.p_value == pytest.approx(expected.pvalue)


def test_one_seed_has_no_interval_and_no_test():
    found = estimate([0.3])
    assert (found.mean, found.interval, found.p_value) == (0.3, None, None)
    assert estimate([]) is None


def test_constant_differences():
    assert estimate([0.0, 0.0]).p_value == 1
    assert estimate([0.1, 0.1, 0.1]).p_value == 0


def test_holm_worked_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == [1, 1]


def test_differences_are_paired_by_seed_and_corrected_together(sweep, record):
    records = [*sweep("sisa"), *(record("ubpr", seed) for seed in (2, 7, 1))]
    (group,) = group_records(records)
    (ubpr,), (sisa,) = group.named("ubpr"), group.named("sisa")
    ours, theirs = (
        [s.runs[seed].measures["ndcg@10"] for seed in (1, 2)] for s in (ubpr, group.twin)
    )
    difference = group.difference(ubpr, "ndcg@10")
    assert (difference.n, difference.mean) == (2, pytest.approx(np.mean(ours) - np.mean(theirs)))
    assert difference.p_value == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    smallest = group.difference(sisa, "ndcg@10").p_value
    assert group.p_values("ndcg@10")[sisa] == pytest.approx(3 * smallest)


def test_sweeping_one_method_changes_no_other_methods_p_value(sweep, record):
    def p_value(*gains):
        records = sweep("sisa", "ifru")
        for gain, seed in itertools.product(gains, range(3)):
            measures = {"ndcg@10": record("retrain", seed).measures["ndcg@10"] + gain + seed / 1e4}
            records.append(
                record("ubpr", seed, options={"ubpr": {"step": gain}}, measures=measures)
            )
        (group,) = group_records(records)
        return [group.p_values("ndcg@10")[group.named(name)[0]] for name in ("sisa", "ifru")]

    assert p_value(0) == p_value(0.5) == p_value(0, 0.001, 0.5)
