"""Excel workbooks: openpyxl reads .xlsx, and xlrd reads .xls.

Both tell a cell with an error, such as #REF!, from an empty one, which python-calamine does not.
"""

import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from bench.core.arrays import Ints
from bench.core.errors import unknown
from bench.data.files import looks
from bench.data.files.grid import TOP_ROWS, Grid
from bench.data.files.names import roles_named
from bench.data.files.raw_table import Column
from bench.data.files.source import InputFile
from bench.data.files.values import as_written

#: The rows of values in each visible sheet, by its title.
Sheets = dict[str, Iterator[Iterable[Any]]]


class Sheet(Grid):
    """The sheet that the options name, else the first that names its columns, else the first."""

    not_ids = ("", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!")

    def __init__(self, source: InputFile) -> None:
        super().__init__(source.origin, source.form, "workbook")
        # The warnings are about styles and extensions, which hold no data.
        quiet = warnings.catch_warnings(action="ignore")
        with source.seekable("is not a readable workbook") as file, quiet:
            sheets = _xlsx(file) if source.kind == "xlsx" else _xls(file)
            tops = {
                title: self._texts(islice(rows, 2 * TOP_ROWS)) for title, rows in sheets.items()
            }
            title = self.form.member or max(tops, key=lambda title: self._fit(tops[title]))
            if title not in sheets:
                raise unknown(f"sheet ({self.form.named('member')})", title, sheets)
            rows = tops[title] + self._texts(sheets[title])
        width = max(map(len, rows), default=0)
        self._rows = pa.array((r + [""] * (width - len(r)) for r in rows), pa.list_(pa.string()))
        self.description += f", sheet {title!r}"
        self.first_line += self.form.skip_rows
        self.lay_out()

    def parsed(self) -> Iterator[tuple[Column, Ints]]:
        yield self._rows[self.first_line - 1 :], np.arange(self.first_line, len(self._rows) + 1)

    def _fit(self, rows: list[list[str]]) -> tuple[int, int]:
        top = list(filter(any, rows))
        named = max((roles_named(cells, self.form) for cells in top), default=0)
        return min(named, 2) * (len(top) > 1), min(sum(any(cells[1:]) for cells in top), 2)

    def _texts(self, rows: Iterable[Iterable[Any]]) -> list[list[str]]:
        """Rows as text, without the empty cells at their ends."""
        texts = []
        for row in map(list, rows):
            long = (v for v in row if isinstance(v, int | float) and abs(v) >= 1e15)
            self.long_numbers.update(map(as_written, long))
            cells = [as_written(value).strip() for value in row]
            texts.append(cells[: looks.filled(cells)])
        return texts


def _xlsx(file: IO[bytes]) -> Sheets:
    import openpyxl

    book: Any = openpyxl.load_workbook(file, read_only=True, data_only=True)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        sheet.reset_dimensions()  # Some programs store a wrong size.
    return {sheet.title: iter(sheet.values) for sheet in visible}


def _xls(file: IO[bytes]) -> Sheets:
    import xlrd  # type: ignore[import-untyped]

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        failed = cell.ctype == xlrd.XL_CELL_ERROR
        return xlrd.error_text_from_code[cell.value] if failed else cell.value

    book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO())
    visible = [sheet for sheet in book.sheets() if not sheet.visibility]
    return {sheet.name: (map(value, row) for row in sheet.get_rows()) for sheet in visible}
