"""The clock, with made-up readings in place of real time."""

from types import SimpleNamespace

import pytest

import bench
from bench.runs import cache, clock, load

SMALL = {"users": 60, "items": 120, "interactions": 1000}


def readings(monkeypatch, seconds):
    """Each timed call takes the next of these, and then the last."""
    left = list(seconds)
    monkeypatch.setattr(
        clock, "_read", lambda call: (call(), left.pop(0) if left[1:] else left[0], False)
    )


@pytest.mark.parametrize(
    ("seconds", "wanted"), [([0.9, 0.3, 0.3], 0.3), ([0.01, 5, 0.01], 0.01), ([1.5, 0.1], 1.5)]
)
def test_a_call_within_the_budget_gets_a_median(monkeypatch, seconds, wanted):
    readings(monkeypatch, seconds)
    assert clock.timed(lambda: list, steady=True)[1] == wanted


@pytest.mark.parametrize(("first", "wanted"), [(9.0, 2.0), (60.0, 60.0)])
def test_retrain_is_timed_in_each_sweep_unless_it_is_slow(monkeypatch, tmp_path, first, wanted):
    def retrain_seconds(seconds):
        readings(monkeypatch, [seconds])
        return set(
            bench.compare(synthetic=SMALL, cache_dir=tmp_path, audit="basic")["retrain_seconds"]
        )

    monkeypatch.setattr(load.LoadMeter, "busy", lambda self: False)
    assert (retrain_seconds(first), retrain_seconds(2.0)) == ({first}, {wanted})
    monkeypatch.setattr(cache, "_SAME_DAY", 0)
    assert retrain_seconds(3.0) == {3.0}


@pytest.mark.parametrize(
    ("wall", "threads", "others", "wanted"),
    [(1, 2, 1.0, True), (1, 2, 0.1, False), (1, 1, 1.0, False), (0.01, 2, 0.01, None)],
)
def test_load_counts_only_where_it_takes_our_cores(monkeypatch, wall, threads, others, wanted):
    now = SimpleNamespace(wall=0, ours=0, all=0)
    clocks = SimpleNamespace(perf_counter=lambda: now.wall, process_time=lambda: now.ours)
    monkeypatch.setattr(load, "time", clocks)
    monkeypatch.setattr(load.psutil.Process, "cpu_affinity", lambda self: [0, 1], raising=False)
    monkeypatch.setattr(
        load.psutil, "cpu_times", lambda percpu: [SimpleNamespace(user=now.all / 2)] * 4
    )
    meter = load.LoadMeter(threads)
    now.wall, now.ours, now.all = wall, 0.9 * wall, 0.9 * wall + others
    assert meter.busy() is wanted


def test_a_reading_under_load_is_marked_in_the_report(monkeypatch, tmp_path):
    monkeypatch.setattr(load.LoadMeter, "busy", lambda self: True)
    monkeypatch.setattr("bench.report.build._drawings", lambda *_: ())
    table = bench.compare(synthetic=SMALL, out=tmp_path, audit="basic").set_index("method")
    assert "other programs used the cores" in next(tmp_path.glob("tables/cost*.md")).read_text()
    assert table.loc["ubpr", "serve_seconds"] > 0


def test_serving_a_slow_method_adds_the_datas_update_to_its_time(monkeypatch, tmp_path):
    readings(monkeypatch, [2.0])
    row = bench.compare(synthetic=SMALL, cache_dir=tmp_path, audit="basic").iloc[-1]
    assert (row["unlearn_seconds"], row["serve_seconds"]) == (2, 4)
