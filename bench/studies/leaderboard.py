"""Every method on every data set and kind of request, judged by the same rules."""

from typing import Any

from bench.report import caveats
from bench.report.groups import Scene
from bench.report.numbers import cell
from bench.report.scene_tables import heading
from bench.report.table import Cell, Table
from bench.report.verdicts import best, in_audit_order, ranks, word
from bench.studies.preset import Results, Summary

_NAMES = (
    *("audit_auc", "audit_tpr_at_1pct", "score_shift", "deletion_recall", "influence_removed"),
    *("neighbour_gap_closed", "neighbour_noise_ratio", "target_rank", "ndcg@10", "speedup"),
    "serve_seconds",
)


def summarise(results: Results, published: dict[str, Any]) -> Summary:
    groups = [group for scenes in results.values() for scene in scenes for group in scene.groups]
    seeds = max((len(series.runs) for group in groups for series in group.series), default=0)
    return Summary(
        "Leaderboard",
        [
            f"Each row has {seeds} seed{'s' * (seeds != 1)} for the split and the request. "
            "Methods are ranked by the AUC of the audit's strongest attack, and share a rank where "
            "their 95% intervals overlap. A method without a rank is never in bold. "
            "SVD-perturb has a model of its own, so its speed-up is over another Retrain.",
        ],
        {sweep: _table(scenes) for sweep, scenes in results.items()},
    )


def _table(scenes: list[Scene]) -> Table:
    groups = [group for scene in scenes for group in scene.groups]
    names = [name for name in _NAMES if any(s.values(name) for g in groups for s in g.series)]
    notes = caveats.Notes()
    rows: list[list[Cell | str]] = []
    for scene in scenes:
        usual = caveats.usual_machine(scene)
        for group in scene.groups:
            winners, places = {name: best(group, name) for name in names}, ranks(group)
            for series in in_audit_order(group):
                doubts = [*caveats.about_reset(series), *caveats.about_times(series, usual)]
                place = places.get(series)
                rows.append(
                    [
                        f"{group.label('dataset')}, {group.label('model')}",
                        Cell(
                            series.label,
                            marks=notes.marks([*caveats.about_method(series), *doubts]),
                        ),
                        Cell(str(place), place) if place else Cell(),
                        word(series),
                        *(cell(n, series.estimate(n), best=series in winners[n]) for n in names),
                    ]
                )
    caption = "No run finished."
    if groups:
        spec = groups[0].spec
        caption = f"Forgetting {spec.forget}, {groups[0].ratio}."
        if spec.audit == "lira":
            caption += f" The audit has {spec.section('measures')['models']} seeds."
    columns = ["Data, model", "Method", "Rank", "Verdict", *map(heading, names)]
    return Table(caption, columns, rows, notes.lines, grouped=True)
