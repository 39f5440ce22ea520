"""A file of items and their categories."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.files import columns
from bench.data.files.options import Form
from bench.data.files.reader import open_table, read_fields, summary
from bench.data.files.source import InputFile
from bench.data.ids import Ids


@dataclass(frozen=True)
class CategoryForm(Form):
    category: int | str | None = None


def read_categories(path: Path, form: CategoryForm, items: Ids) -> tuple[dict[str, Ints], str]:
    """The item rows in each category, and a note. Without a header: the first and last column."""
    table = open_table(InputFile(path, form))
    roles, _ = columns.chosen(table, ("item", "category"))
    if 0 not in roles.values():
        roles.setdefault("item", 0)
    if (table.names is None or table.width == 2) and table.width - 1 not in roles.values():
        roles.setdefault("category", table.width - 1)
    columns.require(table, roles, ("item", "category"))
    fields = read_fields(table, roles, optional="category")
    (rows, listed), (codes, cells) = fields.ids["item"], fields.ids["category"]
    # RecBole separates the values of a sequence by spaces.
    spaced = table.names is not None and table.names[roles["category"]].endswith("_seq")
    split = re.compile(r"\s+" if spaced else r"[|;]").split
    rows = items.find(listed.names)[rows]
    groups = np.split(rows[np.argsort(codes)], np.cumsum(np.bincount(codes))[:-1])
    members = zip(cells.names, groups, strict=True)
    found = grouped((name.strip(), group) for cell, group in members for name in split(cell))
    if not found:
        raise InputError(
            f"{table.origin} gives no category for any item of the data: it has ids such as "
            f"{listed[0]!r}, and the data such as {items[0]!r}."
        )
    covered = len(np.unique(np.concatenate(list(found.values()))))
    note = f"{len(found):,} categories in {table.label(roles['category'])}"
    return found, f"{summary(table)} {note} cover {covered:,} of {len(items):,} items."


def grouped(members: Iterable[tuple[str, Ints]]) -> dict[str, Ints]:
    """The sorted item rows under each name. Rows of −1 and empty categories are left out."""
    parts = defaultdict(list)
    for name, rows in members:
        if name and (rows >= 0).any():
            parts[name].append(rows[rows >= 0])
    return {name: np.unique(np.concatenate(parts[name])) for name in sorted(parts)}
