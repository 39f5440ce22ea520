import numpy as np
import pandas as pd
import pytest

import bench

QUICK = {"audit": "basic", "forget_ratio": "1%", "bpr": {"dim": 16}, "threads": 1}


def test_lists_sweep_and_baselines_are_added(frame):
    results = bench.compare(frame, method=("sisa", "ubpr"), sisa={"shards": [2, 3]}, **QUICK)
    assert results["method"].tolist() == ["original", "retrain", "sisa", "ubpr", "sisa"]
    assert set(results["status"]) == {"ok"}
    sisa = results.query("method == 'sisa'")
    assert sisa["sisa.shards"].tolist() == [2, 3]
    assert sisa["twin_gap_closed"].tolist() == [1, 1]


def test_a_frame_and_its_file_give_the_same_measures(frame, tmp_path):
    renamed = frame.rename(columns={"user": "who", "item": "what"})
    renamed.to_csv(path := tmp_path / "pairs.csv", index=False)
    columns = {"user": "who", "item": "what"}
    a, b, c = (bench.compare(data, file=columns, **QUICK) for data in (renamed, path, str(path)))
    for other in (b, c):
        pd.testing.assert_series_equal(a["ndcg@10"], other["ndcg@10"])


def test_own_test_pairs_are_the_ones_held_out(frame):
    data = bench.load_data(frame[200:], frame[:200])
    held = data.interactions.take(data.given_test)
    found = {
        (held.user_ids[u], int(held.item_ids[i]))
        for u, i in zip(held.users, held.items, strict=True)
    }
    assert found == set(zip(frame["user"][:200], frame["item"][:200], strict=True))


def test_classes_from_a_notebook_run_and_are_never_stale(frame):
    weights = {"popularity": 1.0}

    class Popular(bench.Model):
        name = "popular"

        def fit(self, train):
            counts = weights["popularity"] * train.item_degrees[:, None]
            return bench.Factors(np.ones((train.n_users, 1)), counts)

    class Refit(bench.Method):
        name = "refit"

        def unlearn(self, fitted, request, retained):
            return self.model.fit(retained)

    first = bench.compare(frame, method=Refit, model=Popular, **QUICK).set_index("method")
    weights["popularity"] = -1.0
    second = bench.compare(frame, method=Refit, model=Popular, **QUICK).set_index("method")
    assert first.loc["refit", "twin_gap_closed"] == second.loc["refit", "twin_gap_closed"] == 1
    assert second.loc["original", "ndcg@10"] < first.loc["original", "ndcg@10"]


def test_out_holds_a_report_and_is_resumed_for_the_same_data_only(frame, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "bench.report.build._drawings", lambda *_: ()
    )  # Slow, and tested elsewhere.
    first = bench.compare(frame, out=tmp_path, **QUICK)
    assert (tmp_path / "report.html").exists()
    assert len(pd.read_csv(tmp_path / "results.csv")) == len(first) == 3
    monkeypatch.setattr("bench.report.build.write_report", lambda *_: None)
    pd.testing.assert_frame_equal(bench.compare(frame, out=tmp_path, **QUICK), first)
    assert bench.compare(frame[:2000], out=tmp_path, **QUICK)["n_forget"][0] < first["n_forget"][0]
    assert len(list(tmp_path.glob("runs/*.json"))) == 6


def test_a_failure_is_a_row_and_a_warning(frame):
    class Fails(bench.Method):
        name = "fails"

        def unlearn(self, fitted, request, retained):
            raise KeyError("lost")

    with pytest.warns(UserWarning, match="fails failed at unlearn: KeyError"):
        results = bench.compare(frame, method=Fails, **QUICK)
    assert results["status"].tolist() == ["ok", "ok", "failed"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": "ubrp"}, "Did you mean 'ubpr'"),
        ({"sisa": {"shard": 2}}, "Did you mean 'sisa.shards'"),
        ({"seeds": [0, 1]}, "Did you mean 'seed'"),
        ({"seed": []}, "seed has no values"),
        ({"method": 3}, "name or a class"),
        ({"method": dict}, "dict must be a method"),
        ({"timeout": 5}, "command line"),
        ({"data": "ml-1"}, "Did you mean 'ml-1m'"),
        ({"data": "absent.csv"}, "absent.csv"),
        ({"data": [1, 2]}, "Expected a pandas DataFrame"),
        ({"data": "synthetic", "test": "held.csv"}, "your own data"),
    ],
)
def test_bad_input_is_named(frame, keys, message):
    with pytest.raises(bench.InputError, match=message):
        bench.compare(**{"data": frame, **keys})


def test_a_list_of_data_sets_is_swept_with_progress_and_loads_again(frame, tmp_path, capsys):
    small = {"users": 60, "items": 120, "interactions": 900}
    keys = {"synthetic": small, "out": tmp_path, "report": False, **QUICK}
    results = bench.compare([frame, "synthetic"], **keys)
    assert results["dataset"].tolist() == ["memory"] * 3 + ["synthetic"] * 3
    assert "[3/3] ubpr on bpr, synthetic" in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()
    pd.testing.assert_frame_equal(bench.load_results(tmp_path), results)
    with pytest.raises(bench.InputError):
        bench.compare(["synthetic", "nowhere.csv"], **keys | {"out": tmp_path / "new"})
    assert not (tmp_path / "new").exists()
