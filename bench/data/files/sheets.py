"""Excel workbooks, .xlsx and .xls."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

from bench.core.errors import InputError, unknown
from bench.data.files import limits
from bench.data.files.grid import TOP_ROWS, Grid
from bench.data.files.names import roles_named
from bench.data.files.source import InputFile
from bench.data.files.table import HEAD_ROWS, Row
from bench.data.files.values import as_written

#: The visible sheets by name, each as a function that gives its rows of values.
Sheets = dict[str, Callable[[], Iterable[Iterable[Any]]]]
#: What a cell takes as a Python string in a list.
_CELL_BYTES = 64


class Sheet(Grid):
    """The sheet that the options name, else the first that names its columns, else the first."""

    unit = "row"

    def __init__(self, source: InputFile) -> None:
        super().__init__(source.origin, source.form)
        opened = _xlsx if source.kind == "xlsx" else _xls
        try:
            with opened(source) as sheets:
                self.title = self._choose(sheets)
                self._rows = list(self._filled(sheets[self.title]()))
        except InputError:
            raise
        except Exception as error:  # The libraries have no common error for a damaged file.
            raise InputError(f"{self.origin} is not a readable workbook: {error!r}.") from error
        self.lay_out(self._rows[: HEAD_ROWS + self.form.skip_rows])

    def describe(self) -> str:
        return f"workbook, sheet {self.title!r}"

    def rows(self) -> Iterator[Row]:
        for line, cells in self._rows:
            if line >= self.first_line:
                yield Row(line, cells + [""] * (self.width - len(cells)))

    def _choose(self, sheets: Sheets) -> str:
        if (wanted := self.form.member) is not None:
            if wanted not in sheets:
                raise unknown(f"sheet ({self.form.named('member')})", wanted, sheets)
            return wanted

        def fit(title: str) -> tuple[int, int]:
            top = list(islice(self._filled(sheets[title]()), TOP_ROWS))
            named = max((roles_named(row.cells, self.form) for row in top), default=0)
            return min(named, 2) * (len(top) > 1), min(sum(len(r.cells) > 1 for r in top), 2)

        return max(sheets, key=fit)

    def _filled(self, rows: Iterable[Iterable[Any]]) -> Iterator[Row]:
        count = 0
        for line, values in enumerate(rows, 1):
            cells = [as_written(value).strip() for value in values]
            count += len(cells)
            if line % HEAD_ROWS == 0:
                limits.check_memory(self.origin, count * _CELL_BYTES)
            if any(cells):
                yield Row(line, cells)


@contextmanager
def _xlsx(source: InputFile) -> Iterator[Sheets]:
    import openpyxl

    with source.seekable() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and extensions, which hold no data.
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            sheets: list[Any] = [s for s in book.worksheets if s.sheet_state == "visible"]
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs store a wrong size.
            yield {sheet.title: partial(sheet.iter_rows, values_only=True) for sheet in sheets}


@contextmanager
def _xls(source: InputFile) -> Iterator[Sheets]:
    import xlrd

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        return (
            xlrd.error_text_from_code[cell.value]
            if cell.ctype == xlrd.XL_CELL_ERROR
            else cell.value
        )

    def rows(sheet: Any) -> Iterator[Iterable[Any]]:
        return (map(value, row) for row in sheet.get_rows())

    with source.seekable() as file:
        book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO())
    yield {sheet.name: partial(rows, sheet) for sheet in book.sheets() if not sheet.visibility}
