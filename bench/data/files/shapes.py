"""Whether a file has a row per pair, a list per user, or a column per item."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import InputError
from bench.data.files import looks
from bench.data.files.grid import Grid
from bench.data.files.names import plain, rank
from bench.data.files.raw_table import Column, RawTable, Row, shown

#: No table without a header is taken to have more columns than this.
_TABLE_COLUMNS = 8


def shape_of(table: RawTable, like: str | None = None) -> str:
    """One of table, lists and wide. `like` settles a doubt: a test file is like its training."""
    form = table.form
    if form.format != "auto":
        return form.format if form.format in ("lists", "wide") else "table"
    if table.names is not None:
        return _of_named(table, table.names)
    if not isinstance(table, Grid) or form.item is not None or not table.has_columns:
        return "table"
    rows = [row.cells[: looks.filled(row.cells)] for row in table.head]
    width, share = looks.usual(map(len, rows))
    once_each = len({cells[0] for cells in rows}) == len(rows)
    if table.width > _TABLE_COLUMNS and count_column(table) is not None:
        return "wide"
    if like == "lists" or (once_each and _packed(table)):
        return "lists"
    if max(map(len, rows)) <= 2:
        return "table"
    later = [table.sample(at) for at in range(2, min(table.width, _TABLE_COLUMNS))]
    measured = any(looks.times(cells) or any(map(looks.fraction, cells)) for cells in later)
    repeats = sum(len(set(cells[1:])) < len(cells) - 1 for cells in rows) > len(rows) / 2
    if table.width > _TABLE_COLUMNS and repeats and all(map(looks.ratings, filter(None, later))):
        raise _doubt(table, "a column per item", "wide")
    ragged = share < 0.9 and (len(rows) < 3 or len({len(cells) for cells in rows[:-1]}) > 1)
    numeric = [looks.mostly(looks.number, table.sample(at), 0.5) for at in range(1, 3)]
    if measured or numeric[0] != numeric[1]:
        return "table"
    if ragged and once_each:
        return "lists"
    if ragged and len(set(map(len, rows))) > 2:
        raise _doubt(table, "`user item item ...`", "lists")
    if not once_each or like == "table" or any(map(looks.ratings, later[:1])):
        return "table"
    worded_items = not numeric[1] and not set(table.sample(1)).isdisjoint(table.sample(2))
    if worded_items or (width > _TABLE_COLUMNS and not repeats):
        return "lists"
    stars = looks.mostly(re.compile(r"-?\d|10").fullmatch, table.sample(2), 0.6)
    if not table.spaced and width <= 4 and (stars or looks.ratings(table.sample(0))):
        return "table"
    raise _doubt(table, "`user item item ...`", "lists")


def _of_named(table: RawTable, names: list[str]) -> str:
    if table.form.item is not None:
        return "table"
    items = [at for at, name in enumerate(names[:200]) if rank(name, "item") is not None]
    if isinstance(table, Grid) and items == [1] and len(names) == 2:
        plural = plain(names[1]).endswith(("s", "list", "sequence")) or names[1].endswith("_seq")
        longer = any(looks.filled(row.cells) > 2 for row in table.head)
        if plural and (longer or _packed(table)):
            return "lists"
    measures = any(rank(name, role) is not None for name in names for role in ("rating", "time"))
    by_user = not names[0] or rank(names[0], "user") is not None
    if by_user and len(names) > 3 and not items and not measures:
        cells = [cell for at in range(1, min(len(names), 50)) for cell in table.sample(at)[:50]]
        gaps = any(not all(row.cells) or len(row.cells) < len(names) for row in table.head)
        if len(set(table.sample(0))) == len(table.head) and gaps and looks.ratings(cells):
            return "wide"
    return "table"


def _packed(table: RawTable) -> bool:
    """Two columns, of which the second holds several ids."""
    narrow = all(looks.filled(row.cells) <= 2 for row in table.head)
    return narrow and looks.mostly(looks.id_list, table.sample(1), 0.5)


def _doubt(table: RawTable, what: str, name: str) -> InputError:
    option = table.form.named("format")
    line, cells = table.head[0]
    return InputError(
        f"{table.origin}, {table.unit} {line}: {shown(' '.join(cells))} could be a row of a table "
        f"(user, item, rating, ...) or {what}. Set {option}=table or {option}={name}."
    )


def count_column(table: RawTable) -> str | None:
    """The mark of unrated cells, if the first column counts each row's other cells (Jester)."""
    rows = [row.cells for row in table.head[:200]]
    mark = Counter(cell for cells in rows for cell in cells[1:]).most_common(1)
    if mark and all(
        cells[0] == str(len(cells) - 1 - cells[1:].count(mark[0][0])) for cells in rows
    ):
        return mark[0][0]
    return None


class Lists(RawTable):
    """Rows of `user item item ...`, seen as a table of two columns."""

    has_columns = False

    def __init__(self, grid: Grid) -> None:
        super().__init__(grid.origin, grid.form, grid.description, grid.unit)
        self.grid, self.ignored, self.width = grid, grid.ignored, 2
        self.not_ids, self.long_numbers = grid.not_ids, grid.long_numbers
        self.head = [Row(line, [cells[0], " ".join(cells[1:])]) for line, cells in grid.head]

    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        packed = _packed(self.grid) and not self.grid.spaced
        for rows, lines in self.grid.data_rows():
            lists = pc.list_slice(rows, 1)
            if packed:
                lists = pc.split_pattern_regex(pc.binary_join(lists, " "), r"[\s,;|\[\]'\"]+")
            filled = pc.not_equal(lists.flatten(), "")
            items, owners = (
                lists.flatten().filter(filled),
                lists.value_parent_indices().filter(filled),
            )
            self.ignored["itemless"] += len(rows) - len(owners.unique())
            yield [pc.list_element(rows, 0).take(owners), items, pa.array(lines[owners])]
