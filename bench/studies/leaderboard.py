"""Every method on every data set and kind of request, judged by the same rules."""

from typing import Any

from bench.report import caveats
from bench.report.groups import Group, Scene, label_of
from bench.report.numbers import cell, shown
from bench.report.table import Cell, Table
from bench.report.tables import heading
from bench.report.verdicts import best, in_audit_order, ranking
from bench.studies.preset import Results, Summary

_NAMES = (
    *("lira_auc", "lira_tpr_at_1pct", "score_shift", "deletion_recall", "influence_removed"),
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
            "Methods are ranked by the per-example audit's AUC, whose 95% interval resamples the "
            "models and the request's units; where intervals overlap, the order is not "
            "established. A method that was not shown to forget has no rank, and is never in "
            "bold. SVD-perturb has a model of its own, so its speed-up is over another Retrain.",
        ],
        {"overview": _overview(groups)}
        | {sweep: _table(scenes) for sweep, scenes in results.items()},
    )


def _overview(groups: list[Group]) -> Table:
    """The audit of forgotten pairs, with a column for each data set and model."""
    across: dict[tuple[str, str], Group] = {}
    for group in groups:
        # The first sweep of a case is its main one.
        if (group.spec.forget, group.spec.audit) == ("interactions", "lira"):
            across.setdefault((group.label("model"), group.label("dataset")), group)
    # The SVD serves one method alone, so it has nothing to compare.
    across = {case: group for case, group in across.items() if group.spec.model != "svd"}
    notes, rows = caveats.Notes(), dict[str, list[Cell]]()
    for column, group in enumerate(across.values()):
        winners = best(group, "lira_auc")
        for series in in_audit_order(group):
            if found := series.estimate("lira_auc"):
                row = rows.setdefault(label_of(series.first, "method"), [Cell()] * len(across))
                untuned = ["It has its defaults here."] * (series.first.traits.get("tuned") == "")
                text = shown("lira_auc", found, interval=False)
                row[column] = Cell(
                    text, found.mean, found.interval, series in winners, notes.marks(untuned)
                )
    models = [Cell(str(group.spec.section("measures")["models"])) for group in across.values()]
    return Table(
        "The audit's AUC after forgetting scattered pairs; 0.5 is perfect. "
        "The tables below give the intervals, which are wide where the audit has few models.",
        ["Method", *(", ".join(case) for case in across)],
        [*([label, *cells] for label, cells in rows.items()), ["Models on each side", *models]]
        if rows
        else [],
        notes.lines,
    )


def _table(scenes: list[Scene]) -> Table:
    groups = [group for scene in scenes for group in scene.groups]
    names = [name for name in _NAMES if any(s.values(name) for g in groups for s in g.series)]
    notes = caveats.Notes()
    rows: list[list[Cell | str]] = []
    for scene in scenes:
        usual = caveats.usual_machine(scene)
        for group in scene.groups:
            winners, order = {name: best(group, name) for name in names}, ranking(group)
            for series in in_audit_order(group):
                doubts = [*caveats.about_reset(series), *caveats.about_times(series, usual)]
                place = order.index(series) + 1 if series in order else None
                rows.append(
                    [
                        f"{group.label('dataset')}, {group.label('model')}",
                        Cell(
                            series.label,
                            marks=notes.marks([*caveats.about_method(series), *doubts]),
                        ),
                        Cell(str(place), place) if place else Cell(),
                        *(cell(n, series.estimate(n), best=series in winners[n]) for n in names),
                    ]
                )
    caption = "No run finished."
    if groups:
        spec = groups[0].spec
        data = " and ".join(dict.fromkeys(group.label("dataset") for group in groups))
        caption = (
            f"{groups[0].label('model')} on {data}: forgetting {spec.forget}, {groups[0].ratio}."
        )
        if spec.audit == "lira":
            caption += f" The audit has {spec.section('measures')['models']} models on each side."
    columns = ["Data, model", "Method", "Rank", *map(heading, names)]
    return Table(caption, columns, rows, notes.lines, grouped=True)
