"""Time and storage as bars. They lie flat, so that every method's name can be read."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bench.report import caveats
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Scene, Series
from bench.report.numbers import size
from bench.report.statistics import Estimate
from bench.report.verdicts import barred

_ROW = 0.17
_PARALLEL: dict[str, Any] = {
    "marker": "D",
    "linestyle": "",
    "color": "black",
    "mfc": "white",
    "markersize": 3.5,
}


def runtime(scene: Scene) -> Drawing | None:
    """Seconds per request, with a panel per ratio. Doing nothing has no time worth a bar."""
    timed = {
        group: {
            series: found
            for series in group.series
            if series.role.acts and (found := series.estimate("unlearn_seconds"))
            if found.mean > 0
        }
        for group in scene.groups
    }
    timed = {group: bars for group, bars in timed.items() if bars}
    drawn = [series for bars in timed.values() for series in bars]
    if not drawn:
        return None
    labels = [series.label for series in panels.by_label(drawn)]
    parallel = {s: found for s in drawn if (found := s.estimate("parallel_seconds")) and found.mean}
    readings = [one for bars in [*timed.values(), parallel] for one in bars.values()]
    ends = [end for one in readings for end in (one.mean, *(one.interval or ())) if end > 0]
    low, high = panels.decades(ends)
    key = Line2D([], [], label="with a machine per shard", **_PARALLEL)
    usual = caveats.usual_machine(scene)
    doubts = {series: caveats.about_times(series, usual) for series in drawn}
    doubt = Line2D([], [], ls="", label="† on busy cores or another machine")
    legend = [*[key] * bool(parallel), *panels.pale_key(drawn), *[doubt] * any(doubts.values())]
    figure, axes = panels.grid(
        len(timed),
        least=2.0,
        height=_ROW * len(labels) + 0.6,
        legend=legend,
    )
    numbers = []
    for panel, (group, bars) in zip(axes, timed.items(), strict=True):
        panel.set(xscale="log", xlim=(low, high), xlabel="Seconds per request")
        for series, found in bars.items():
            row = labels.index(series.label)
            _bar(panel, row, series, found, low)
            numbers.append(panels.point(group, series, found, measure="unlearn_seconds"))
            if shards := parallel.get(series):
                panel.plot(shards.mean, row, **_PARALLEL)
                numbers.append(panels.point(group, series, shards, measure="parallel_seconds"))
        doubtful = {series.label for series in drawn if doubts[series]}
        names = [label + " †" * (label in doubtful) for label in labels]
        _name_rows(panel, names, shown=panels.first_in_row(panel))
        panels.log_ticks(panel.xaxis)
        panels.title(panel, panels.panel_name(group), names)
    notes = " ".join(dict.fromkeys(f"† {note}" for found in doubts.values() for note in found))
    caption = f"Time to serve a request on {usual}, on a log scale: {scene.title}."
    caption += " Bars are medians over seeds, and whiskers the range."
    return Drawing(figure, f"{caption}{_pale(drawn)} {notes}".strip(), numbers)


def storage(scene: Scene) -> Drawing | None:
    """What each method keeps, at the largest ratio."""
    group = scene.groups[-1]
    bars = {s: found for s in group.series if (found := s.estimate("stored_bytes"))}
    if not bars:
        return None
    figure, (panel,) = panels.grid(1, height=_ROW * len(bars) + 0.4, legend=panels.pale_key(bars))
    for row, (series, found) in enumerate(bars.items()):
        error = found.standard_error and found.standard_error / 1e6
        _bar(panel, row, series, Estimate(found.mean / 1e6, found.n, error), 0)
        end = (found.mean + (found.half_width or 0)) / 1e6
        panel.annotate(
            size(found.mean), (end, row), (2, 0), textcoords="offset points", va="center"
        )
    _name_rows(panel, [series.label for series in bars], shown=True)
    panel.margins(x=0.3)
    panel.locator_params(axis="x", nbins=5)
    panel.set_xlabel("Stored (MB)")
    panels.title(panel, panels.panel_name(group), [series.label for series in bars])
    numbers = [panels.point(group, s, found, measure="stored_bytes") for s, found in bars.items()]
    caption = f"What must be kept to serve and to unlearn: {scene.title}. "
    caption += caveats.about_seeds(bars) + _pale(list(bars))
    return Drawing(figure, caption, numbers)


def _bar(panel: Axes, row: int, series: Series, found: Estimate, start: float) -> None:
    alpha = 0.35 if barred(series) else None
    panel.barh(row, found.mean - start, left=start, height=0.72, alpha=alpha, **series.look.bar())
    if found.interval:
        low, high = found.interval
        panel.plot([max(low, start), high], [row, row], color="black", linewidth=0.8)


def _pale(drawn: Sequence[Series]) -> str:
    return " Pale bars have no rank." if any(map(barred, drawn)) else ""


def _name_rows(panel: Axes, labels: Sequence[str], *, shown: bool) -> None:
    names = [panels.wrapped(label, 1.7) for label in labels]
    panel.set_yticks(range(len(labels)) if shown else [], names if shown else [])
    panel.set_ylim(len(labels) - 0.45, -0.55)
    panel.tick_params(axis="y", length=0)
    panel.grid(False, axis="y")
