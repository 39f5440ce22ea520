"""From a path to checked rows."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.core.arrays import Floats, Ints, Mask
from bench.core.errors import InputError
from bench.data.files import columns, times, values
from bench.data.files.grid import Grid
from bench.data.files.options import FileOptions
from bench.data.files.shapes import Lists, shape_of
from bench.data.files.sheets import Sheet
from bench.data.files.source import InputFile
from bench.data.files.sparse import read_npz
from bench.data.files.table import RawTable
from bench.data.files.text import Text
from bench.data.files.typed import Json, Parquet
from bench.data.files.wide import read_wide
from bench.data.ids import Ids
from bench.data.merge import Rows, compacted

_MEASURES = {"rating": values.numbers, "time": times.seconds}
_COMPARED_IDS = 100_000
_TOTALS = ("total", "totals", "grand total", "sum")
_JSON_START = re.compile(rb'(?:\s|(?:#|//|```).*\n)*+(\{\s*"|\[\s*\{)')


@dataclass(frozen=True)
class Fields:
    """The good rows of a table, by role."""

    ids: dict[str, tuple[Ints, Ids]]
    measures: dict[str, Floats]
    lines: Ints


def open_table(source: InputFile, single: bool = False) -> RawTable:
    """`single` says that one column is enough."""
    if source.kind == "parquet":
        return Parquet(source)
    if source.kind in ("xlsx", "xls"):
        return Sheet(source)
    if source.kind == "npz":
        raise InputError(f"{source.origin} is a matrix, and a table is needed here.")
    form = source.form.format
    if form == "jsonl" or (form != "csv" and _JSON_START.match(next(source.blocks(), b""))):
        return Json(source)
    return Text(source, single)


def read_rows(path: Path, options: FileOptions, like: str | None = None) -> tuple[Rows, str]:
    """A file's interactions and its shape; `like` is the shape of its training file."""
    source = InputFile(path, options)
    if source.kind == "npz":
        return read_npz(source), "wide"
    table = open_table(source)
    shape = shape_of(table, like)
    return rows_of(table, shape, options), shape


def rows_of(table: RawTable, shape: str, options: FileOptions) -> Rows:
    if shape == "wide":
        rows = read_wide(table, options)
    elif shape == "lists" and isinstance(table, Grid):
        table = Lists(table)
        rows = _pairs(table, {"user": 0, "item": 1}, "`user item item ...`")
    else:
        roles = columns.of_interactions(table)
        rows = _pairs(table, roles, columns.described(table, roles))
        names = table.names or [""] * table.width
        rows = replace(rows, columns={r: (roles[r], names[roles[r]]) for r in ("user", "item")})
    return replace(rows, notes=(summary(table), *rows.notes), skipped=table.skipped)


def _pairs(table: RawTable, roles: columns.Roles, note: str) -> Rows:
    fields = read_fields(table, roles)
    (users, user_ids), (items, item_ids) = fields.ids["user"], fields.ids["item"]
    ratings, moments = map(fields.measures.get, _MEASURES)
    rows = Rows(users, items, user_ids, item_ids, ratings, moments)
    return replace(rows, notes=(f"Columns: {note}.", *_doubts(rows, table)))


def summary(table: RawTable) -> str:
    ignored = (f", {count:,} {kind} row(s) ignored" for kind, count in (+table.ignored).items())
    return f"{table.origin}: {table.description}{''.join(ignored)}."


def read_fields(table: RawTable, roles: columns.Roles, optional: str = "") -> Fields:
    """Ratings and times are numbers, other roles ids; only the `optional` one may be empty."""
    cells = dict(zip(roles, table.read(list(roles.values()))[0], strict=True))
    # Each column's text is let go as soon as it is converted: it is most of the memory.
    with ThreadPoolExecutor(2) as pool:
        jobs = {
            role: pool.submit(values.ids, cells.pop(role), f"{table.origin}, {table.label(at)},")
            for role, at in roles.items()
            if role not in _MEASURES
        }
    ids = {role: job.result() for role, job in jobs.items()}
    pa.default_memory_pool().release_unused()

    def holding(role: str, text: str) -> Mask:
        rows, known = ids[role]
        return np.asarray(rows == known.names.index(text) if text in known.names else rows < 0)

    idle = np.logical_and.reduce([holding(role, "") for role in ids])
    if table.names:
        again = np.logical_and.reduce([holding(role, table.names[roles[role]]) for role in ids])
        table.ignored["repeated header"] = int((again & ~idle).sum())
        idle |= again
    if cells and len(idle) > 2 and any(_ends_in_total(*column) for column in ids.values()):
        table.ignored["total"] = 1
        idle[-1] = True
    table.kept &= ~idle
    for role in [role for role in ids if role != optional]:
        table.require_ids(*ids[role], f"the {role}'s id in {table.label(roles[role])}")
    measures = {}
    for role in list(cells):
        column = cells.pop(role)
        measures[role] = _MEASURES[role](column, table)
        if role == "time" and "date" in table.label(roles[role]).lower():
            measures[role] = times.of_serial_days(measures[role])
        what = "a number" if role == "rating" else "a date or a number"
        expected = f"a {role} ({what}) in {table.label(roles[role])}"
        advice = f"{table.form.named(role)}=none ignores the column."
        table.require(np.isfinite(measures[role]), column, expected, advice)
        del column
    pa.default_memory_pool().release_unused()
    kept = table.good_rows()
    return Fields(
        {role: compacted(rows[kept], known) for role, (rows, known) in ids.items()},
        {role: numbers[kept] for role, numbers in measures.items()},
        table.lines[kept],
    )


def _ends_in_total(rows: Ints, ids: Ids) -> bool:
    return ids[rows[-1]].lower().rstrip(":") in _TOTALS and bool((rows == rows[-1]).sum() == 1)


def _doubts(rows: Rows, table: RawTable) -> list[str]:
    """What reads without fault, and yet is probably not what the user meant."""
    notes = []
    for role, ids in (("user", rows.user_ids), ("item", rows.item_ids)):
        some = ids.names[:: 1 + len(ids) // 10_000]
        if rounded := next(filter(re.compile(r"\d([.,]\d+)?E\+\d\d").fullmatch, some), None):
            notes.append(f"Check: the {role} {rounded!r} looks like an id that Excel rounded.")
        if all(re.fullmatch(r"\d+[.,]0+", name) for name in some):
            notes.append(f"Check: the {role}s were saved as decimals, and stay so: {some[0]!r}.")
        folded = Counter(name.casefold() for name in ids.names[:_COMPARED_IDS]).most_common(1)[0]
        if folded[1] > 1:
            notes.append(f"Check: {role}s that differ only in case stay apart: {folded[0]!r}.")
        few = table.names is None and len(ids) <= 10 and rows.ratings is not None
        if few and len(np.unique(np.asarray(rows.ratings)[:10_000])) > 10 * len(ids):
            option = table.form.named(role)
            notes.append(f"Check: only {len(ids)} {role}s. If they are ratings, set {option}.")
    return notes
