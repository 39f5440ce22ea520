"""The options that settle what a file does not tell."""

import re
import unicodedata
from dataclasses import dataclass
from typing import ClassVar, Literal

from bench.core.errors import InputError
from bench.core.options import option
from bench.data.merge import Filters


@dataclass(frozen=True)
class Form:
    """How any file is read. What is null is guessed."""

    #: The prefix under which messages name these options.
    section: ClassVar[str] = "file"
    #: Whether a message about a bad row may suggest `skip_bad_rows`.
    advise_skipping: ClassVar[bool] = True

    path: str | None = option(
        None, "the file; for interactions, also a folder or a pattern of parts"
    )
    format: Literal["auto", "table", "csv", "lists", "wide", "jsonl"] = option(
        "auto", "table or csv: a row per pair; lists: user item item ...; wide: a column per item"
    )
    separator: str | None = option(None, "comma, tab, semicolon, pipe, space, colons, or the text")
    encoding: str | None = option(None, "such as utf-8, utf-16 or cp1251")
    header: bool | None = option(None, "whether a row names the columns")
    skip_rows: int = option(0, "lines to ignore at the top", at_least=0)
    quotes: bool = option(True, "false reads quotation marks as ordinary characters")
    member: str | None = option(None, "the file in a zip archive, or the sheet of a workbook")
    user: int | str | None = option(None, "the user column: a name, or a position from 0")
    item: int | str | None = option(None, "the item column: a name, or a position from 0")
    day_first: bool | None = option(None, "whether 01/02/2024 is the first of February")
    skip_bad_rows: bool = option(False, "drop and count bad rows instead of stopping")

    def named(self, name: str) -> str:
        """An option as the user writes it."""
        return f"{self.section}.{name}"


@dataclass(frozen=True)
class FileOptions(Form):
    rating: int | str | None = option(None, "the rating column: a name, a position, or none")
    time: int | str | None = option(None, "the time column: a name, a position, or none")
    clock: int | str | None = option(None, "the column that orders the events of a day, or none")
    basket: int | str | None = option(None, "the column of orders or baskets, or none")
    decimal: Literal["auto", "point", "comma"] = option("auto", "the decimal mark")
    missing: str | None = option(None, "what marks an unrated cell of a wide matrix")
    test_path: str | None = option(None, "the test pairs, read with the same options")
    categories_path: str | None = option(None, "a file of items and their categories")
    category: int | str | None = option(None, "the category column of that file")
    min_rating: float | None = option(None, "keep only pairs rated at least this")
    core: int = option(0, "keep the k-core: users and items with at least k pairs", at_least=0)
    user_core: int | None = option(None, "k for users, if it differs", at_least=0)
    item_core: int | None = option(None, "k for items, if it differs", at_least=0)
    ordered: bool = option(False, "a log of events: keep repeats; without times, the order is time")
    where: tuple[str, ...] = option((), "keep the rows where COLUMN=VALUE|VALUE, or COLUMN!=VALUE")
    where_strict: bool = option(True, "refuse a value in `where` that no row has")
    sequences: bool | None = option(None, "whether a cell of the item column holds several items")

    @property
    def filters(self) -> Filters:
        cores = (self.core if k is None else k for k in (self.user_core, self.item_core))
        return Filters(self.min_rating, *cores)


def condition_of(text: str) -> tuple[str, bool, list[str]]:
    """Of one entry of `where`: its column, whether it leaves rows out, and its values."""
    if not (parts := re.fullmatch(r"(.+?)(!=|==?)(.*)", text)):
        raise InputError(f"file.where takes COLUMN=VALUE|VALUE or COLUMN!=VALUE; got {text!r}.")
    cells = [unicodedata.normalize("NFC", cell.strip()) for cell in parts[3].split("|")]
    return parts[1].strip(), parts[2] == "!=", cells
