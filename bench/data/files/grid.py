"""Rows of text cells, from a text file or a sheet: where the header is, and which rows are data."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from bench.core.arrays import Ints
from bench.data.files import limits, looks, values
from bench.data.files.names import roles_named
from bench.data.files.table import Column, RawTable, Row, shown

#: How far down a header is looked for.
TOP_ROWS = 50
_MARKS = ("#", "%", "//", "```")
#: A mark and a space start a comment for sure. `#12` may be an id.
COMMENT = re.compile(r"(#+|%+|//)([ \t]|$)|##|%%|```")
_MARKED_ID = re.compile(r"[#%][^\s\d]*\d\S*").fullmatch
_LONG_ID = 16
_ENCODED_ROWS = 2_000_000


class _Store:
    """A growing column. Long ids are encoded as they come, which costs time and saves memory."""

    def __init__(self, encoding: bool) -> None:
        self.encoding = encoding
        self.plain: list[Column] = []
        self.encoded: list[Column] = []

    def add(self, column: Column) -> None:
        self.plain += column.chunks
        if self.encoding and sum(map(len, self.plain)) >= _ENCODED_ROWS:
            self._encode()

    def whole(self) -> Column:
        if not self.encoded:
            return pa.chunked_array(self.plain, pa.string())
        self._encode()
        return pa.chunked_array(self.encoded)

    def _encode(self) -> None:
        texts, codes = values.distinct(pa.chunked_array(self.plain, pa.string()))
        self.encoded.append(pa.DictionaryArray.from_arrays(codes, texts))
        self.plain = []


class Grid(RawTable):
    #: Whether runs of spaces separate the cells, as in most files of lists.
    spaced = False
    first_line = 1

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """The filled rows from `first_line` on."""

    def lay_out(self, top: list[Row]) -> None:
        """Set the header and the head, from the first rows that are not blank."""
        top = [row for row in top if row.line > self.form.skip_rows]
        if not top:
            raise self.error(self.form.skip_rows + 1, "rows of data", "an empty file")
        self._marked_ids = sum(r.cells[0].startswith(_MARKS) for r in top) > len(top) / 2
        self.width = looks.usual(len(r.cells) for r in top if not COMMENT.match(r.cells[0]))[0]
        header, start = self._header_and_start(top)
        self.ignore("title or comment", start - (header is not None))
        self.head = [row for row in top[start:] if not self.is_comment(row.cells)]
        if not self.head:
            found = "only a header" if header else "only comments"
            raise self.error(top[-1].line + 1, "rows of data", found)
        self.first_line = top[start].line
        if header is None:
            self.width = looks.usual(looks.filled(row.cells) for row in self.head)[0]
            # A last column that is mostly empty is still a column.
            if (longest := max(looks.filled(row.cells) for row in self.head)) <= min(
                len(row.cells) for row in self.head
            ):
                self.width = longest
            return
        self.names = [re.sub(r"^(#|%|//)\s*(?=\w)", "", header[0]), *header[1:]]
        numbered = all(row.cells[0] == str(n) for n, row in enumerate(self.head, 1))
        if numbered and all(looks.filled(row.cells) == len(header) + 1 for row in self.head):
            self.names.insert(0, "")  # R does not name its column of row numbers.
        self.width = len(self.names)

    def is_comment(self, cells: list[str]) -> bool:
        if not cells[0].startswith(_MARKS):
            return False
        odd = looks.filled(cells) == 1 < self.width or len(cells) != self.width
        return bool(COMMENT.match(cells[0])) or (
            odd and not self._marked_ids and not _MARKED_ID(cells[0])
        )

    def read(self, columns: Sequence[int]) -> tuple[list[Column], Ints]:
        limits.check_columns(self.origin, self.width)
        self._short: list[Row] = []
        stores = [_Store(at < 2 and self._is_long(column)) for at, column in enumerate(columns)]
        lines, count = [], 0
        for arrays, numbers in self.batches(columns):
            count += len(numbers)
            limits.check_memory(self.origin, count * limits.ROW_BYTES)
            lines.append(numbers)
            for store, array in zip(stores, arrays, strict=True):
                store.add(array)
        every = np.concatenate(lines)
        # Some programs leave out empty last cells. If only the last row does, it was cut off.
        if len(self._short) == 1 and self._short[0].line == every[-1]:
            self._misfit(self._short[0])
            every = every[:-1]
        return [store.whole()[: len(every)] for store in stores], every

    def _is_long(self, column: int) -> bool:
        return sum(map(len, self.sample(column))) > _LONG_ID * len(self.head)

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[list[Column], Ints]]:
        yield self.gathered(self.rows(), columns)

    def gathered(self, rows: Iterable[Row], columns: Sequence[int]) -> tuple[list[Column], Ints]:
        """The columns of rows that may be irregular, row by row."""
        kept, lines, needed = [], [], max(columns) + 1
        for row in rows:
            cells = row.cells
            if self.is_comment(cells):
                self.ignore("title or comment")
            elif len(cells) < needed or any(cells[self.width :]):
                self._misfit(row)
            else:
                if len(cells) < self.width and len(self._short) < 2:
                    self._short.append(row)
                kept.extend([cells[at] for at in columns])
                lines.append(row.line)
        step = len(columns)
        arrays = [pa.chunked_array([kept[at::step]], pa.string()) for at in range(step)]
        return arrays, np.array(lines, np.int32)

    def _misfit(self, row: Row) -> None:
        advice = ""
        if self.names is None:
            advice = f"For rows of `user item item ...`, set {self.form.named('format')}=lists."
        elif len(row.cells) > self.width:
            advice = "A cell that holds the separator must be in quotes."
        found = f"{len(row.cells)}: {shown(' | '.join(row.cells))}"
        self.bad_rows(row.line, f"{self.width} columns", found, advice)
        self.skipped += 1

    def _header_and_start(self, top: list[Row]) -> tuple[list[str] | None, int]:
        """The header's cells, if there is one, and the index of the first row of data."""
        rows = [row.cells for row in top]
        if self.form.header is not False:
            fits = []
            for at, cells in enumerate(rows[:TOP_ROWS]):
                if self.spaced and cells[0] in _MARKS:
                    cells = cells[1:]
                sure = not COMMENT.match(rows[at][0]) or len(cells) == self.width
                fits.append((roles_named(cells, self.form) * sure, len(cells) == self.width, cells))
            # A sentence split at its spaces may hold usual names by chance.
            at = max(range(len(fits)), key=lambda n: (fits[n][0] > 1, fits[n][1], fits[n][0]))
            data_above = any(self._like_data(cells) for cells in rows[:at])
            if fits[at][0] > 1 and not data_above:
                return fits[at][2], at + 1
        start = next((at for at in range(len(rows)) if not self._is_title(rows, at)), len(rows))
        if start == len(rows) or self.form.header is False:
            return None, start
        below = [cells for cells in rows[start + 1 :] if not self.is_comment(cells)]
        if self.form.header or self._is_header(rows[start], below):
            return rows[start], start + 1
        return None, start

    def _like_data(self, cells: list[str]) -> bool:
        full = len(cells) == looks.filled(cells) == self.width > 1 and not self.is_comment(cells)
        return full and all(any(c.isdigit() for c in cell) for cell in cells[:2])

    def _is_title(self, rows: list[list[str]], at: int) -> bool:
        cells, below = rows[at], rows[at + 1 : at + 1 + TOP_ROWS]
        if self.is_comment(cells):
            return True
        if at >= TOP_ROWS or not below or looks.number(cells[0]):
            return False
        width = looks.usual(map(looks.filled, below))[0]
        if width == 1:
            return roles_named(below[0], self.form) > 0 and not roles_named(cells, self.form)
        if looks.filled(cells) == 1:
            return not self.spaced or not any(c.isdigit() for c in cells[0])
        wordy = " " in cells[0] or (self.spaced and cells[0].rstrip(":").isalpha())
        numbered = looks.mostly(looks.number, [row[0] for row in below[len(below) // 2 :]])
        return wordy and numbered and looks.filled(cells) != width

    def _is_header(self, cells: list[str], below: list[list[str]]) -> bool:
        columns = [[row[at] for row in below if at < len(row)] for at in range(min(len(cells), 50))]
        # Below a matrix's item id are ratings, and one may well be the same number.
        ids = cells[: 1 if self.form.format == "wide" else 2]
        if any(cell and cell in column for cell, column in zip(ids, columns, strict=False)):
            # Data repeats its ids. Joined files repeat their header, but whole.
            return cells in below and roles_named(cells, self.form) > 0
        if not cells[0] and all(cells[1:]) and len(set(cells)) == len(cells) > 2:
            return all(columns[0])  # The corner of a matrix.
        if roles_named(cells[:1], self.form):
            return True
        if any(map(looks.value, cells)):
            return False
        if roles_named(cells, self.form) or cells == ["id"]:
            return True
        if self.form.format == "lists":
            return False
        worded = len(below) > 4 and not any(c.isdigit() for cell in cells for c in cell)
        for cell, column in zip(cells, columns, strict=False):
            column = [each for each in column if each]
            numbered = worded and all(any(c.isdigit() for c in each) for each in column)
            if cell.lower() not in looks.MISSING and (
                looks.mostly(looks.value, column) or (column and numbered)
            ):
                return len(cells) > 1
        return False
