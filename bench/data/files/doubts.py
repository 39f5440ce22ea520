"""Tests each guess against the data.

Where the evidence is against a guess, the file is refused. Where it only raises a doubt, the table
gets a `Check:` note that names the option which settles it. What an option has set is not doubted.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.files import looks
from bench.data.files.columns import Roles
from bench.data.files.names import plain, rank
from bench.data.files.raw_table import RawTable
from bench.data.ids import Ids, folded
from bench.data.merge import Rows

_COMPARED_IDS = 100_000
_NOBODY = {*looks.MISSING, "anonymous", "guest", "unknown"}
_REAL = re.compile(r"[-+−]?\d+[.,]\d*[1-9]\d*").fullmatch
_KIND_NAMES = re.compile(r"event|action|behaviou?r|kind|type").search


def check_columns(table: RawTable, roles: Roles) -> None:
    """What the first rows tell, before the rest is read."""
    for role in _by_position(table, roles):
        cells = table.sample(roles[role])
        if table.width > 2 and looks.mostly(_REAL, cells, 0.6):
            raise InputError(
                f"{table.origin}: {table.label(roles[role])} holds real numbers such as "
                f"{next(filter(_REAL, cells))}, so it is hardly the {role}. Set "
                f"{table.form.named(role)} to the right column's name, or its position from 0."
            )
    table.checks += [*_event_kinds(table, roles), *_ratings(table, roles)]


def check_rows(table: RawTable, roles: Roles, rows: Rows, *, held_out: bool) -> None:
    """What all rows tell. `held_out` rows are test pairs, of which a user may have just one."""
    columns = {"user": (rows.users, rows.user_ids), "item": (rows.items, rows.item_ids)}
    for role, (_, ids) in columns.items():
        table.checks += _spellings(role, ids)
    if held_out:
        return
    placed, named = _by_position(table, roles), table.form.named
    for role, (column, ids) in columns.items():
        if getattr(table.form, role) is None:
            table.checks += _dominant(table, roles, role, column, ids)
        if role in placed and table.width > 2:
            table.checks += _not_ids(table, roles, role, rows, column, ids)
    if len(placed) == 2 and 2 * len(rows.user_ids) < len(rows.item_ids):
        table.checks.append(
            f"there are {len(rows.user_ids):,} users for {len(rows.item_ids):,} items. If the item "
            f"comes first, set {named('user')}={roles['item']} {named('item')}={roles['user']}; "
            f"if not, {named('user')}={roles['user']}."
        )
    guessed = getattr(table.form, "time", None) is None
    if guessed and rows.times is not None and len(rows.times) > 2 and not np.ptp(rows.times):
        table.checks.append(f"all times are equal. Set {named('time')} to another, or none.")


def _by_position(table: RawTable, roles: Roles) -> list[str]:
    """The id columns that neither an option nor a header names."""
    unset = [role for role in ("user", "item") if getattr(table.form, role) is None]
    names = table.names
    unnamed = [role for role in unset if not names or rank(names[roles[role]], role) is None]
    return unnamed if table.has_columns else []


def _not_ids(
    table: RawTable, roles: Roles, role: str, rows: Rows, column: Ints, ids: Ids
) -> Iterator[str]:
    label, option = table.label(roles[role]), table.form.named(role)
    if len(ids) == len(column) and looks.counter([ids[row] for row in column[:1000].tolist()]):
        yield f"the {role}, {label}, counts the rows. If it is no id, set {option}."
    if "time" not in roles and looks.times(table.sample(roles[role])):
        yield f"the {role}, {label}, looks like times. If it is, set {option}."
    if len(ids) <= 10:
        other = rows.item_ids if role == "user" else rows.user_ids
        stars = rows.ratings is None and looks.small(ids.names) and len(other) >= 2 * len(ids) > 4
        values = () if rows.ratings is None else np.unique(rows.ratings[:10_000])
        if stars or len(values) > 10 * len(ids):
            yield f"only {len(ids)} {role}s. If they are ratings, set {option}."


def _dominant(table: RawTable, roles: Roles, role: str, column: Ints, ids: Ids) -> Iterator[str]:
    """One id that has most of the rows, or a mark for a missing value that has many."""
    counts = np.bincount(column)
    name, count = ids[int(counts.argmax())], int(counts.max())
    marked = name.lower() in _NOBODY and count >= max(2, len(column) / 10)
    if marked or (count > len(column) / 2 >= 10 and len(ids) > 2):
        spare = (n for at, n in enumerate(table.names or ()) if at not in roles.values())
        other = next((name for name in spare if rank(name, role) is not None), "COLUMN")
        yield (
            f"the {role} {name!r} has {count / len(column):.0%} of the rows. If that stands for an "
            f"unknown {role}, set {table.form.named(role)}={other}, or drop those rows with "
            f"'{table.form.named('where')}={table.key(roles[role])}!={name}'."
        )


def _ratings(table: RawTable, roles: Roles) -> Iterator[str]:
    if table.names or "rating" not in roles or getattr(table.form, "rating", None) is not None:
        return
    option = table.form.named("rating")
    if looks.mostly(re.compile(r"\d{5,}").fullmatch, table.sample(roles["rating"])):
        yield f"the rating, column {roles['rating']}, looks like ids. If so, set {option}=none."
    elif "time" in roles and getattr(table.form, "time", None) is None:
        cells, at = table.sample(roles["time"]), roles["time"]
        if looks.ratings(cells) and looks.small(cells):
            yield f"the time, column {at}, looks like ratings. If so, set {option}={at}."


def _event_kinds(table: RawTable, roles: Roles) -> Iterator[str]:
    """An unused column of a few words, which differ between the rows of one pair."""
    spare = [at for at in range(min(table.width, 50)) if at not in roles.values()]
    for at in [] if getattr(table.form, "where", ()) else spare:
        kinds = Counter(table.sample(at))
        named = table.names and _KIND_NAMES(plain(table.names[at]))
        if not (named or "rating" in roles or not table.names) or not 1 < len(kinds) <= 8:
            continue
        of_pair = defaultdict(set)
        for _, cells in table.head:
            if len(cells) > max(at, *roles.values()) and cells[at]:
                of_pair[cells[roles["user"]], cells[roles["item"]]].add(cells[at])
        words = all(re.fullmatch(r"[^\W\d]([^\W\d]|[ -]){0,30}", kind) for kind in kinds)
        if (words or named) and any(len(seen) > 1 for seen in of_pair.values()):
            yield (
                f"{table.label(at)} seems to hold kinds of event ({', '.join(kinds)}), and a "
                "pair's rows of different kinds are merged. To keep one kind, set "
                f"'{table.form.named('where')}={table.key(at)}={kinds.most_common(1)[0][0]}'."
            )


def _spellings(role: str, ids: Ids) -> Iterator[str]:
    some = ids.names[:: 1 + len(ids) // 10_000]
    if rounded := next(filter(re.compile(r"\d([.,]\d+)?E\+\d\d").fullmatch, some), None):
        yield f"the {role} {rounded!r} looks like an id that Excel rounded."
    if all(re.fullmatch(r"\d+[.,]0+", name) for name in some):
        yield f"the {role}s were saved as decimals, and stay so: {some[0]!r}."
    name, count = Counter(map(folded, ids.names[:_COMPARED_IDS])).most_common(1)[0]
    if count > 1:
        yield f"{role}s that differ only in case, width or spaces stay apart: {name!r}."
