"""What all figures share: a grid of panels, a legend of methods, and the numbers drawn."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bench.report.groups import Group, Series
from bench.report.statistics import Estimate
from bench.report.style import ONE_COLUMN, TWO_COLUMNS, new_figure, plain
from bench.report.verdicts import barred

#: At the size of legends and titles.
LETTERS_PER_INCH = 17
_LEGEND_ROW = 0.135


@dataclass
class Drawing:
    figure: Figure
    caption: str
    #: One mapping per point or bar.
    numbers: list[dict[str, Any]]


def grid(
    n_panels: int,
    *,
    columns: int = 3,
    height: float = 1.75,
    legend: Sequence[Artist] = (),
) -> tuple[Figure, list[Axes]]:
    """One panel is one column wide, more are two. The legend's rows add to the height."""
    columns = min(columns, n_panels)
    rows = math.ceil(n_panels / columns)
    width = ONE_COLUMN if n_panels == 1 else TWO_COLUMNS
    labels = [wrapped(str(handle.get_label()), ONE_COLUMN - 0.6) for handle in legend]
    longest = max((len(line) for label in labels for line in label.splitlines()), default=0)
    across = max(1, min(len(labels), int(width / (0.42 + longest / LETTERS_PER_INCH))))
    lines = max((label.count("\n") + 1 for label in labels), default=0)
    below = _LEGEND_ROW * lines * math.ceil(len(labels) / across)
    figure = new_figure(width, rows * height + below + 0.3)
    panels = [figure.add_subplot(rows, columns, i + 1) for i in range(n_panels)]
    if legend:
        figure.legend(legend, labels, loc="outside lower center", ncols=across, columnspacing=1.2)
    return figure, panels


def wrapped(text: str, inches: float) -> str:
    """Users' text, broken into lines that fit this width."""
    return plain(textwrap.fill(text, int(inches * LETTERS_PER_INCH), max_lines=4, placeholder="…"))


def title(panel: Axes, text: str) -> None:
    """Title a panel of a `grid`."""
    cell = panel.get_subplotspec()
    columns = cell.get_gridspec().ncols if cell else 1
    panel.set_title(wrapped(text, TWO_COLUMNS / columns - 0.3 if columns > 1 else ONE_COLUMN - 0.5))


def label_rows(panels: Sequence[Axes], text: str) -> None:
    """Label the vertical axis of each row's first panel."""
    for panel in panels:
        if (cell := panel.get_subplotspec()) and cell.is_first_col():
            panel.set_ylabel(text)


def pale_key(series: Iterable[Series]) -> list[Artist]:
    """The legend's entry for pale marks, if there are any."""
    key = Patch(color="#DDDDDD", label="pale: not ranked")
    return [key] if any(map(barred, series)) else []


def panel_name(group: Group) -> str:
    return ", ".join(filter(None, [group.label("dataset"), group.variant, group.ratio]))


def by_label(series: Iterable[Series]) -> list[Series]:
    """One series for each label."""
    return list({one.label: one for one in series}.values())


def line_legend(series: Iterable[Series], **changes: Any) -> list[Artist]:
    return [Line2D([], [], label=s.label, **s.look.line() | changes) for s in by_label(series)]


def curve(
    panel: Axes, series: Series, xs: Sequence[float], found: Sequence[Estimate], **changes: Any
) -> None:
    """A line of means, with a whisker for each interval."""
    panel.plot(xs, [one.mean for one in found], **series.look.line() | changes)
    spans = [(x, *one.interval) for x, one in zip(xs, found, strict=True) if one.interval]
    if spans:
        at, low, high = zip(*spans, strict=True)
        panel.vlines(at, low, high, colors=series.look.colour, linewidth=0.6, alpha=0.6)


def log_ticks(axis: Axis) -> None:
    """Plain numbers on a logarithmic axis, at whole powers of ten."""
    axis.set_major_locator(LogLocator(numticks=6))
    axis.set_minor_locator(NullLocator())
    plain_ticks(axis)


def plain_ticks(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}".replace("-", "−")))


def decades(values: Sequence[float]) -> tuple[float, float]:
    """The powers of ten between which these positive values lie, with a little room."""
    low, high = math.log10(min(values) / 1.5), math.log10(max(values) * 1.25)
    return 10.0 ** math.floor(low), 10.0 ** math.ceil(high)


def point(
    group: Group, series: Series, found: Estimate | None = None, **more: Any
) -> dict[str, Any]:
    """A row of a figure's CSV."""
    row = {
        "dataset": group.label("dataset"),
        "model": group.label("model"),
        "variant": group.variant,
        "forget_ratio": group.spec.forget_ratio,
        "method": series.label,
        **more,
    }
    if found:
        low, high = found.interval or (None, None)
        row |= {"mean": found.mean, "low": low, "high": high, "seeds": found.n}
    return row
