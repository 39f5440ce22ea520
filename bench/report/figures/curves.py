"""A ranking measure against K, and its difference from Retrain's."""

import re
from collections.abc import Sequence

from bench.report.caveats import about_sampling, about_seeds
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Group, Series
from bench.report.statistics import Estimate

#: Differences are drawn linearly up to this, and logarithmically beyond if some are far larger.
_LINEAR_UP_TO = 0.001
_PAIRED = f" Paired by seed. A wide axis turns logarithmic beyond ±{_LINEAR_UP_TO}."


def at_k(groups: Sequence[Group], family: str, *, difference: bool = False) -> Drawing | None:
    """A panel per group. `family` is a measure's name before the `@`, such as `sampled_ndcg`."""
    curves = {
        group: {s: found for s in group.series if (found := _points(group, s, family, difference))}
        for group in groups
    }
    curves = {group: found for group, found in curves.items() if found}
    if not curves:
        return None
    drawn = [series for found in curves.values() for series in found]
    figure, axes = panels.grid(len(curves), legend=panels.line_legend(drawn))
    name = re.sub(
        r"@\d+", "@K", drawn[0].measures[next(iter(_at_k(drawn[0], family).values()))].label
    )
    numbers = []
    for panel, (group, lines) in zip(axes, curves.items(), strict=True):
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
        panels.title(panel, panels.panel_name(group))
        panel.set_xticks([1, 20, 40, 60, 80, 100])
        panel.set_xlabel("K", labelpad=1)
    what = f"{name} minus Retrain's" if difference else name
    panels.label_rows(axes, f"{name} − Retrain" if difference else name)
    sampling = " ".join(dict.fromkeys(note for one in drawn for note in about_sampling(one)))
    paired = _PAIRED if difference else ""
    caption = f"{what}: {groups[0].label('model')}, forgetting {groups[0].spec.forget}.{paired}"
    return Drawing(figure, f"{caption} {about_seeds(drawn)} {sampling}".strip(), numbers)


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
