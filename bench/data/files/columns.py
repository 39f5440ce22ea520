"""Which column plays which role: as the options say, else by name, else by content and order."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from bench.core.errors import InputError
from bench.data.files import looks, times
from bench.data.files.names import plain, rank
from bench.data.files.raw_table import RawTable, shown

INTERACTION = ("user", "item", "rating", "time", "clock", "basket")
_DURATION = re.compile("play|watch|dwell|stay|view|read|spent|duration|run|lead|wait|zone").search
#: The position of each role that the file has.
Roles = dict[str, int]


def chosen(table: RawTable, roles: Sequence[str]) -> tuple[Roles, list[str]]:
    """The roles that the options or the header settle, and those left to guess."""
    found: Roles = {}
    unset = []
    for role in roles:
        given = getattr(table.form, role, None)
        if given is None:
            unset.append(role)
        elif (at := position(table, role, given)) is not None:
            if other := next((r for r in found if found[r] == at), None):
                options = " and ".join(map(table.form.named, (other, role)))
                raise InputError(f"{options} both name {table.label(at)} of {table.origin}.")
            found[role] = at
    fits = sorted(
        (fit, roles.index(role), at)
        for role in unset
        for at, name in enumerate(table.names or ())
        if role != "clock"
        and (fit := rank(name, role)) is not None
        and (role in roles[:2] or table.sample(at))
    )
    for fit, order, at in fits:
        role = roles[order]
        if role in found or role not in unset or at in found.values():
            continue
        rival = next((other for f, o, other in fits if (f, o) == (fit, order) and other > at), None)
        if rival is not None and table.sample(rival) not in ([], table.sample(at)):
            if role == "time" and all(_date_part(table.sample(one)) for one in (at, rival)):
                unset.remove(role)
                table.checks.append(
                    f"{table.label(at)} and {table.label(rival)} seem to be parts of a date, so no "
                    f"time is read. Join them in one column, or set {table.form.named(role)}=none."
                )
                continue
            raise InputError(
                f"{table.origin}: {table.label(at)} (position {at}) and {table.label(rival)} "
                f"(position {rival}) could both be the {role}. Set {table.form.named(role)}."
            )
        found[role] = at
    return found, [role for role in unset if role not in found]


def of_interactions(table: RawTable) -> Roles:
    found, unset = chosen(table, INTERACTION)
    free = [at for at in range(table.width) if at not in found.values() and table.sample(at)]
    missing = [role for role in unset if role in ("user", "item")]
    if table.names is None:
        _by_content(table, found, unset, free)
    elif len(missing) == 1 and len(free := [at for at in free if table.names[at]]) == 1:
        found[missing[0]] = free[0]
    require(table, found, ("user", "item"))
    if table.names and "time" in unset:
        _dates_by_content(table, found)
    if table.names and getattr(table.form, "time", None) is None:
        _finest_time(table, found, "clock" in unset)
    return {role: found[role] for role in INTERACTION if role in found}


def require(table: RawTable, found: Roles, roles: Sequence[str]) -> None:
    missing = [role for role in roles if role not in found]
    if not missing:
        return
    named = table.form.named
    if table.width < 2:
        cell = (table.names or table.head[0].cells)[0]
        expected = f"columns for the {' and the '.join(roles)}"
        advice = f"If the separator is unusual, set {named('separator')}."
        raise table.error(table.head[0].line, expected, f"one column, {shown(cell)}", advice)
    raise InputError(
        f"{table.origin}: no column is known to be the {' or the '.join(missing)} among "
        f"{_listing(table)}. Set {' and '.join(map(named, missing))} to a name or a position "
        f"from 0. If that row is data, set {named('header')}=false; if there is a column per "
        f"item, {named('format')}=wide."
    )


def described(table: RawTable, roles: Roles) -> str:
    parts = [f"{role} = {table.label(at)}" for role, at in roles.items()]
    unused = [table.label(at) for at in range(table.width) if at not in roles.values()]
    if unused:
        parts.append(f"not used: {', '.join(unused[:8])}{', ...' if unused[8:] else ''}")
    return "; ".join(parts)


def _by_content(table: RawTable, found: Roles, unset: list[str], free: list[int]) -> None:
    """Without a header the order is user, item, rating, time, unless the cells say otherwise."""
    ids = [role for role in unset if role in ("user", "item")]
    if len(free) > len(ids):
        dated = [at for at in free if looks.mostly(looks.date, table.sample(at), 0.6)]
        stamped = [at for at in free[len(ids) :] if looks.times(table.sample(at))]
        if len(free) == len(ids) + 2 and not stamped:
            # Long numeric ids look like times too, but then the rating would come third.
            third, fourth = (looks.ratings(table.sample(at)) for at in free[-2:])
            stamped = [at for at in free if fourth and not third and looks.times(table.sample(at))]
        for at in (dated or stamped)[:1]:
            free.remove(at)
            if "time" in unset:
                found["time"] = at
    if ids and len(free) > len(ids):
        # A time or a rating where an id should be: only the user can tell which is which.
        extra = table.sample(free[len(ids)])
        for at in free[: len(ids)]:
            cells = table.sample(at)
            early_time = "time" not in found and looks.times(cells) and _varied(extra)
            early_rating = looks.ratings(cells) and not looks.mostly(looks.number, extra, 0.5)
            counter = at == 0 and cells[:9] == list("012345678") and len(free) > 3
            if looks.mostly(looks.fraction, cells, 0.3) and looks.ratings(cells):
                if "rating" in unset and not looks.ratings(extra):
                    free.insert(len(ids), free.pop(free.index(at)))
                    break
            elif early_time or ((early_rating or counter) and _varied(extra)):
                raise InputError(
                    f"{table.origin} has no header, and column {at} does not look like ids: "
                    f"{_listing(table)}. Set {table.form.named('user')} and "
                    f"{table.form.named('item')} to positions from 0."
                )
    found.update(zip(ids, free, strict=False))
    # A single bad cell must not pass a column of numbers off as text.
    numeric = [at for at in free[len(ids) :] if looks.mostly(looks.number, table.sample(at), 0.3)]
    numeric = [at for at in numeric if at or not looks.counter(table.sample(at))]
    numeric = [at for at in numeric if not _categories(table.sample(at))]
    places = [at for at in numeric if "user" in found and _places(table, at, found["user"])]
    numeric = [at for at in numeric if at not in places]
    fourth = table.width == 4 and numeric[int("rating" in unset) :] == [3]
    if "time" in unset and "time" not in found and fourth:
        found["time"] = numeric.pop()
    elif "time" in unset and places:
        found.setdefault("time", places[0])
    numeric = [at for at in numeric if len(set(table.sample(at))) > 1] or numeric[:1]
    if "rating" in unset and numeric:
        fitting = [at for at in numeric if looks.small(table.sample(at))]
        counts = not looks.mostly(re.compile(r"\d{4,}").fullmatch, table.sample(numeric[0]), 0.5)
        if fitting == numeric[:1] or (len(numeric) == 1 and (table.width <= 4 or counts)):
            found["rating"] = numeric[0]
        else:
            table.checks.append(
                f"no rating is read, as column {' or '.join(map(str, numeric))} could hold it or "
                f"something else. Set {table.form.named('rating')} to a position, or to none."
            )


def _dates_by_content(table: RawTable, found: Roles) -> None:
    """A column of dates is the time, unless it has a rival or describes the user or the item."""
    spare = [at for at in range(min(table.width, 200)) if at not in found.values()]
    dated = [at for at in spare if looks.mostly(looks.date, table.sample(at))]
    changing = [
        at for at in dated if not any(_fixed_by(table, at, found[r]) for r in ("user", "item"))
    ]
    if len(changing) == 1:
        found["time"] = changing[0]
    elif changing:
        table.checks.append(
            f"no time is read, as {' and '.join(map(table.label, changing))} all hold dates. Set "
            f"{table.form.named('time')} to one of them, or to none."
        )


def _finest_time(table: RawTable, found: Roles, may_add_clock: bool) -> None:
    """A day gives way to a full time that agrees with it, or else is joined by a time of day."""
    names = {at: plain(name) for at, name in enumerate(table.names or ()) if table.sample(at)}
    taken = [at for role, at in found.items() if role != "time"]
    named = [at for at in names if at not in taken and re.search("time|^ts$", names[at])]
    day = found.get("time")
    if day is None or not looks.times(table.sample(day)):
        dated = (at for at in names if at not in taken and re.search("date$|^day$", names[at]))
        day = next(
            (at for at in dated if np.nanmax(times.sampled(table, at), initial=0) > 31), None
        )
    if day is None or np.nansum((days := times.whole_days(times.sampled(table, day))) % times.DAY):
        return
    found["time"], finer = day, [at for at in named if at != day]
    for at in (at for at in finer if looks.times(table.sample(at))):
        if np.mean(np.abs(times.sampled(table, at) - days) < 2 * times.DAY) > 0.9:
            found["time"] = at
            return
    clocks = [at for at in finer if looks.mostly(times.CLOCK.fullmatch, table.sample(at))]
    if may_add_clock and (clocks := [at for at in clocks if not _DURATION(names[at])]):
        found["clock"] = clocks[0]


def _categories(cells: list[str]) -> bool:
    """Only zeros, or numbers among which a letter or a word recurs."""
    words = Counter(c for c in cells if c.isalpha() and c.lower() not in looks.MISSING)
    return set(cells) == {"0"} or max(words.values(), default=0) > 2


def _places(table: RawTable, column: int, user: int) -> bool:
    """Whether it counts the rows of each user."""
    seen, starts = Counter[str](), set()
    for cells in (row.cells for row in table.head if len(row.cells) > max(column, user)):
        starts.add(cells[column].isdecimal() and str(int(cells[column][:9]) - seen[cells[user]]))
        seen[cells[user]] += 1
    return starts in ({"0"}, {"1"}) and sum(count > 2 for count in seen.values()) > 1


def _fixed_by(table: RawTable, column: int, ids: int) -> bool:
    """Whether the ids repeat, and each always comes with the same value, as a birthday does."""
    rows = [(cells[ids], cells[column]) for _, cells in table.head if len(cells) > max(ids, column)]
    return len(set(rows)) == len(dict(rows)) <= len(rows) / 2


def _date_part(cells: list[str]) -> bool:
    return looks.mostly(re.compile(r"\d{1,4}|[A-Za-z]{3,9}").fullmatch, cells)


def _varied(cells: list[str]) -> bool:
    """Like ids, and unlike ratings or kinds of event."""
    return len(set(cells)) > 10 and not looks.ratings(cells) and not any(" " in c for c in cells)


def position(table: RawTable, role: str, given: int | str) -> int | None:
    """The column that the option `role` names; None for `none`."""
    names = table.names or []
    if isinstance(given, str):
        for spelling in (str, str.casefold, plain, lambda name: name.rpartition(".")[2]):
            if spelling(given) and spelling(given) in (spelled := list(map(spelling, names))):
                return spelled.index(spelling(given))
        if given.lower() == "none":
            return None
    if str(given).isdecimal() and int(given) < table.width:
        return int(given)
    raise InputError(
        f"{table.form.named(role)}={given} is not a column of {table.origin}, which has "
        f"{_listing(table)}. Give a name, or a position from 0 to {table.width - 1}."
    )


def _listing(table: RawTable) -> str:
    cells = table.names or table.head[0].cells
    listed = ", ".join(map(shown, cells[:20])) + (", ..." if cells[20:] else "")
    return listed if table.names else f"a first row of {listed}"
