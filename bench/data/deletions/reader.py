"""Reading a list of deletions from a file or a data frame, by the log's own column names."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.arrays import Array
from bench.core.errors import InputError
from bench.data.deletions.entries import Entries, Matches, Reading
from bench.data.deletions.marks import time_marks
from bench.data.deletions.options import ListedOptions
from bench.data.files import columns, times, values
from bench.data.files.columns import Roles
from bench.data.files.grid import Grid
from bench.data.files.names import plain, roles_named
from bench.data.files.raw_table import Column, NoRows, RawTable, shown
from bench.data.files.reader import measured, open_table
from bench.data.files.shapes import Lists, shape_of
from bench.data.files.source import InputFile, existing
from bench.data.files.typed import Frame
from bench.data.interactions import Interactions
from bench.data.lookup import id_texts

#: In a list with both columns, this stands for all items of a user, or all users of an item.
ALL = "*"
_BLANK = 1
_BOTH = ("user", "item")
_WANTED = {"users": ("user",), "items": ("item",)}


def read_file(options: ListedOptions, data: Interactions, log: Reading) -> Entries:
    """The entries of the file `options.path`."""
    path, single = existing(options.path, options.named("path")), options.unit in _WANTED
    try:
        table = open_table(source := InputFile(path, options), single)
    except NoRows:
        if source.kind == "parquet":
            return Entries([], [])
        table = open_table(InputFile(path, replace(options, header=False)), single)
    if isinstance(table, Grid) and _is_bare_header(table, options, data, log):
        return Entries([], [])
    if isinstance(table, Grid) and options.header is None:
        header = _has_header(table, data, log)
        if header != (table.names is not None):
            table = open_table(InputFile(path, replace(options, header=header)), single)
    if isinstance(table, Grid) and table.names is None and any(table.ignored.values()):
        # A whole user in the first row has one filled cell, like a title.
        start = table.first_line
        table.first_line = min(_ids_by_line(table, data, lambda n: n < start), default=start)
    read = table
    if isinstance(table, Grid) and not single and shape_of(table) == "lists":
        read = Lists(table)
    roles = _roles(table, options, data, log) if read is table else {"user": 0, "item": 1}
    entries = _entries(read, roles, options, data, log)
    if isinstance(table, Grid) and any(table.ignored.values()):
        _check_ignored(table, set(read.lines.tolist()), data)
    return entries


def read_frame(frame: Any, options: ListedOptions, data: Interactions, log: Reading) -> Entries:
    """The entries of a pandas data frame."""
    if not len(frame):
        return Entries([], [])
    table = Frame(frame, options)
    unnamed = [at for at, name in log.columns.values() if not name]
    if table.names is None and unnamed and table.width > max(unnamed):
        table.names = [str(at) for at in range(table.width)]
    return _entries(table, _roles(table, options, data, log), options, data, log)


def _own_names(log: Reading) -> set[str]:
    names = [*(name for _, name in log.columns.values()), log.detail_columns.get("basket", "")]
    return {plain(name) for name in names if not name.isdecimal()} - {""}


def _has_header(table: Grid, data: Interactions, log: Reading) -> bool:
    """The log knows better than the reader's guess: its column names, and its ids."""
    cells = table.names or table.head[0].cells
    if _own_names(log) & set(map(plain, cells)):
        return True
    ids = [cell in data.user_ids or cell in data.item_ids for cell in cells[:2] if cell.strip(ALL)]
    if table.names is None or not (ids and all(ids)):
        return table.names is not None
    if roles_named(cells, table.form):
        raise InputError(
            f"{table.origin} starts with {shown(' '.join(cells))}, which could be a header or ids "
            "of the data. Set listed.header=true or listed.header=false."
        )
    return False


def _entries(
    table: RawTable, roles: Roles, options: ListedOptions, data: Interactions, log: Reading
) -> Entries:
    single = _event_columns(table, options, log)
    narrowing = _narrowing(table, roles | single, log) if options.unit == "auto" else []
    cells, lines = table.read([*roles.values(), *narrowing, *single.values()])
    cells, further = cells[: len(roles)], cells[len(roles) :]
    texts = {role: [""] * len(lines) for role in _BOTH}
    for (role, at), column in zip(roles.items(), cells, strict=True):
        what = f"{table.origin}, {table.label(at)},"
        rows, ids = values.ids(column, what)
        known = data.user_ids if role == "user" else data.item_ids
        typed = not values.is_text(values.undone(column))
        if typed and (known.find(ids.names) < 0).any():  # A number or bytes can have two spellings.
            texts[role] = id_texts(column.to_pylist(), what, known)
        else:
            texts[role] = [ids[row] for row in rows.tolist()]
    header = {role: table.names[at] for role, at in roles.items()} if table.names else {}
    idle = {("", ""), (header.get("user", ""), header.get("item", ""))}
    if isinstance(table, Frame) and options.unit == "pairs":
        idle.clear()  # `score` must answer row by row.
    named = enumerate(zip(texts["user"], texts["item"], strict=True))
    marks = (
        _marks(table, single, further[len(narrowing) :])
        if single
        else np.zeros((len(lines), 2), np.int64)
    )
    kept = [
        at
        for at, ids in named
        if table.kept[at] and (ids not in idle or (not any(ids) and marks[at].max() > _BLANK))
    ]
    if len(blank := np.flatnonzero((marks[kept] == _BLANK).any(axis=1))):
        advice = f"Write {ALL} there to forget all events of the row's user or pair."
        raise table.error(lines[kept[blank[0]]], "the event's time or basket", "nothing", advice)
    if narrowing and len(roles) == 1 and not marks[kept].any(axis=1).all():
        (role,) = roles
        raise InputError(
            f"{table.origin}: {table.label(narrowing[0])} may narrow the request, and cannot be "
            f"used. To forget pairs, add the {'item' if role == 'user' else 'user'} column; to "
            f"forget all that these {role}s have, set listed.unit={role}s."
        )
    users, items = ([texts[role][at] for at in kept] for role in _BOTH)
    if not kept:
        raise InputError(f"{table.origin}: expected rows with ids, found none.")
    # A blank may be a guest, a failed join or a spreadsheet's error, so it never stands for "all".
    for role, column in zip(_BOTH, (users, items), strict=True):
        if role in roles and "" in column:
            expected = f"the {role}'s id in {table.label(roles[role])}"
            advice = f"To forget all {role}s of a row, write {ALL} there." * (
                options.unit == "auto"
            )
            raise table.error(lines[kept[column.index("")]], expected, "nothing", advice)
    if len(roles) == 2 and options.unit == "auto":
        whole = [at for at, ids in enumerate(zip(users, items, strict=True)) if ALL in ids]
        for at in whole:
            known = data.user_ids if users[at] == ALL else data.item_ids
            if users[at] == items[at] or ALL in known:
                advice = f"Set listed.unit=pairs if {ALL} is an id." * (ALL in known)
                raise table.error(lines[kept[at]], "an id of its own", ALL, advice)
            for column, own in zip(
                () if marks[kept[at]].any() else narrowing, further, strict=False
            ):
                if (cell := own[kept[at]].as_py()) not in (None, "", ALL):
                    advice = f"{ALL} forgets all. If that is meant, empty the cell."
                    expected = f"nothing in {table.label(column)}"
                    raise table.error(lines[kept[at]], expected, shown(cell), advice)
            users[at], items[at] = ("", items[at]) if users[at] == ALL else (users[at], "")

    def place(at: int) -> str:
        return f"{table.origin}, {table.unit} {lines[kept[at]]}"

    return Entries(users, items, place, table.skipped, marks[kept] if single else None)


def _event_columns(table: RawTable, options: ListedOptions, log: Reading) -> Roles:
    """The list's time and basket. Only the log's own names count, and only in a log of events."""
    names = [plain(name) for name in table.names or ()]
    return {
        role: names.index(plain(name))
        for role, name in log.detail_columns.items()
        if log.ordered and options.unit == "auto" and role != "rating" and plain(name) in names
    }


def _marks(table: RawTable, single: Roles, cells: list[Column]) -> Array:
    """Each row's time and basket, as in a pattern. `_BLANK` where one cannot be read."""
    marks, found = np.zeros((len(table.lines), 2), np.uint64), dict(zip(single, cells, strict=True))
    for role in (role for role in single if role != "clock"):
        rows, ids = values.ids(found[role], f"{table.origin}, {table.label(single[role])},")
        own, blank = ids.keys[rows], rows == ids.find([""])
        if role == "time":
            moments = measured(role, found[role], table, single[role])
            if "clock" in single:
                moments = times.whole_days(moments) + times.within_day(found["clock"], table)
            own, blank = time_marks(moments), np.isnan(moments)
        own[blank], own[rows == ids.find([ALL])] = _BLANK, 0
        marks[:, int(role == "basket")] = own
    if "clock" in single and "time" not in single:
        marks[:, 0] = _BLANK
    return marks


def _narrowing(table: RawTable, roles: Roles, log: Reading) -> list[int]:
    """The list's further columns that the log has too, or may have."""
    others = [at for at, name in enumerate(table.names or ()) if name and at not in roles.values()]
    if log.other_columns is None:
        return others
    of_log = set(map(plain, log.other_columns))
    return [at for at in others if table.names and plain(table.names[at]) in of_log]


def _is_bare_header(table: Grid, options: ListedOptions, data: Interactions, log: Reading) -> bool:
    """A single row is a header only if it names a column, and is no id."""
    if table.names is not None or len(table.head) > 1 or options.header is False:
        return False
    cells, own = table.head[0].cells, _own_names(log)
    named = options.header or own & set(map(plain, cells)) or roles_named(cells, options)
    return bool(named) and not any(cell in data.user_ids or cell in data.item_ids for cell in cells)


def _roles(table: RawTable, options: ListedOptions, data: Interactions, log: Reading) -> Roles:
    """The columns to read: as the options say, else by the log's names, else by usual names."""
    wanted, single = _WANTED.get(options.unit, _BOTH), _event_columns(table, options, log)
    if table.form.day_first is None:
        table.form = replace(table.form, day_first=log.file_options.get("day_first"))
    as_in_log = _named_as_in(log, table)
    unset = {role: at for role, at in as_in_log.items() if getattr(options, role) is None}
    table.form = replace(table.form, **unset)  # type: ignore[arg-type]
    if single and ((named := columns.chosen(table, _BOTH)[0]) or "basket" in single):
        if len(named) == 1:
            _check_single(table, named, data, single.values())
        return named
    if table.width == 1 and options.unit != "pairs":
        role = next(iter(columns.chosen(table, _BOTH)[0]), None)
        if role and role not in wanted:
            held = f"{table.label(0)} holds {role}s"
            raise InputError(f"{table.origin}: {held}, and {options.unit} were asked for.")
        return {role or (wanted[0] if len(wanted) == 1 else _role_of(table, data)): 0}
    roles, _ = columns.chosen(table, wanted)
    if options.unit == "pairs" and table.width == 2 and len(roles) == 1:
        ((role, at),) = roles.items()
        return {role: at, "item" if role == "user" else "user": 1 - at}
    unnamed = table.names is None or (isinstance(table, Frame) and table.width == 2 and not roles)
    if unnamed and (options.unit != "auto" or not roles):
        if len(wanted) == 2:
            return _unnamed_pairs(table, bool(roles), data, log)
        usual = int(wanted == ("item",))
        return roles or {wanted[0]: _unnamed_single(table, wanted[0], usual, log)}
    if options.unit == "auto" and len(roles) == 1:
        _check_single(table, roles, data)
    if not roles or options.unit != "auto":
        columns.require(table, roles, wanted)
    return roles


def _named_as_in(log: Reading, table: RawTable) -> Roles:
    found: Roles = {}
    for spelling in (str, plain):
        names = [spelling(name) for name in table.names or ()]
        for role, (at, name) in log.columns.items():
            # pandas labels the columns of a log without a header by their positions.
            label = spelling(name or str(at))
            column = names.index(label) if label and label in names else None
            if column is not None and role not in found and column not in found.values():
                found[role] = column
    return found


def _unnamed_pairs(table: RawTable, told: bool, data: Interactions, log: Reading) -> Roles:
    """Without names, the user comes first, unless the rows are laid out like the log's."""
    usual = {"user": 0, "item": 1} if table.width == 2 else columns.of_interactions(table)
    usual = {role: usual[role] for role in _BOTH}
    own = {role: log.columns[role][0] for role in _BOTH} if log.columns else usual
    if table.width <= max(own.values()):
        own = {"user": 1, "item": 0} if own["item"] < own["user"] else usual
    if told or own == usual:
        return usual

    def found(roles: Roles) -> Any:
        rows = [row.cells + [""] * table.width for row in table.head]
        users, items = ([row[roles[role]].strip(ALL) for row in rows] for role in _BOTH)
        return Matches(Entries(users, items), data).known

    ours, theirs = found(usual), found(own)
    for fits in (np.all, np.any):
        if fits(ours) != fits(theirs):
            return usual if fits(ours) else own
    if not ours.any():
        return usual
    raise InputError(
        f"{table.origin} does not name its columns. The user could be in column {usual['user']}, "
        f"or in column {own['user']} as in the log. Name the columns, or set listed.user and "
        "listed.item to positions from 0."
    )


def _unnamed_single(table: RawTable, role: str, usual: int, log: Reading) -> int:
    if log.columns and log.columns["item"][0] < log.columns["user"][0]:
        raise InputError(
            f"{table.origin} does not name its columns, and the log has its items first. Set "
            f"listed.{role} to a position from 0."
        )
    return usual


def _check_single(
    table: RawTable, roles: Roles, data: Interactions, others: Collection[int] = ()
) -> None:
    """Pairs under an unusual name must not be taken for whole users, or whole items."""
    ((role, column),) = roles.items()
    other, ids = ("item", data.item_ids) if role == "user" else ("user", data.user_ids)
    for at in range(table.width):
        cells = table.sample(at)
        if at not in (column, *others) and cells and (ids.find(cells) >= 0).mean() > 0.5:
            raise InputError(
                f"{table.origin}: {table.label(at)} may hold {other}s. To forget pairs, set "
                f"listed.{other}={at}; to forget whole {role}s, set listed.unit={role}s."
            )


def _role_of(table: RawTable, data: Interactions) -> str:
    """An unnamed column is of users or of items, if only one of them has its ids."""
    names = id_texts(table.sample(0), table.origin)
    users, items = data.user_ids.find(names) >= 0, data.item_ids.find(names) >= 0
    only_users, only_items = (users & ~items).any(), (items & ~users).any()
    if only_users != only_items or not users.any():
        return "item" if only_items else "user"
    raise InputError(
        f"{table.origin} has ids that could be users or items. Set listed.unit=users or "
        "listed.unit=items, or start the file with a line `user` or `item`."
    )


def _check_ignored(table: Grid, read: set[int], data: Interactions) -> None:
    """A line that was passed over, as a title or a comment, must not be a deletion."""
    for line, name in _ids_by_line(table, data, lambda line: line not in read).items():
        raise InputError(
            f"{table.origin}, {table.unit} {line}: {shown(name)} is an id, but the line does not "
            "fit the others. Start the list with the line `user,item`, and give every row both "
            f"cells; one of them may be {ALL}."
        )


def _ids_by_line(table: Grid, data: Interactions, among: Callable[[int], bool]) -> dict[int, str]:
    """The lines that start with one of the data's ids, looking from the top of the file."""
    table.first_line, found = table.form.skip_rows + 1, {}
    for rows, lines in table.parsed():
        for at, line in enumerate(lines.tolist()):
            cells = rows[at].as_py() if among(line) else None
            if cells and any(cells) and cells != table.names:
                (name,) = id_texts([next((c for c in cells if c and c != ALL), ALL)], table.origin)
                if name in data.user_ids or name in data.item_ids:
                    found[line] = name
    return found
