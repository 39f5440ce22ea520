"""A ranking measure against K, and its difference from Retrain's."""

import math
import re
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.caveats import about_sampling, about_seeds
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Group, Series, split_by
from bench.report.statistics import Estimate

#: Differences are drawn linearly up to this, and logarithmically beyond if some are far larger.
_LINEAR_UP_TO = 0.001
_PAIRED = f" Paired by seed. A wide axis turns logarithmic beyond ±{_LINEAR_UP_TO}."


def at_k(groups: Sequence[Group], family: str, *, difference: bool = False) -> Drawing | None:
    """Data sets down and ratios across. `family` is a measure's name before the `@`."""
    curves = {
        group: {s: found for s in group.series if (found := _points(group, s, family, difference))}
        for group in groups
    }
    curves = {group: found for group, found in curves.items() if found}
    if not curves:
        return None
    drawn = [series for found in curves.values() for series in found]
    name = re.sub(
        r"@\d+", "@K", drawn[0].measures[next(iter(_at_k(drawn[0], family).values()))].label
    )
    label = f"{name} − Retrain" if difference else name
    figure, axes = _grid(list(curves), label, panels.line_legend(drawn))
    numbers = []
    for group, lines in curves.items():
        panel = axes[group]
        for place, (series, points) in enumerate(lines.items()):
            # Curves coincide, so their markers take turns in order to stay visible.
            turns = min(len(lines), 3)
            every = (place % turns, turns) if len(points) > turns else None
            panels.curve(panel, series, list(points), list(points.values()), markevery=every)
            numbers += [panels.point(group, series, found, k=k) for k, found in points.items()]
        if difference:
            panel.axhline(0, color=group.twin.look.colour if group.twin else "black", zorder=1)
            largest = max(abs(one.mean) for points in lines.values() for one in points.values())
            if largest > 10 * _LINEAR_UP_TO:
                panel.set_yscale("symlog", linthresh=_LINEAR_UP_TO)
                panel.autoscale_view()
                panels.plain_ticks(panel.yaxis)
    what = f"{name} minus Retrain's" if difference else name
    sampling = " ".join(dict.fromkeys(note for one in drawn for note in about_sampling(one)))
    paired = _PAIRED if difference else ""
    caption = f"{what}: {groups[0].label('model')}, forgetting {groups[0].spec.forget}.{paired}"
    return Drawing(figure, f"{caption} {about_seeds(drawn)} {sampling}".strip(), numbers)


def _grid(
    groups: list[Group], label: str, legend: Sequence[Artist]
) -> tuple[Figure, dict[Group, Axes]]:
    """All panels share K, and those of one data set share their vertical axis."""
    scenes = split_by(groups, lambda group: (group.spec.dataset, group.variant))
    ratios = sorted({group.spec.forget_ratio or 0 for group in groups})
    if len(scenes) == len(groups):
        figure, made = panels.grid(len(groups), legend=legend)
        axes = dict(zip(groups, made, strict=True))
        panels.label_rows(made, label)
        for group, panel in axes.items():
            panels.title(panel, panels.panel_name(group))
    else:
        bands = math.ceil(len(ratios) / panels.fitting(1.05))
        columns = math.ceil(len(ratios) / bands)
        cells = {
            group: divmod(ratios.index(group.spec.forget_ratio or 0), columns) for group in groups
        }
        rows = [
            (i, band)
            for i, scene in enumerate(scenes)
            for band in sorted({cells[g][0] for g in scene})
        ]
        figure, axes = panels.sheet(len(rows), columns, 1.6, legend), {}
        for i, scene in enumerate(scenes):
            labelled = set()
            for group in scene:
                band, column = cells[group]
                place = rows.index((i, band)) * columns + column + 1
                panel = figure.add_subplot(len(rows), columns, place, sharey=axes.get(scene[0]))
                axes[group] = panel
                panels.title(panel, group.ratio)
                panel.tick_params(labelleft=band not in labelled)
                if band not in labelled:
                    name = ", ".join(filter(None, [group.label("dataset"), group.variant]))
                    panel.set_ylabel(f"{panels.wrapped(name, 1.5)}\n{label}")
                labelled.add(band)
    for panel in axes.values():
        panel.set(
            xlim=(-3, 104), xticks=[1, 50, 100] if len(groups) > 1 else [1, *range(20, 101, 20)]
        )
        panel.set_xlabel("K", labelpad=1)
    return figure, axes


def _points(group: Group, series: Series, family: str, difference: bool) -> dict[int, Estimate]:
    found = {
        k: group.difference(series, name) if difference else series.estimate(name)
        for k, name in _at_k(series, family).items()
    }
    return {k: one for k, one in found.items() if one}


def _at_k(series: Series, family: str) -> dict[int, str]:
    """The names of a family's measures, by ascending K."""
    names = (name for name in series.measures if name.startswith(f"{family}@"))
    return dict(sorted((int(name.partition("@")[2]), name) for name in names))
