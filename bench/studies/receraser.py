"""The RecEraser paper's table for BPR, with ours beside it."""

from collections.abc import Iterator
from typing import Any

from bench.report.groups import Group, Series
from bench.report.table import Cell, Table
from bench.studies.claims import Claim, cells, claims_table, published_cells
from bench.studies.preset import Results, Summary

_NDCG = "ndcg@20"


def summarise(results: Results, published: dict[str, Any]) -> Summary:
    rows: list[list[Cell | str]] = []
    claims: list[Claim] = []
    for sweep, partition in (("table", "users"), ("by_interaction", "interactions")):
        for group in (group for scene in results[sweep] for group in scene.groups):
            theirs = published["quality"] if group.spec.dataset == published["dataset"] else {}
            for series in (one for one in group.series if one.role.acts):
                ours = cells(series, ("recall@20", _NDCG, "speedup"))
                figures = published_cells(theirs.get(series.method))
                rows.append([partition, series.label, str(len(series.runs)), *figures, *ours])
            claims += _claims(group, partition, theirs)
    columns = ["Published Recall@20", "Published NDCG@20", "Recall@20", "NDCG@20", "Speed-up"]
    notes = [
        "Full ranking. Means over seeds, with 95% intervals. RecEraser is exact only given its "
        "partition.",
        "epochs=None is a method's default: the model's for SISA, 2.5 times as many for "
        "RecEraser. With shards of interactions both have 50.",
    ]
    return Summary(
        "RecEraser, reproduced",
        [
            "Chen, Sun, Zhang and Ding 2022; the published figures are second-hand. The request is "
            "0.02% of the interactions, which touches every shard."
        ],
        {
            "published": Table(
                "BPR with ten shards.",
                ["Shards of", "Method", "Seeds", *columns],
                rows,
                notes,
                True,
            ),
            "claims": claims_table(claims),
        },
    )


def _claims(group: Group, partition: str, theirs: dict[str, list[float]]) -> Iterator[Claim]:
    def ndcg(series: Series) -> float:
        return series.mean(_NDCG) or 0.0

    for series in group.named("receraser"):
        subject = f"{series.label}, shards of {partition}"
        if theirs:
            target = theirs["receraser"][1]
            measured = f"{ndcg(series):.3f} against {target}"
            text = "NDCG@20 reaches the published figure (within 0.01)"
            yield Claim(text, subject, measured, ndcg(series) >= target - 0.01)
        if rival := max(group.named("sisa"), key=ndcg, default=None):
            measured = f"{ndcg(series):.3f} against {ndcg(rival):.3f} for {rival.label}"
            yield Claim(
                "NDCG@20 is above the best SISA's", subject, measured, ndcg(series) > ndcg(rival)
            )
