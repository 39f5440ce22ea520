"""The tables of a scene: verdicts, utility, forgetting, PNPR, the attack and cost."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bench.measures.catalogue import MEASURES
from bench.measures.family import Topic
from bench.report import caveats
from bench.report.caveats import Notes
from bench.report.groups import Group, Scene, Series
from bench.report.numbers import cell, p_cell, shown
from bench.report.statistics import Estimate
from bench.report.table import Cell, Table
from bench.report.verdicts import best, in_audit_order, quality_measure, ranked, ranking, verdict
from bench.runs.record import Record

_AUDIT = ("lira_auc", "lira_tpr_at_1pct", "lira_retained_auc", "score_shift", "klom")
_PAIRS = {"forgotten": "Forgotten", "retained": "Retained", "held_out": "Held out"}
_BOLD = "Bold: the best mean among the methods that were shown to forget."
SIGNS = {"higher": "↑", "lower": "↓", "twin": "≈"}
#: The reference time, a time that only some methods have, and the whole process's memory.
_NO_CONTEST = ("retrain_seconds", "parallel_seconds", "peak_rss_bytes")
_Row = list[Cell | str]


def scene_tables(scene: Scene) -> dict[str, Table]:
    """By the start of their files' names. A table that would have no numbers is left out."""
    tables = {
        "verdicts": verdict_table(scene),
        "audit": audit_table(scene),
        "utility": utility_table(scene),
        "forgetting": forgetting_table(scene),
        "pnpr": pnpr_table(scene),
        "pnpr_users": pnpr_user_table(scene),
        "attack": attack_table(scene),
        "cost": cost_table(scene),
    }
    return {name: table for name, table in tables.items() if table.rows}


def verdict_table(scene: Scene) -> Table:
    rows: list[_Row] = [
        [_ratio(group), series.label, verdict(group, series)]
        for group in scene.groups
        for series in sorted(in_audit_order(group), key=lambda series: not series.role.competes)
    ]
    return Table(f"Verdicts: {scene.title}.", ["Ratio", "Method", "Verdict"], rows, grouped=True)


def audit_table(scene: Scene) -> Table:
    """The ranking by the per-example audit, after the baselines and before those not ranked."""
    names = [name for name in _present(scene, "forgetting") if name in _AUDIT]
    notes = Notes()
    rows: list[_Row] = []
    for group in scene.groups:
        order = ranking(group)
        for series in in_audit_order(group):
            if series.values("lira_auc"):
                marks = notes.marks([*caveats.about_method(series), *caveats.about_reset(series)])
                place = _count(order.index(series) + 1) if series in order else Cell()
                cells = [_measure(group, series, name, notes) for name in names]
                rows.append([_ratio(group), Cell(series.label, marks=marks), place, *cells])
    remarks = [
        "Ranked by the audit's AUC, with its 95% interval over models and units. Where two "
        "intervals overlap, the order between the methods is not established.",
        "Retrain is audited like any method, and its row is the floor.",
    ]
    columns = ["Ratio", "Method", "Rank", *map(heading, names)]
    caption = f"Per-example audit: {scene.title}."
    return Table(caption, columns, rows, [*remarks, *notes.lines], grouped=True)


def utility_table(scene: Scene) -> Table:
    """Ranking or rating quality, with the difference from Retrain and its paired test."""
    main = quality_measure(scene.groups[0])
    names = [name for name in _present(scene, "utility") if name != main]
    notes = Notes()

    def row(group: Group, series: Series) -> _Row:
        return [
            _measure(group, series, main, notes, caveats.about_sampling(series)),
            cell(main, group.difference(series, main)),
            p_cell(group.p_values(main).get(series)),
            *(_measure(group, series, name, notes) for name in names),
        ]

    columns = [heading(main), "Δ from Retrain", "p", *(heading(name, scene) for name in names)]
    test = f"Δ and p: paired by seed on {MEASURES[main].label}; t-test, corrected over the methods."
    return _table("Utility", scene, columns, row, notes, [test, _BOLD])


def forgetting_table(scene: Scene) -> Table:
    names = [name for name in _present(scene, "forgetting") if name not in _AUDIT]
    if "twin_gap_closed" in names and "influence_removed" not in names:
        names.insert(names.index("twin_gap_closed"), "influence_removed")
    notes = Notes()

    def row(group: Group, series: Series) -> _Row:
        reset = caveats.about_reset(series)
        return [
            _measure(group, series, name, notes, reset if name == "pnpr" else []) for name in names
        ]

    target = "≈: best is nearest to Retrain's value."
    reasons = _reasons(scene, names)
    return _table(
        "Forgetting",
        scene,
        [heading(name, scene) for name in names],
        row,
        notes,
        [target, _BOLD, *reasons],
    )


def cost_table(scene: Scene) -> Table:
    names = _present(scene, "cost")
    usual = caveats.usual_machine(scene)
    notes = Notes()

    def row(group: Group, series: Series) -> _Row:
        doubts = caveats.about_times(series, usual)
        return [
            _measure(group, series, name, notes, doubts if name == "unlearn_seconds" else [])
            for name in names
        ]

    columns = [heading(name, scene).replace(" (bytes)", "") for name in names]
    return _table(
        "Cost", scene, columns, row, notes, [f"Times are medians over seeds, from {usual}.", _BOLD]
    )


def pnpr_table(scene: Scene) -> Table:
    """The requesting users' preference for their forgotten, retained and held-out pairs."""
    notes = Notes()

    def row(group: Group, series: Series) -> _Row:
        found = [series.estimate(partial(_preference, kind)) for kind in _PAIRS]
        marks = notes.marks(caveats.about_reset(series)) if found[0] else ""
        return [
            cell("pnpr", found[0], marks=marks),
            cell("pnpr", group.difference(series, "pnpr")),
            *(cell("pnpr", one) for one in found[1:]),
        ]

    forgotten, *others = _PAIRS.values()
    meaning = "Above 1, the pairs are preferred to unseen items. The target is Retrain's value."
    return _table("PNPR", scene, [forgotten, "Δ from Retrain", *others], row, notes, [meaning])


def pnpr_user_table(scene: Scene) -> Table:
    """User by user, at the largest ratio and one seed, as other seeds forget other users."""
    group = scene.groups[-1]
    seed = common_seed(group)
    notes = Notes()
    users: dict[str, list[_Row]] = {}
    for series in (one for one in group.series if seed in one.runs):
        for user in series.runs[seed].details.get("pnpr_users", []):
            values: dict[str, Any] = dict(user)
            found = [None if values[k] is None else Estimate(values[k], 1) for k in _PAIRS]
            users.setdefault(user["user"], []).append(
                [
                    user["user"],
                    series.label,
                    _count(user["n_forget"]),
                    cell("pnpr", found[0], marks=notes.marks(caveats.about_reset(series))),
                    *(cell("pnpr", one) for one in found[1:]),
                ]
            )
    return Table(
        f"PNPR of the users who lost most pairs: {scene.title}, {group.ratio}, seed {seed}.",
        ["User", "Method", "Pairs lost", *_PAIRS.values()],
        [row for rows in users.values() for row in rows],
        notes.lines,
        grouped=True,
    )


def attack_table(scene: Scene) -> Table:
    """Run by run, since each has an interval of its own."""
    rows: list[_Row] = []
    for group in scene.groups:
        for series in group.series:
            for seed, run in series.runs.items():
                if (attack := run.details.get("attack")) and "mia_auc" in run.measures:
                    auc, low, high = run.measures["mia_auc"], attack["auc_low"], attack["auc_high"]
                    found = Cell(f"{auc:.3f} ({low:.3f} to {high:.3f})", auc, (low, high))
                    rows.append([_ratio(group), series.label, _count(seed), found])
    return Table(
        f"Membership attack: {scene.title}. With a 95% interval over models and units.",
        ["Ratio", "Method", "Seed", MEASURES["mia_auc"].label],
        rows,
        ["0.5 is chance. Far below it is a leak too: the attacker need only invert the guess."],
        grouped=True,
    )


def common_seed(group: Group) -> int:
    """The lowest of the seeds that most series have."""
    seeds = sorted({seed for series in group.series for seed in series.runs})
    return max(seeds, key=lambda seed: sum(seed in series.runs for series in group.series))


def heading(name: str, scene: Scene | None = None) -> str:
    """A measure's label, and which way is best."""
    measure = (scene.measures if scene else MEASURES)[name]
    return f"{measure.label} {SIGNS[measure.best]}"


def _table(
    what: str,
    scene: Scene,
    columns: Sequence[str],
    row: Callable[[Group, Series], _Row],
    notes: Notes,
    remarks: Sequence[str],
) -> Table:
    members = [(group, series) for group in scene.groups for series in group.series]
    uneven = len({tuple(series.runs) for _, series in members}) > 1
    rows: list[_Row] = [
        [
            _ratio(group),
            Cell(series.label, marks=notes.marks(caveats.about_method(series))),
            *([_count(len(series.runs))] if uneven else []),
            *row(group, series),
        ]
        for group, series in members
    ]
    cells = [one for found in rows for one in found[2 + uneven :] if isinstance(one, Cell)]
    bold = any(one.best for one in cells)
    return Table(
        f"{what}: {scene.title}. {caveats.about_seeds(series for _, series in members)}",
        ["Ratio", "Method", *(["Seeds"] if uneven else []), *columns],
        rows if any(one.value is not None for one in cells) else [],
        [*(remark for remark in remarks if bold or remark != _BOLD), *notes.lines],
        grouped=True,
    )


def _measure(
    group: Group, series: Series, name: str, notes: Notes, doubts: Sequence[str] = ()
) -> Cell:
    found = series.estimate(name)
    winners = [] if name in _NO_CONTEST else best(group, name)
    rounded = {shown(name, winner.estimate(name), interval=False) for winner in winners}
    # What reads the same as the best is marked with it.
    marked = ranked(series) and shown(name, found, interval=False) in rounded
    marks = notes.marks([*doubts, *caveats.about_coverage(series, name)]) if found else ""
    return cell(name, found, best=marked, marks=marks)


def _present(scene: Scene, topic: Topic) -> list[str]:
    series = [one for group in scene.groups for one in group.series]
    names = [m.name for m in scene.measures.values() if m.group == topic and m.in_tables]
    return [name for name in names if any(one.values(name) for one in series)]


def _reasons(scene: Scene, names: Sequence[str]) -> list[str]:
    """Why cells are empty."""
    runs = (run for g in scene.groups for series in g.series for run in series.runs.values())
    reasons = {name: run.empty[name] for run in runs for name in names if name in run.empty}
    return [f"Empty {scene.measures[name].label}: {reason}" for name, reason in reasons.items()]


def _preference(kind: str, record: Record) -> float | None:
    found: dict[str, Any] = dict(record.details.get("pnpr", {}))
    return found.get(kind)


def _ratio(group: Group) -> Cell:
    return Cell(group.ratio, group.spec.forget_ratio)


def _count(n: int) -> Cell:
    return Cell(str(n), n)
