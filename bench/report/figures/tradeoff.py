"""Nearness to the twin, and quality, against speed-up."""

import itertools
import math
from typing import Any

from matplotlib.axes import Axes

from bench.measures.catalogue import MEASURES
from bench.report.caveats import about_seeds
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Group, Scene, Series
from bench.report.verdicts import barred, quality_change, quality_measure

_NAMES = ("influence_removed", "twin_gap_closed", "neighbour_gap_closed")
_QUALITY = "quality_change_percent"
#: A change in quality of so many per cent is also written in the legend.
_NOTABLE = 5


def tradeoff(scene: Scene) -> Drawing | None:
    """Four panels per ratio: three measures of forgetting, and the cost in quality."""
    placed = {
        group: [
            series
            for series in group.series
            if series.role.acts and series.mean("speedup")
            if series.values("twin_gap_closed")
        ]
        for group in scene.groups
    }
    placed = {group: found for group, found in placed.items() if found}
    drawn = [series for found in placed.values() for series in found]
    if not drawn:
        return None
    legend = panels.line_legend(drawn, linestyle="", markersize=5)
    for handle in legend:
        same = [
            (g, s) for g, found in placed.items() for s in found if s.label == handle.get_label()
        ]
        changes = [found.mean for g, s in same if (found := quality_change(g, s))]
        if changes and abs(worst := max(changes, key=abs)) >= _NOTABLE:
            measure = MEASURES[quality_measure(same[0][0])].label.partition("@")[0]
            handle.set_label(f"{handle.get_label()} ({measure} {worst:+.0f}%)".replace(" -", " −"))
    names = (*_NAMES, _QUALITY)
    legend += panels.pale_key(drawn)
    columns = 4 if panels.fitting(1.5) >= 4 else min(2, panels.fitting(1.5))
    height, rows = 1.75 if len(placed) < 3 else 1.3, len(placed) * len(names) // columns
    figure = panels.sheet(rows, columns, height, legend)
    speedups = [found for series in drawn if (found := series.estimate("speedup"))]
    ends = [1, *(end for one in speedups for end in (one.mean, *(one.interval or ())))]
    limits = min(ends) / 1.8, max(10, 1.8 * max(ends))
    numbers = []
    for place, (group, name) in enumerate(itertools.product(placed, names)):
        panel = figure.add_subplot(rows, columns, place + 1)
        panel.set(xscale="log", xlim=limits)
        panels.log_ticks(panel.xaxis)
        panel.locator_params(axis="y", nbins=4)
        numbers += _panel(panel, group, placed[group], name)
        if place < len(names) or columns < len(names):
            quality = f"{MEASURES[quality_measure(group)].label} change (%)"
            panels.title(panel, quality if name == _QUALITY else MEASURES[name].label)
        if place // columns == rows - 1:
            panel.set_xlabel("Speed-up")
        else:
            panel.tick_params(bottom=False, labelbottom=False)
        if place % columns == 0:
            panel.set_ylabel(panels.wrapped(panels.panel_name(group), height - 0.2))
    caption = (
        f"Nearness to the twin against speed: {scene.title}. "
        "Against the twin, 0 is doing nothing and 1 is exact; beyond ±1 a wide axis turns "
        "logarithmic. Speed-up and quality are against Retrain, and horizontal whiskers are the "
        "range of the times. Pale marks have no rank. "
    )
    return Drawing(figure, caption + about_seeds(drawn), numbers)


def _panel(panel: Axes, group: Group, members: list[Series], name: str) -> list[dict[str, Any]]:
    numbers = []
    for series in members:
        found = quality_change(group, series) if name == _QUALITY else series.estimate(name)
        if found and (speedup := series.estimate("speedup")):
            at = speedup.mean, found.mean
            panel.plot(*at, markersize=5, alpha=0.45 if barred(series) else 1, **series.look.line())
            panels.whiskers(panel, *at, speedup.interval, found.interval, series.look.colour)
            low, high = speedup.interval or (None, None)
            speed = {"speedup": speedup.mean, "speedup_low": low, "speedup_high": high}
            numbers.append(panels.point(group, series, found, measure=name, **speed))
    if name == _QUALITY:
        panel.axhline(0, color="#999999", linewidth=0.5, zorder=0.9)
        bottom, top = panel.get_ylim()
        panel.set_ylim(min(bottom, -_NOTABLE), max(top, _NOTABLE / 2))
        return numbers
    means = [0, 1, *(row["mean"] for row in numbers)]
    low, high = min(means), max(means)
    if low < -2 or high > 3:
        panel.set_yscale("symlog", linthresh=1, linscale=2)
        panels.plain_ticks(panel.yaxis)
        panel.set_ylim(min(2 * low, -0.2), 2.2 * high)
        # An end that reaches no power of ten needs a tick too, or the axis would look linear.
        bottom, top = panel.get_ylim()
        ticks = [tick for tick in panel.get_yticks() if bottom <= tick <= top]
        ticks += [math.copysign(3, end) for end in (bottom, top) if 3 < abs(end) < 10]
        panel.set_yticks(sorted(ticks))
    else:
        panel.set_ylim(low - 0.1 * (high - low), high + 0.12 * (high - low))
    for level in (0, 1):
        panel.axhline(level, color="#999999", linewidth=0.5, zorder=0.9)
    return numbers
