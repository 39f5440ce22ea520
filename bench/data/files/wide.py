"""A matrix with a row per user and a column per item."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.files import columns, looks, values
from bench.data.files.options import FileOptions
from bench.data.files.raw_table import RawTable, flags, shown
from bench.data.files.shapes import count_column
from bench.data.ids import Ids
from bench.data.merge import Rows, compacted


def read_wide(table: RawTable, options: FileOptions) -> Rows:
    """Users and items without ids are numbered from 1."""
    counted = None if table.names or options.user is not None else count_column(table)
    owner = None if counted is not None else _user_column(table)
    rated = [at for at in range(counted is not None, table.width) if at != owner]
    if table.names:
        rated = [at for at in rated if table.names[at] or table.sample(at)]
    if not rated:
        raise table.error(table.head[0].line, "a column per item", "none")
    mark = counted if options.missing is None else options.missing
    cells, lines = table.read(rated if owner is None else [*rated, owner])
    owners: Ints
    if owner is None:
        owners, user_ids = np.arange(len(lines)), Ids(map(str, range(1, len(lines) + 1)))
    else:
        owners, user_ids = values.ids(cells.pop(), f"{table.origin}, {table.label(owner)},")
    # All cells as one column, so that one decimal mark is chosen for the whole matrix.
    chunks = [chunk for column in cells for chunk in values.undone(column).cast(pa.string()).chunks]
    flat = pa.chunked_array(chunks, pa.string())
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(flat.fill_null("")))
    gaps = pc.is_in(texts, pa.array([*looks.MISSING, (mark or "").lower()]))
    at = np.flatnonzero(~flags(gaps))
    items, rows = np.divmod(at, len(lines))
    filled = flat.take(at)
    table.lines, table.kept = lines[rows], table.kept[rows]
    ratings = values.numbers(filled, table)
    advice = f"If that marks an unrated cell, set {options.named('missing')}."
    table.require(np.isfinite(ratings), filled, "a rating or an empty cell", advice)
    table.require_ids(owners[rows], user_ids, "a user id")
    if mark is not None and looks.number(mark):
        table.kept &= ratings != float(mark.replace(",", ".").replace("−", "-"))
    elif mark is None and len(at) == len(flat):
        usual = Counter(cell for row in table.head for cell in row.cells).most_common(1)[0][0]
        raise InputError(
            f"{table.origin} has no empty cell. Say what marks an unrated one, as in "
            f"{options.named('missing')}={usual}, or {options.named('missing')}=none."
        )
    kept = table.good_rows()
    names = [table.names[at] for at in rated] if table.names else range(1, len(rated) + 1)
    item_rows, item_ids = values.ids(pa.chunked_array([list(map(str, names))]), table.origin)
    if any(cell in item_ids for cell in table.not_ids):
        raise InputError(f"{table.origin}: a column of ratings has no item id in the header.")
    users, user_ids = compacted(owners[rows[kept]], user_ids)
    items, item_ids = compacted(item_rows[items[kept]], item_ids)
    first = "users are numbered" if owner is None else f"user = {table.label(owner)}"
    first += "; column 0 counts the ratings" if counted is not None else ""
    note = f"A column per item; {first}; unrated = {shown(mark) if mark else 'empty'}."
    return Rows(users, items, user_ids, item_ids, ratings[kept], notes=(note,))


def _user_column(table: RawTable) -> int | None:
    found, unset = columns.chosen(table, ["user"])
    if not unset:
        return found.get("user")
    cells = table.sample(0)
    if table.names and not table.names[0]:
        return 0
    unique = len(set(cells)) == len(table.head)
    if unique and not any(map(looks.fraction, cells)):
        if table.names or len(cells) > 10 or not looks.mostly(looks.number, cells):
            return 0
        option = table.form.named("user")
        raise InputError(
            f"{table.origin}: the first column could be users or ratings. "
            f"Set {option}=0 or {option}=none."
        )
    return None
