"""The audit of the ways in which users are deleted from implicit's ALS today."""

from typing import Any

from bench.report.table import Cell, Table
from bench.studies.claims import cells
from bench.studies.preset import Results, Summary

_MEASURES = ("audit_auc", "ndcg@10", "speedup")


def summarise(results: Results, published: dict[str, Any]) -> Summary:
    rows: list[list[Cell | str]] = []
    for group in (one for scenes in results.values() for scene in scenes for one in scene.groups):
        for series in group.series:
            words = (series.first.texts.get(name, "") for name in ("verdict", "audit_attack"))
            rows.append([group.label("dataset"), series.label, *words, *cells(series, _MEASURES)])
    header = ["Data", "Procedure", "Verdict", "Attack", "Audit AUC", "NDCG@10", "Speed-up"]
    notes = ["Original does nothing, and Retrain is a refit. The others first zero the user's row."]
    return Summary(
        "Deleting a user from implicit's ALS",
        ["Thirty users are deleted in one request. The audit has eight seeds."],
        {"verdicts": Table("What the audit finds.", header, rows, notes, True)},
    )
