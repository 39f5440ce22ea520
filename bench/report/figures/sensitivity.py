"""Any measure against a key, an option or another measure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import seaborn
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.report.caveats import about_seeds
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import split_by
from bench.report.results import differing
from bench.report.selection import Member, ShownRuns, as_text, is_number
from bench.report.statistics import Estimate
from bench.report.style import Look, plain

#: An axis is logarithmic if its values span this factor.
_LOG_SPAN = 30
_MOST_PANELS = 24


def sensitivity(selection: ShownRuns, x: str, y: str, by: str = "method") -> Drawing:
    """A line per method and value of `by`, and a panel for each setting that is left.

    Against an option, a method that lacks it is a level line. Against a measure, the variants of
    a method are joined in the order of their swept options.
    """
    y, by = selection.measure(y).name, selection.key(by)
    on_measure = canonical(x) in selection.measures
    if not on_measure and canonical(x) not in {
        canonical(k) for m in selection.members for k in m.keys
    }:
        raise unknown(
            "key or measure",
            x,
            {*selection.measures, *(k for m in selection.members for k in m.keys)},
        )
    x = selection.measure(x).name if on_measure else selection.key(x)
    if x == by != "method":
        raise InputError(f"{x} cannot be both the horizontal axis and what the lines are by.")
    members = [m for m in selection.members if m.series.values(y)]
    if on_measure:
        members = [member for member in members if member.series.values(x)]
    elif by in members[0].setting:  # A level line for every method and value would hide the rest.
        members = [member for member in members if x in member.keys]
    if not any(on_measure or x in member.keys for member in members):
        raise InputError(f"No run has both {x} and {y}.")
    members = selection.ordered(selection.ordered(members, by), "method")
    swept = differing([member.keys for member in members])
    along = [k for k in swept if k != by and any(m.owns(k) for m in members)] if on_measure else [x]
    apart, blocks = selection.blocks(members, [x, by])
    if len(blocks) > _MOST_PANELS:
        raise InputError(f"That makes {len(blocks)} panels. Filter on {' or '.join(apart)}.")
    names, looks = _lines(selection, members, along, by)
    legend = [Line2D([], [], label=name, **look.line()) for name, look in looks.items()]
    figure, axes = panels.grid(len(blocks), height=1.9, legend=legend * (x != "method"))
    numbers = []
    for panel, block in zip(axes, blocks, strict=True):
        for key in along:
            block = selection.ordered(block, key)
        places = _on_measure(panel, block, x) if on_measure else _on_key(panel, selection, block, x)
        lines = split_by(block, names.__getitem__)
        for number, line in enumerate(lines):
            shift = (number - (len(lines) - 1) / 2) / (2 * len(lines)) * (x != "method")
            numeric = on_measure or _numeric(block, x)
            _draw(panel, line, places, y, looks[names[line[0]]], None if numeric else shift)
            if on_measure and len(line) > 1:
                _name_points(panel, line, places, y, along)
        means = [member.series.mean(y) or 0 for member in block]
        if selection.measures[y].machine and _spans_decades(means):
            panel.set_yscale("log")
            panels.log_ticks(panel.yaxis)
        panels.title(panel, ", ".join(selection.shown(block[0], key) for key in apart))
        panel.set_xlabel(plain(selection.heading(x)))
        numbers += [_numbers(m, names[m], x, y, by, places.get(m), on_measure) for m in block]
    panels.label_rows(axes, plain(selection.heading(y)))
    caption = f"{selection.heading(y)} against {selection.heading(x)}. "
    caption += about_seeds(member.series for member in members)
    if any(selection.measures[name].machine for name in (x, y) if name in selection.measures):
        caption += " Times are medians, with their range."
    return Drawing(figure, caption, numbers)


def _lines(
    selection: ShownRuns, members: Sequence[Member], along: list[str], by: str
) -> tuple[dict[Member, str], dict[str, Look]]:
    """The name of each member's line, and each line's look."""
    valued = [member for member in members if by != "method" and by in member.keys]
    values = list(dict.fromkeys(member.keys[by] for member in selection.ordered(valued, by)))
    # Numbers get shades in their order, and anything else gets distinct colours.
    kind = "flare" if all(map(is_number, values)) else "colorblind" if len(values) < 11 else "husl"
    colours = dict(zip(values, seaborn.color_palette(kind, len(values)).as_hex(), strict=True))
    labels = {member: selection.label(member, [*along, by]) for member in members}
    alone = len(set(labels.values())) == 1
    names: dict[Member, str] = {}
    looks: dict[str, Look] = {}
    for member, label in labels.items():
        look = member.series.look
        if member in valued:
            value = selection.shown(member, by).removeprefix(f"{member.series.method}.")
            label = f"{label}, " * (not alone) + value
            look = replace(look, colour=colours[member.keys[by]])
        names[member] = label
        looks.setdefault(label, look)
    return names, looks


def _numeric(members: Sequence[Member], key: str) -> bool:
    return all(is_number(member.keys[key]) for member in members if key in member.keys)


def _spans_decades(values: Sequence[float], factor: float = _LOG_SPAN) -> bool:
    return bool(values) and min(values) > 0 and max(values) >= factor * min(values)


def _on_measure(panel: Axes, members: Sequence[Member], name: str) -> dict[Member, Estimate]:
    places = {member: found for member in members if (found := member.series.estimate(name))}
    if _spans_decades([found.mean for found in places.values()]):
        panel.set_xscale("log")
        panels.log_ticks(panel.xaxis)
    return places


def _on_key(
    panel: Axes, selection: ShownRuns, members: Sequence[Member], key: str
) -> dict[Member, Estimate]:
    """Set up the horizontal axis, and return where on it the members that have this key lie."""
    members = [member for member in members if key in member.keys]
    texts = {m: selection.shown(m, key).removeprefix(f"{selection.heading(key)}=") for m in members}
    if not _numeric(members, key):
        order = list(dict.fromkeys(texts.values()))
        slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if len("".join(order)) > 24 else {}
        panel.set_xticks(range(len(order)), [plain(text) for text in order], **slant)
        panel.set_xlim(-0.5, len(order) - 0.5)
        return {member: Estimate(order.index(text), 1) for member, text in texts.items()}
    ticks = dict(sorted((member.keys[key], text) for member, text in texts.items()))
    values = list(ticks)
    # Values that double, or the like, are evenly spread on a logarithmic axis.
    widening = len(values) > 2 and values[-1] - values[-2] >= 1.9 * (values[1] - values[0])
    if _spans_decades(values, 4 if widening else _LOG_SPAN):
        panel.set_xscale("log")
        panel.xaxis.set_minor_locator(NullLocator())
    labelled = values[:: 1 + max(0, len(values) - 1) // 6]
    panel.set_xticks(labelled, [ticks[value] for value in labelled])
    return {member: Estimate(member.keys[key], 1) for member in members}


def _draw(
    panel: Axes,
    line: Sequence[Member],
    places: dict[Member, Estimate],
    y: str,
    look: Look,
    shift: float | None,
) -> None:
    """`shift` sets points on an axis of categories side by side, and leaves them unjoined."""
    points = [(places.get(m), found) for m in line if (found := m.series.estimate(y))]
    placed = [(at, found) for at, found in points if at]
    if not placed:
        level = points[0][1]
        across = panel.get_yaxis_transform()
        panel.plot([0, 0.5, 1], [level.mean] * 3, transform=across, markevery=[1], **look.line())
        if level.interval:
            panel.axhspan(*level.interval, color=look.colour, alpha=0.1, linewidth=0)
        return
    xs, ys = [at.mean + (shift or 0) for at, _ in placed], [found.mean for _, found in placed]
    panel.plot(xs, ys, **(look if shift is None else replace(look, dashes="")).line())
    for x, (at, found) in zip(xs, placed, strict=True):
        panels.whiskers(panel, x, found.mean, at.interval, found.interval, look.colour)


def _name_points(
    panel: Axes, line: Sequence[Member], places: dict[Member, Estimate], y: str, along: list[str]
) -> None:
    """Write the swept options at the two ends of a method's line."""
    for member, side in ((line[0], -1), (line[-1], 1)):
        own = (key for key in along if key in member.keys)
        text = ", ".join(f"{key.partition('.')[2]}={as_text(member.keys[key])}" for key in own)
        at = places[member].mean, member.series.mean(y) or 0
        offset: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center"}
        panel.annotate(plain(text), at, (0, 8 * side), **offset)


def _numbers(
    member: Member, line: str, x: str, y: str, by: str, at: Estimate | None, on_measure: bool
) -> dict[str, Any]:
    keys = {
        key: member.keys.get(key) for key in (x, by) if key not in ("method", "dataset", "model")
    }
    if on_measure and at:
        low, high = at.interval or (None, None)
        keys |= {x: at.mean, f"{x} low": low, f"{x} high": high}
    found = member.series.estimate(y)
    return panels.point(member.group, member.series, found, line=line, **keys, measure=y)
