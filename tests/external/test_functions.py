"""`bench.audit` on recommenders that are a few functions."""

import threading

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import bench
from bench.cli.main import main

LOG = bench.load_data("synthetic", users=150, items=60, interactions=2000).interactions
FRAME = pd.DataFrame({"user": LOG.users, "item": LOG.items, "time": LOG.times})
FRAME = FRAME.assign(user="u" + FRAME["user"].astype(str), item="i" + FRAME["item"].astype(str))
KEYS = {"forget": "users", "forget_ratio": 0.2, "progress": False}
QUICK = KEYS | {"measures": {"models": 4, "only": ("verdict",)}}


class Als:
    def __init__(self, matrix, seed):
        self.seed, dense = seed, matrix.toarray()
        self.items = np.random.default_rng(seed).normal(size=(matrix.shape[1], 24))
        for _ in range(3):
            self.users = dense @ self.items @ self._inverse(self.items)
            self.items = dense.T @ self.users @ self._inverse(self.users)

    def _inverse(self, table):
        return np.linalg.inv(table.T @ table + np.eye(24))


def scores(model, users):
    return model.users[users] @ model.items.T


def drop_row(model, forgotten, retained):
    model.users[retained.getnnz(axis=1) == 0] = 0
    return model


def refit(model, forgotten, retained):
    return Als(retained, model.seed)


def test_procedures_get_their_verdicts_records_and_a_second_call_resumes(tmp_path):
    calls = []

    def fit(matrix, seed):
        assert type(matrix) is csr_matrix
        calls.append(matrix.shape)
        return Als(matrix, seed)

    keys = KEYS | {"out": tmp_path / "out", "cache_dir": tmp_path / "cache", "report": False}
    keys |= {"unlearn": {"drop <b>": drop_row, "refit": refit}, "measures": {"models": 4}}
    result = bench.audit(FRAME, fit=fit, scores=scores, version="1", **keys)
    assert (result.verdict, result["refit"].verdict, result.notes) == ("leaks", "exact", [])
    assert result.audit_auc > 0.7 and "newcomer" in result.sentence
    assert not result and result["refit"] and set(calls) == {(150, 60)}
    assert "drop &lt;b&gt;" in result._repr_html_() and "drop <b>: leaks." in repr(result)
    table = result.table.set_index("method")
    assert table["verdict"]["retrain"] == "exact" and table["stored_bytes"].isna().all()
    assert main(["check", str(tmp_path / "out"), "--require", "forgets"]) == 1
    cached = [bench.core.storage.load_arrays(path)[0] for path in tmp_path.rglob("*.safetensors")]
    assert cached and not any({"summary", "users"} & set(arrays) for arrays in cached)

    calls.clear()
    assert bench.audit(FRAME, fit=fit, scores=scores, version="1", **keys).table.equals(
        result.table
    )
    assert len(calls) == 3  # Only the trial.
    keys["unlearn"] = {"drop <b>": refit}
    assert bench.audit(FRAME, fit=fit, scores=scores, version="2", **keys).verdict == "exact"


def test_vectors_with_a_loss_let_our_methods_be_compared():
    found = bench.audit(
        FRAME, fit=Als, vectors=lambda model: (model.users, model.items), unlearn=drop_row,
        method=["ubpr", "finetune", "sisa", "replay"], loss="wmf", wmf={"alpha": 0, "reg": 0},
        **QUICK,
    ).table.set_index("method")  # fmt: skip
    assert found["status"][["own", "ubpr", "finetune", "sisa", "replay"]].tolist() == [
        *["ok"] * 3, *["skipped"] * 2,
    ]  # fmt: skip
    assert found["audit_auc"]["finetune"] < found["audit_auc"]["own"]


def test_a_system_that_shows_only_lists_is_attacked_through_them():
    def recommend(model, users, k):
        return np.argsort(-scores(model, users))[:, :20]

    keys = KEYS | {"forget": "interactions", "forget_ratio": 0.05, "measures": {"models": 4}}
    result = bench.audit(FRAME, fit=Als, recommend=recommend, unlearn=drop_row, **keys)
    row = result.table.set_index("method").loc["own"]
    assert (result.verdict, row["audit_attack"]) == ("leaks", "lists")
    assert row[["lira_auc", "neighbours_auc", "twin_gap_closed"]].isna().all()
    assert "only lists" in result.notes[0] and row["ndcg@10"] > 0


def test_a_trainer_that_does_not_repeat_has_no_twin_and_a_valid_audit():
    chance = np.random.default_rng(0)

    def fit(matrix, seed):
        model = Als(matrix, seed)
        model.items += chance.normal(0, 0.01, model.items.shape)
        return model

    keys = KEYS | {"measures": {"models": 4, "only": ("verdict", "twin_gap_closed")}}
    result = bench.audit(FRAME, fit=fit, scores=scores, unlearn=drop_row, **keys)
    assert result.verdict == "leaks" and "no twin, and the intervals are wider" in result.notes[0]
    assert result["retrain"].verdict == "inconclusive" and result["retrain"].audit_auc < 0.6
    assert "twin_gap_closed" not in result.table or result.table["twin_gap_closed"].isna().all()


def test_frames_of_raw_ids_and_histories_show_that_a_shorter_input_is_no_forgetting():
    def fit(events, seed):
        assert list(events.columns) == ["user", "item", "time"]
        return pd.crosstab(events.groupby("user")["item"].shift(), events["item"])

    def next_items(counts, histories):
        return counts.reindex([h[-1] for h in histories], columns=FRAME["item"].unique()).fillna(0)

    procedures = {"nothing": lambda m, gone, kept: m, "again": lambda m, gone, kept: fit(kept, 0)}
    result = bench.audit(
        FRAME, fit=fit, scores=next_items, unlearn=procedures, frames=True, history=True, **QUICK
    )
    assert (result["nothing"].verdict, result["again"].verdict) == ("leaks", "exact")
    assert "deterministic" in result.notes[0]


def masked(value):
    def fit(matrix, seed):
        return Als(matrix, seed), matrix.toarray() > 0

    return {
        "fit": fit,
        "scores": lambda m, users: np.where(m[1][users], value, scores(m[0], users)),
    }


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (
            {"scores": lambda m, users: scores(m, users).T},
            r"shape \(60, 50\), and must give \(50, 60\)",
        ),
        ({"scores": lambda m, users: scores(m, users) * np.nan}, "scores gave nan"),
        (masked(-np.inf), "mask none"),
        (masked(-1e9), "seems to mask the training items"),
        (masked(0), "seems to mask the training items"),
        ({"unlearn": lambda *_: 1 / 0}, "Your unlearn raised ZeroDivisionError"),
        ({"unlearn": lambda *_: None}, "unlearn returned None"),
        ({"fit": lambda matrix: 0}, "Your fit raised TypeError"),
        (
            {
                "fit": lambda m, seed: (threading.Lock(), Als(m, seed)),
                "scores": lambda m, u: scores(m[1], u),
            },
            "Your copy",
        ),
        ({"unlearn": {"retrain": refit}}, "already has that name"),
        ({"vectors": len}, "exactly one of"),
    ],
)
def test_a_faulty_function_is_named_before_any_audit(faulty, cause):
    with pytest.raises(bench.InputError, match=cause):
        bench.audit(FRAME, **{"fit": Als, "scores": scores, "unlearn": drop_row} | faulty, **KEYS)
