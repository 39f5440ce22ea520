"""Every method on every data set and kind of request, judged by the same rules."""

from typing import Any

from bench.report import caveats
from bench.report.groups import Scene
from bench.report.numbers import cell
from bench.report.table import Cell, Table
from bench.report.tables import heading
from bench.report.verdicts import best, ranked
from bench.studies.preset import Results, Summary

_NAMES = (
    *("influence_removed", "twin_gap_closed", "neighbour_gap_closed", "mia_auc", "target_rank"),
    *("ndcg@10", "speedup", "stored_bytes"),
)


def summarise(results: Results, published: dict[str, Any]) -> Summary:
    groups = [group for scenes in results.values() for scene in scenes for group in scene.groups]
    everything = [series for group in groups for series in group.series]
    return Summary(
        "Leaderboard",
        [
            caveats.about_seeds(everything) if everything else "No run finished.",
            "Methods are in order of the mean of their two gaps. One that was not shown to forget "
            "is not ranked, and never in bold. SVD-perturb runs on a model of its own, so its "
            "speed-up is over another Retrain.",
        ],
        {sweep: _table(sweep, scenes) for sweep, scenes in results.items()},
    )


def _table(request: str, scenes: list[Scene]) -> Table:
    groups = [group for scene in scenes for group in scene.groups]
    names = [name for name in _NAMES if any(s.values(name) for g in groups for s in g.series)]
    notes = caveats.Notes()
    rows: list[list[Cell | str]] = []
    for group in groups:
        winners = {name: best(group, name) for name in names}
        standing = {
            series: (
                series.role in ("method", "control"),
                not ranked(series),
                -sum(series.mean(name) or 0 for name in _NAMES[1:3]) * (series.role == "method"),
            )
            for series in group.series
        }
        for series in sorted(group.series, key=standing.__getitem__):
            marks = notes.marks([*caveats.about_method(series), *caveats.about_reset(series)])
            rows.append(
                [
                    f"{group.label('dataset')}, {group.label('model')}",
                    Cell(series.label, marks=marks),
                    *(cell(n, series.estimate(n), best=series in winners[n]) for n in names),
                ]
            )
    caption = f"Forgetting {request}" + (f", {groups[0].ratio}." if groups else ".")
    columns = ["Data, model", "Method", *(heading(name).replace(" (bytes)", "") for name in names)]
    return Table(caption, columns, rows, notes.lines, grouped=True)
