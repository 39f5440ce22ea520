"""Forgetting against speed-up, with the Pareto front where the per-example audit ran."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bench.measures.catalogue import MEASURES
from bench.report.caveats import about_seeds
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Group, Scene, Series
from bench.report.verdicts import barred, pareto_front, ranked

_NAMES = ("influence_removed", "twin_gap_closed", "neighbour_gap_closed")
_FRONT: dict[str, Any] = {"color": "black", "linewidth": 0.7, "linestyle": "--", "zorder": 1}
_RING: dict[str, Any] = {"marker": "o", "markersize": 9, "mfc": "none", "markeredgewidth": 0.5}


def tradeoff(scene: Scene) -> Drawing | None:
    """A row of panels per ratio."""
    placed = {
        group: [
            series
            for series in group.series
            if series.role != "original" and series.mean("speedup")
            if series.values("twin_gap_closed")
        ]
        for group in scene.groups
    }
    placed = {group: found for group, found in placed.items() if found}
    drawn = [series for found in placed.values() for series in found]
    if not drawn:
        return None
    legend = panels.line_legend(drawn, linestyle="", markersize=5)
    audited = any(series.values("lira_auc") for series in drawn)
    names = ("lira_auc", *_NAMES[:2]) if audited else _NAMES
    legend += [Line2D([], [], label="Pareto front", **_FRONT, **_RING)] * audited
    legend += panels.pale_key(drawn)
    height = 1.75 if len(placed) < 4 else 1.3
    figure, axes = panels.grid(len(_NAMES) * len(placed), height=height, legend=legend)
    limits = panels.decades([series.mean("speedup") or 1 for series in drawn])
    numbers = []
    for row, (group, members) in enumerate(placed.items()):
        for column, name in enumerate(names):
            panel = axes[len(_NAMES) * row + column]
            panel.set(xscale="log", xlim=limits)
            panels.log_ticks(panel.xaxis)
            numbers += _panel(panel, group, members, name)
            if row == 0:
                panel.set_title(MEASURES[name].label)
            if row == len(placed) - 1:
                panel.set_xlabel("Speed-up over Retrain")
            if column == 0:
                panel.set_ylabel(panels.wrapped(panels.panel_name(group), height - 0.2))
    caption = (
        f"Forgetting against speed: {scene.title}. "
        + "An audit AUC of 0.5 is perfect forgetting, and the dotted line is doing nothing. "
        * audited
        + "Against the twin, 0 is doing nothing and 1 is exact; beyond ±1 a wide axis turns "
        "logarithmic. Pale marks were not shown to forget. "
    )
    return Drawing(figure, caption + about_seeds(drawn), numbers)


def _panel(panel: Axes, group: Group, members: list[Series], name: str) -> list[dict[str, Any]]:
    # A front is a ranking, and only the audit is fair to every method.
    front = pareto_front(members, name) if name == "lira_auc" else []
    numbers = []
    for series in members:
        found, speedup = series.estimate(name), series.mean("speedup")
        if found and speedup:
            alpha = 0.45 if barred(series) else 1
            panels.curve(panel, series, [speedup], [found], markersize=5, alpha=alpha)
            standing = {"ranked": ranked(series), "on_front": series in front}
            numbers.append(
                panels.point(group, series, found, measure=name, speedup=speedup, **standing)
            )
    xs, ys = ([series.mean(one) or 0 for series in front] for one in ("speedup", name))
    panel.plot(xs, ys, **_FRONT, **_RING)
    if name == "lira_auc":
        panel.axhline(0.5, color="#999999", linewidth=0.5, zorder=0.9)
        if (original := members[0].baselines.get("original")) and (level := original.mean(name)):
            panel.axhline(level, color=original.look.colour, linestyle=":", zorder=0.9)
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
