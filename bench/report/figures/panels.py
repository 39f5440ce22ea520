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
from bench.report.style import ONE_COLUMN, TWO_COLUMNS, current_style, new_figure, plain
from bench.report.verdicts import Interval, barred

#: The mean width of a letter and the height of a line, in inches for each point of the font's size.
_LETTER, _LINE = 0.0084, 0.0205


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
    least: float = 1.5,
    height: float = 1.75,
    legend: Sequence[Artist] = (),
) -> tuple[Figure, list[Axes]]:
    """Panels in rows of up to `columns`, as far as each gets `least` inches of the width."""
    columns = min(n_panels, columns, fitting(least))
    if n_panels % columns and n_panels % (columns - 1) == 0 and columns > 2:
        columns -= 1
    rows = math.ceil(n_panels / columns)
    figure = sheet(rows, columns, height, legend, wide=least > ONE_COLUMN)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(n_panels)]


def fitting(least: float) -> int:
    """How many panels of this width fit across, at the style's width and size of text."""
    style = current_style()
    return max(1, int((style.width or TWO_COLUMNS) / (least * max(1, style.size / 8))))


def sheet(
    rows: int, columns: int, height: float, legend: Sequence[Artist], wide: bool = False
) -> Figure:
    """An empty figure for so many panels, with its legend below them.

    Unless the style has a width, one column of panels is one column of a page wide, and more two.
    """
    style = current_style()
    width = style.width or (ONE_COLUMN if columns == 1 and not wide else TWO_COLUMNS)
    labels = [wrapped(str(handle.get_label()), min(width, 4) - 0.6) for handle in legend]
    longest = max((len(line) for label in labels for line in label.splitlines()), default=0)
    across = max(1, min(len(labels), int(width / ((longest + 6) * _LETTER * style.size))))
    lines = max((label.count("\n") + 1 for label in labels), default=0)
    below = line_height() * lines * math.ceil(len(labels) / across)
    figure = new_figure(width, rows * height * max(1, style.size / 8) + below + 0.3)
    if legend:
        spacing = {"columnspacing": 1.0, "handlelength": 1.8, "handletextpad": 0.5}
        figure.legend(legend, labels, loc="outside lower center", ncols=across, **spacing)
    return figure


def line_height() -> float:
    return _LINE * current_style().size


def wrapped(text: str, inches: float) -> str:
    """Users' text, broken into lines that fit this width."""
    letters = max(6, int(inches / (_LETTER * current_style().size)))
    return plain(textwrap.fill(text, letters, max_lines=4, placeholder="…"))


def title(panel: Axes, text: str, row_names: Sequence[str] = ()) -> None:
    """Title a panel of a `grid`. `row_names` are the labels that take room to its left."""
    cell, figure = panel.get_subplotspec(), panel.get_figure(root=True)
    assert cell and figure
    margin = max(0.4, max(map(len, row_names), default=0) * _LETTER * current_style().size)
    inches = (figure.get_figwidth() - margin) / cell.get_gridspec().ncols
    panel.set_title(wrapped(text, max(inches, 1.0) if row_names else inches), y=1)


def first_in_row(panel: Axes) -> bool:
    cell = panel.get_subplotspec()
    return bool(cell and cell.is_first_col())


def label_rows(panels: Sequence[Axes], text: str) -> None:
    """Label the vertical axis of each row's first panel."""
    for panel in filter(first_in_row, panels):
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


def whiskers(
    panel: Axes, x: float, y: float, across: Interval | None, up: Interval | None, colour: str
) -> None:
    """A point's intervals on both axes."""
    if across:
        panel.plot(across, [y, y], color=colour, linewidth=0.6, alpha=0.6)
    if up:
        panel.plot([x, x], up, color=colour, linewidth=0.6, alpha=0.6)


def log_ticks(axis: Axis) -> None:
    """Plain numbers on a logarithmic axis, at whole powers of ten."""
    axis.set_major_locator(LogLocator(numticks=5))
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
