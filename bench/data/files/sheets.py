"""Excel workbooks, .xlsx and .xls, which pandas reads."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from bench.core.arrays import Ints
from bench.core.errors import unknown
from bench.data.files.grid import TOP_ROWS, Grid
from bench.data.files.names import roles_named
from bench.data.files.source import InputFile
from bench.data.files.table import Column
from bench.data.files.values import as_written

_ENGINES: dict[str, Any] = {
    "xlsx": {"engine": "openpyxl"},
    "xls": {"engine": "xlrd", "engine_kwargs": {"logfile": io.StringIO()}},
}


class Sheet(Grid):
    """The sheet that the options name, else the first that names its columns, else the first."""

    def __init__(self, source: InputFile) -> None:
        import pandas as pd

        # The warnings are about styles and extensions, which hold no data.
        quiet = warnings.catch_warnings(action="ignore")
        with source.seekable("is not a readable workbook") as file, quiet:
            self.form, self._book = source.form, pd.ExcelFile(file, **_ENGINES[source.kind])
            titles = _visible(self._book)
            if (title := self.form.member or max(titles, key=self._fit)) not in titles:
                raise unknown(f"sheet ({self.form.named('member')})", title, titles)
            self._rows = pa.array(self._cells(title), pa.list_(pa.string()))
        super().__init__(source.origin, source.form, f"workbook, sheet {title!r}")
        self.first_line += self.form.skip_rows
        self.lay_out()

    def parsed(self) -> Iterator[tuple[Column, Ints]]:
        yield self._rows[self.first_line - 1 :], np.arange(self.first_line, len(self._rows) + 1)

    def _cells(self, title: str, rows: int | None = None) -> list[list[str]]:
        frame = self._book.parse(title, header=None, dtype=object, na_filter=False, nrows=rows)
        return [list(map(_text, row)) for row in frame.to_numpy()]

    def _fit(self, title: str) -> tuple[int, int]:
        top = list(filter(any, self._cells(title, 2 * TOP_ROWS)))
        named = max((roles_named(cells, self.form) for cells in top), default=0)
        return min(named, 2) * (len(top) > 1), min(sum(any(cells[1:]) for cells in top), 2)


def _text(value: Any) -> str:
    """A sheet keeps 15 digits of a number, and pandas would spell out the rest."""
    rounded = isinstance(value, int) and abs(value) >= 1e16 and float(value) == value
    return as_written(float(value) if rounded else value).strip()


def _visible(book: Any) -> list[str]:
    if book.engine == "xlrd":
        return [sheet.name for sheet in book.book.sheets() if not sheet.visibility]
    return [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
