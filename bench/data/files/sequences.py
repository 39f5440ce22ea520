"""Cells that hold several items, each of which becomes a row."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import InputError
from bench.data.files import looks
from bench.data.files.columns import Roles
from bench.data.files.names import plain, rank
from bench.data.files.raw_table import Column, RawTable

#: `item_list` and `itemList`, but not `playlist`.
_SAYS_SO = re.compile(r"(?i)(^|[\W_]|item|id|(?-i:(?=[LSH])))(list|seq|sequence|history)$").search


class Sequences(RawTable):
    """A table whose `split` columns hold lists. The items of `history` come before the `item`."""

    def __init__(self, table: RawTable, split: list[int], item: int, history: int | None) -> None:
        super().__init__(table.origin, table.form, table.description, table.unit)
        self.names, self.head, self.width = table.names, table.head, table.width
        self.checks, self.not_ids, self.error = table.checks, table.not_ids, table.error  # type: ignore[method-assign]
        self._table, self._split, self._item, self._history = table, split, item, history
        cells = table.sample(item if history is None else history)
        # Where a mark parts the items, a space may be part of an id.
        self._mark = "," if re.search(r"[,;|]", "".join(cells)) else " "

    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        more = [] if self._history is None else [self._history]
        for *cells, lines in self._table.batches([*columns, *more]):
            if more:
                at, earlier = columns.index(self._item), self._text(cells.pop())
                cells[at] = pc.binary_join_element_wise(earlier, self._text(cells[at]), self._mark)
            lists = zip(columns, cells, strict=True)
            yield [*(self._listed(c) if at in self._split else c for at, c in lists), lines]
        self.ignored += self._table.ignored
        self.skipped += self._table.skipped

    def _text(self, column: Column) -> Column:
        if hasattr(column.type, "value_field"):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), self._mark)
        return column.cast(pa.string()).fill_null("")

    def _listed(self, column: Column) -> Column:
        if hasattr(column.type, "value_field"):
            return column
        between = (
            r"[\s\[\]'\"]*[,;|][\s\[\]'\"]*" if self._mark == "," else r"[\[\]'\"]*\s[\s\[\]'\"]*"
        )
        texts = pc.utf8_trim(self._text(column), " ,;|[]'\"")
        return pc.split_pattern_regex(pc.if_else(pc.equal(texts, ""), None, texts), between)


def with_sequences(table: RawTable, roles: Roles) -> RawTable:
    """The table with its cells of several items split, or as it is if it has none."""
    wanted, item = getattr(table.form, "sequences", False), roles["item"]
    named, cells = table.form.named, table.sample(item)
    if wanted is False:
        return table
    lengths = {len(re.split(r"[\s,;|]+", cell)) for cell in cells}
    listed = looks.mostly(looks.id_list, cells, 0.3)
    if wanted or _named_so(table, item) or (listed and (len(lengths) > 1 or cells[0][0] == "[")):
        others = (at for role, at in roles.items() if role in ("rating", "time"))
        split = [at for at in others if _named_so(table, at) or _numbers(table.sample(at))]
        table.description += f", several items in each cell of {table.label(item)}"
        return Sequences(table, [item, *split], item, None)
    if listed:
        table.checks.append(
            f"the item {cells[0]!r} may be several. Set {named('sequences')}=true or false."
        )
    for at, name in enumerate(table.names or ()):
        words = (
            re.findall(r"[^\s,;|\[\]'\"]+", " ".join(table.sample(at)))
            if _named_so(table, at)
            else []
        )
        items = rank(name, "item") is not None or (
            plain(name).endswith("history") and not set(cells).isdisjoint(words)
        )
        if at in roles.values() or not (words and items) or table.form.item:
            continue
        if "time" in roles or "rating" in roles or getattr(table.form, "ordered", False):
            table.checks.append(
                f"{table.label(at)} lists more items, which are left out as they have no time or "
                f"rating. Choose with {named('item')}={name} or {named('item')}={table.key(item)}."
            )
            if getattr(table.form, "ordered", False) and "time" not in roles:
                raise InputError(f"{table.origin}: {table.checks[-1]}")
            break
        table.description += f", with the items listed in {table.label(at)}"
        return Sequences(table, [item], item, at)
    return table


def _named_so(table: RawTable, at: int) -> bool:
    return bool(table.names and _SAYS_SO(re.sub(r":(token|float)$", "", table.names[at])))


def _numbers(cells: list[str]) -> bool:
    return any(
        re.fullmatch(r"\[.*\]|[-\d.]+([ ,;|]+[-\d.]+){2,}|[-\d.]+[ ;|][-\d.]+", c) for c in cells
    )
