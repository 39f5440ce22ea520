"""A paper's main table: methods down, any keys and measures across."""

from collections.abc import Sequence
from dataclasses import replace

from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.measures.family import Measure
from bench.report import caveats
from bench.report.groups import Series, slug, split_by
from bench.report.numbers import cell, p_cell, shown
from bench.report.results import differing
from bench.report.scene_tables import SIGNS
from bench.report.selection import Member, ShownRuns
from bench.report.statistics import holm
from bench.report.table import Cell, Table
from bench.report.verdicts import barred, why_unranked, word

METRICS = ("ndcg@10", "influence_removed", "unlearn_seconds")
_MARKED = (
    "Bold is best and underlined second best, as printed. The rows above the methods are "
    "references, and take no part."
)
_TESTED = (
    "Improvement is over the best baseline in each column, and p is from a t-test against it, "
    "paired by seed."
)
#: One column's series by the label of their row.
_Column = dict[str, Series]


def comparison_table(
    selection: ShownRuns,
    metrics: Sequence[str],
    columns: Sequence[str] | None = None,
    ours: str | None = None,
    intervals: bool = True,
) -> Table:
    """By default the data sets go across. What else differs between the runs makes blocks of rows.

    A method that lacks an option in `columns` is repeated under each of its values.
    """
    named = [name for name in dict.fromkeys(metrics) if canonical(name) != "verdict"]
    measures = [selection.measure(name) for name in named]
    judged = any(word(member.series) for member in selection.members)
    if not (measures or judged):
        raise InputError("Name at least one measure, such as ndcg@10.")
    members = _in_order(selection, ours := _method(selection, ours))
    keys = _keys(selection, columns)
    heads = [m for m in members if all(key in m.keys for key in keys)]
    if not heads:
        raise InputError(f"No run has all of {', '.join(keys)}.")
    for key in reversed(keys):
        heads = selection.ordered(heads, key)
    heads = [same[0] for same in split_by(heads, lambda m: tuple(m.keys[key] for key in keys))]
    apart, blocks = selection.blocks(members, keys)
    notes, spans = caveats.Notes(), []
    rows: list[list[Cell | str]] = []
    for block in blocks:
        labels = {selection.label(member, keys): member.series for member in block}
        found = [_column(selection, block, head, keys) for head in heads]
        stubs, cells = _stubs(labels, ours), []
        for column in found:
            cells += [
                _cells(list(labels), column, measure, notes, intervals)
                + _against_the_best(labels, column, measure, ours)
                for measure in measures
            ]
            said = [Cell(word(column[k]) or Cell.text) if k in column else Cell() for k in labels]
            cells += [said + [Cell()] * (len(stubs) - len(said))] * judged
        title = [", ".join(selection.shown(block[0], key) for key in apart)] if apart else []
        rows += [[*title, *row] for row in zip(stubs, *cells, strict=True)]
    for head in heads:
        spans += [", ".join(selection.shown(head, key) for key in keys)] * (len(measures) + judged)
    sides = [", ".join(map(selection.heading, apart))] * bool(apart) + [selection.heading("method")]
    names = [f"{selection.heading(one.name)} {SIGNS[one.best]}" for one in measures] + [
        "Verdict"
    ] * judged
    remarks = [_MARKED, *[_TESTED] * bool(ours), *_remarks(members, measures, [*keys, *apart])]
    return Table(
        _caption(selection, members, intervals),
        [*sides, *names * len(heads)],
        rows,
        [*remarks, *notes.lines],
        grouped=bool(apart),
        spans=[""] * len(sides) + spans if keys else (),
        label=f"tab:{slug(*(one.name.replace('@', '') for one in measures))}",
        wide=not selection.style.narrow,
    )


def _method(selection: ShownRuns, name: str | None) -> str | None:
    known = {canonical(m.series.method): m.series.method for m in selection.members}
    if name is not None and canonical(name) not in known:
        raise InputError(" ".join([str(unknown("method", name, known)), *selection.warnings]))
    return None if name is None else known[canonical(name)]


def _keys(selection: ShownRuns, columns: Sequence[str] | None) -> list[str]:
    if columns is None:
        return ["dataset"] * ("dataset" in differing([m.keys for m in selection.members]))
    keys = list(dict.fromkeys(map(selection.key, columns)))
    if "method" in keys:
        raise InputError("Methods go down the table, so they cannot be its columns.")
    return keys


def _in_order(selection: ShownRuns, ours: str | None) -> list[Member]:
    """The references first. Methods follow a filter's order; without one, ours come last."""
    members = selection.members
    for key in differing([member.keys for member in members]):
        if any(member.owns(key) for member in members):
            owners = iter(selection.ordered([m for m in members if m.owns(key)], key))
            members = [next(owners) if member.owns(key) else member for member in members]
    last = None if selection.is_filtered("method") else ours
    return sorted(
        selection.ordered(members, "method"),
        key=lambda m: (m.series.role.competes, m.series.method == last),
    )


def _column(selection: ShownRuns, block: list[Member], head: Member, keys: list[str]) -> _Column:
    return {
        selection.label(member, keys): member.series
        for member in block
        if all(member.keys.get(key, head.keys[key]) == head.keys[key] for key in keys)
    }


def _stubs(labels: _Column, ours: str | None) -> list[Cell]:
    """The first cell of each row: the methods, and two rows for each variant of ours."""
    first = next((label for label, one in labels.items() if one.role.competes), None)
    stubs = [Cell(label, ruled=label == first) for label in labels]
    own = [label for label, series in labels.items() if series.method == ours]
    for label in own:
        whose = f", {label}" * (len(own) > 1)
        stubs += [Cell(f"Improvement{whose}", ruled=label == own[0]), Cell(f"p{whose}")]
    return stubs


def _loss(series: Series, measure: Measure, printed: bool = False) -> float | None:
    """Lower is better. `printed` rounds as the table does."""

    def value(one: Series | None) -> float | None:
        found = one.estimate(measure.name) if one else None
        if found is None or not printed or measure.name.endswith("_bytes"):
            return None if found is None else found.mean
        return float(shown(measure.name, found, interval=False).replace(",", ""))

    own, target = value(series), value(series.baselines.get("twin"))
    if own is None or (measure.best == "twin" and target is None):
        return None
    return {"higher": -own, "lower": own, "twin": round(abs(own - (target or 0)), 12)}[measure.best]


def _cells(
    labels: list[str], column: _Column, measure: Measure, notes: caveats.Notes, intervals: bool
) -> list[Cell]:
    name = measure.name
    texts = {s: shown(name, s.estimate(name), interval=False) for s in column.values()}
    losses = {
        series: loss
        for series in column.values()
        if series.role.competes and (loss := _loss(series, measure, True)) is not None
    }
    # Sizes are printed with units, so those that read the same are levelled here.
    losses = {s: min(v for o, v in losses.items() if texts[o] == texts[s]) for s in losses}
    levels = sorted(set(losses.values())) if len(losses) > 1 else []
    seeds = max((len(series.runs) for series in column.values()), default=0)
    cells = []
    for series in map(column.get, labels):
        if series is None or (found := series.estimate(name)) is None:
            cells.append(Cell())
            continue
        doubts = caveats.about_coverage(series, name)
        doubts += [f"Only {len(series.runs)} of the seeds."] * (len(series.runs) < seeds)
        if measure.machine:
            doubts += caveats.about_times(series, caveats.machine(next(iter(texts)).first))
        place = levels.index(losses[series]) if levels and series in losses else None
        if place in (0, 1) and barred(series):
            doubts.append(f"It has no rank, as {why_unranked(series)}.")
        made = cell(name, found, best=place == 0, marks=notes.marks(doubts))
        cells.append(
            replace(made, text=made.text if intervals else texts[series], second=place == 1)
        )
    return cells


def _against_the_best(
    labels: _Column, column: _Column, measure: Measure, ours: str | None
) -> list[Cell]:
    """The improvement and the p-value of each variant of ours, corrected over the variants."""
    own = [column.get(label) for label, series in labels.items() if series.method == ours]
    losses = {s: loss for s in column.values() if (loss := _loss(s, measure)) is not None}
    others = [series for series in losses if series.method != ours]
    baselines = [s for s in others if s.role.competes] or [s for s in others if s.role.retrained]
    if not baselines:
        return [Cell(), Cell()] * len(own)
    rival = min(baselines, key=losses.__getitem__)
    tests = {
        series: found.p_value
        for series in own
        if series and (found := series.minus(rival, measure.name)) and found.p_value is not None
    }
    p_values: dict[Series | None, float] = dict(zip(tests, holm([*tests.values()]), strict=True))
    cells = []
    for series in own:
        gain = Cell()
        if series in losses and losses[rival]:
            share = (losses[rival] - losses[series]) / abs(losses[rival])
            gain = Cell(f"{share:+z,.1%}", share)
        cells += [gain, p_cell(p_values.get(series))]
    return cells


def _remarks(members: list[Member], measures: list[Measure], named: list[str]) -> list[str]:
    remarks = ["Times are medians."] * any(measure.machine for measure in measures)
    remarks += ["≈: best is nearest to Retrain's value."] * any(m.best == "twin" for m in measures)
    implied = [k for k in differing([m.setting for m in members]) if k not in [*named, "data"]]
    if implied := [key for key in implied if "." not in key and key != "request"]:
        remarks.append(f"The settings also differ in {', '.join(implied)}.")
    return remarks


def _caption(selection: ShownRuns, members: list[Member], intervals: bool) -> str:
    varying = differing([member.keys for member in members])
    words = {
        key: selection.shown(members[0], key)
        for key in ("dataset", "model", "forget", "forget_ratio")
        if key not in varying
    }
    if "forget" in words:
        words["forget"] = f"forgetting {words['forget']}"
    seeds = caveats.about_seeds(member.series for member in members)
    seeds = seeds if intervals else seeds.replace(" and 95% interval", "")
    where = ", ".join(words.values())
    return f"Results{f': {where}' if where else ''}. {seeds}"
