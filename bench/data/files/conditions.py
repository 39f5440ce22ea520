"""Which rows are interactions: those that `where` chooses, less the unclicked ones and padding."""

import re
from typing import NamedTuple

import numpy as np

from bench.core.arrays import Mask
from bench.core.errors import InputError, unknown
from bench.data.files import columns, looks, values
from bench.data.files.names import plain
from bench.data.files.options import FileOptions, condition_of
from bench.data.files.raw_table import Column, RawTable

_FLAG = re.compile("(is|has|was)?(click|clicked|clk|label)").fullmatch
_NO, _YES = ["0", "-1", "0.0", "false", "no"], ["1", "1.0", "true", "yes"]


class Condition(NamedTuple):
    """A row is kept if its cell in `column` is among `cells`, or with `unless` if it is not."""

    column: int
    cells: list[str]
    unless: bool = True
    #: Whether a cell that no row has is a mistake.
    strict: bool = False
    #: What the rows that go are called.
    kind: str = "unchosen"

    def keeps(self, cells: Column, table: RawTable) -> Mask:
        rows, known = values.ids(cells, f"{table.origin}, {table.label(self.column)},")
        if self.strict and (absent := [cell for cell in self.cells if cell not in known]):
            raise unknown(f"value in {table.label(self.column)}", absent[0], known.names[:1000])
        if self.cells is _NO:  # On a longer scale, 0 is a rating.
            names = np.char.lower(known.names)
            return ~(np.isin(names, _NO) & np.isin(names, ["", *_NO, *_YES]).all())[rows]
        return np.isin(rows, known.find(self.cells), invert=self.unless)


def conditions_of(
    table: RawTable, roles: columns.Roles, options: FileOptions, held_out: bool
) -> list[Condition]:
    found = []
    for text in options.where:
        column, unless, cells = condition_of(text)
        if (at := columns.position(table, "where", column)) is None:
            raise InputError(f"{options.named('where')} needs a column; got {text!r}.")
        found.append(Condition(at, cells, unless, options.where_strict and not held_out))
    flags = [at for at, name in enumerate(table.names or ()) if _FLAG(plain(name))]
    if flags and not {one.column for one in found} & set(flags):
        found.append(Condition(flags[0], _NO, kind=f"{table.key(flags[0])}=0"))
    lists = [re.findall(r"[^\s,;|\[\]'\"]+", cell) for cell in table.sample(roles["item"])]
    for filler in looks.FILLERS if len(set(map(len, lists))) == 1 else ():
        marks = ["".join("x."[item == filler] for item in items) for items in lists]
        if any(".." in mark for mark in marks) and not any("." in m.strip(".") for m in marks):
            found.append(Condition(roles["item"], [filler], kind="padding"))
    return found
