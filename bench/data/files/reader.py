"""From a path to checked rows."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.core.arrays import Floats, Ints, Mask
from bench.core.errors import InputError
from bench.data.dataset import CHECK
from bench.data.files import columns, doubts, times, values
from bench.data.files.conditions import Condition, conditions_of
from bench.data.files.grid import Grid
from bench.data.files.options import FileOptions
from bench.data.files.parts import Parts, part_files, unlike_names
from bench.data.files.raw_table import Column, NoRows, RawTable
from bench.data.files.sequences import with_sequences
from bench.data.files.shapes import Lists, shape_of
from bench.data.files.sheets import Sheet
from bench.data.files.source import InputFile
from bench.data.files.sparse import read_npz
from bench.data.files.text import Text
from bench.data.files.typed import Json, Parquet
from bench.data.files.wide import read_wide
from bench.data.ids import Ids
from bench.data.merge import Rows, compacted

_MEASURES = {"rating": values.numbers, "time": times.seconds, "clock": times.within_day}
_TOTALS = ("total", "totals", "grand total", "sum")
_JSON_START = re.compile(rb'(?:\s|(?:#|//|```).*\n)*+(\{\s*"|\[\s*\{)')


@dataclass(frozen=True)
class Fields:
    """The good rows of a table, by role."""

    ids: dict[str, tuple[Ints, Ids]]
    measures: dict[str, Floats]
    lines: Ints


def open_table(source: InputFile, single: bool = False, lists: bool = False) -> RawTable:
    """`single` says that one column is enough, and `lists` that rows are `user item item ...`."""
    if source.kind == "parquet":
        return Parquet(source)
    if source.kind in ("xlsx", "xls"):
        return Sheet(source)
    if source.kind == "npz":
        raise InputError(f"{source.origin} is a matrix, and a table is needed here.")
    form = source.form.format
    if form == "jsonl" or (form != "csv" and _JSON_START.match(next(source.blocks(), b""))):
        return Json(source)
    return Text(source, single, lists or form == "lists")


def read_rows(path: Path, options: FileOptions, like: str | None = None) -> tuple[Rows, str]:
    """The interactions in a file or in its parts, and their shape.

    For test pairs, `like` is the shape of their training file.
    """
    files = part_files(path, options.named("test_path" if like else "path"))
    tables: list[RawTable] = []
    shape, form = like, options
    for file in files:
        if (source := InputFile(file, form)).kind == "npz" and len(files) == 1:
            return read_npz(source), "wide"
        try:
            table = open_table(source, lists=shape == "lists")
        except NoRows:
            if file == files[-1] and not tables:
                raise
            continue
        if not tables:
            shape = shape_of(table, like)
            form = options if table.names else replace(options, header=False)
        tables.append(Lists(table) if shape == "lists" and isinstance(table, Grid) else table)
    table = tables[0] if len(tables) == 1 else Parts(str(path), tables)
    if path.is_dir() and (names := unlike_names(files)):
        table.checks.append(
            f"the files {', '.join(names[:5])} are read as parts of one table. To choose among "
            f"them, set {options.named('path')} to a pattern such as '{path / '*.csv'}'."
        )
    assert shape is not None
    return rows_of(table, shape, options, held_out=like is not None), shape


def rows_of(table: RawTable, shape: str, options: FileOptions, *, held_out: bool = False) -> Rows:
    listed = shape == "lists" and not table.has_columns
    if options.where and (listed or shape == "wide"):
        raise InputError(f"{options.named('where')} needs a table with a row for each pair.")
    if shape == "wide":
        rows = read_wide(table, options)
    else:
        roles = {"user": 0, "item": 1} if listed else columns.of_interactions(table)
        note = "`user item item ...`" if listed else columns.described(table, roles)
        conditions = conditions_of(table, roles, options, held_out)
        if not listed:
            doubts.check_columns(table, roles)
            table = with_sequences(table, roles)
        fields = read_fields(table, roles, conditions=conditions)
        (users, user_ids), (items, item_ids) = fields.ids["user"], fields.ids["item"]
        ratings, moments = map(fields.measures.get, ("rating", "time"))
        rows = Rows(users, items, user_ids, item_ids, ratings, moments, (f"Columns: {note}.",))
        if baskets := fields.ids.get("basket"):  # An id for every row tells nothing.
            if options.basket is not None or len(baskets[1]) < len(users):
                rows = replace(rows, baskets=baskets[1].keys[baskets[0]])
            else:
                del roles["basket"]
                rows = replace(rows, notes=(f"Columns: {columns.described(table, roles)}.",))
        doubts.check_rows(table, roles, rows, held_out=held_out)
        if not listed:
            names = table.names or [""] * table.width
            own = {role: (roles[role], names[roles[role]]) for role in ("user", "item")}
            others = (
                name for at, name in enumerate(names) if name and (at, name) not in own.values()
            )
            details = {role: table.key(at) for role, at in roles.items() if role not in own}
            rows = replace(rows, columns=own, other_columns=tuple(others), detail_columns=details)
    checks = (f"{CHECK}{text}" for text in dict.fromkeys(table.checks))
    return replace(rows, notes=(summary(table), *rows.notes, *checks), skipped=table.skipped)


def summary(table: RawTable) -> str:
    ignored = (f", {count:,} {kind} row(s) ignored" for kind, count in (+table.ignored).items())
    return f"{table.origin}: {table.description}{''.join(ignored)}."


def read_fields(
    table: RawTable, roles: columns.Roles, optional: str = "", conditions: Sequence[Condition] = ()
) -> Fields:
    """Ratings and times are numbers, other roles ids; only the `optional` one may be empty."""
    needed = list(dict.fromkeys([*roles.values(), *(one.column for one in conditions)]))
    read = dict(zip(needed, table.read(needed)[0], strict=True))
    for one in conditions:
        chosen = one.keeps(read[one.column], table)
        table.ignored[one.kind] += int((table.kept & ~chosen).sum())
        table.kept &= chosen
    cells = {role: read[at] for role, at in roles.items()}
    del read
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
        other = f" (or set {table.form.named(role)}=none)" * (role == "basket")
        table.require_ids(*ids[role], f"the {role}'s id in {table.label(roles[role])}{other}")
    measures = {}
    for role in list(cells):
        column = cells.pop(role)
        measures[role] = measured(role, column, table, roles[role])
        what = "a number" if role == "rating" else "a date or a number"
        expected = f"a {role} ({what}) in {table.label(roles[role])}"
        advice = f"{table.form.named(role)}=none ignores the column."
        table.require(np.isfinite(measures[role]), column, expected, advice)
        del column
    if "clock" in measures and "time" in measures:
        measures["time"] = times.whole_days(measures["time"]) + measures.pop("clock")
    pa.default_memory_pool().release_unused()
    kept = table.good_rows()
    return Fields(
        {role: compacted(rows[kept], known) for role, (rows, known) in ids.items()},
        {role: numbers[kept] for role, numbers in measures.items()},
        table.lines[kept],
    )


def measured(role: str, column: Column, table: RawTable, at: int) -> Floats:
    numbers = _MEASURES[role](column, table)
    dates = role == "time" and "date" in table.label(at).lower()
    return times.of_serial_days(numbers) if dates else numbers


def _ends_in_total(rows: Ints, ids: Ids) -> bool:
    return ids[rows[-1]].lower().rstrip(":") in _TOTALS and bool((rows == rows[-1]).sum() == 1)
