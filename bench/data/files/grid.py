"""Rows of text cells, from a text file or a sheet: where the header is, and which rows are data."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.arrays import Ints, Mask
from bench.data.files import looks
from bench.data.files.names import roles_named
from bench.data.files.raw_table import HEAD_ROWS, Column, RawTable, Row, flags, shown

#: How far down a header is looked for.
TOP_ROWS = 50
_MARKS = ("#", "%", "//", "```")
_MARKED_ID = re.compile(r"[#%][^\s\d]*\d\S*").fullmatch


class Grid(RawTable):
    #: Whether runs of spaces separate the cells, as in most files of lists.
    spaced = False
    first_line = 1

    @abstractmethod
    def parsed(self) -> Iterator[tuple[Column, Ints]]:
        """Batches of rows from `first_line` on, as lists of trimmed cells, with their lines."""

    def lay_out(self) -> None:
        """Set the header and the head, from the first rows that are not blank."""
        top: list[Row] = []
        for rows, lines in self.parsed():
            filled = np.flatnonzero(_filled(rows))[:HEAD_ROWS]
            top += map(Row, lines[filled].tolist(), rows.take(filled).to_pylist())
            if len(top) > 4 * TOP_ROWS:
                break
        if not top:
            raise self.no_rows(self.form.skip_rows + 1, "an empty file")
        self._marked_ids = sum(r.cells[0].startswith(_MARKS) for r in top) > len(top) / 2
        self.width = looks.usual(len(r.cells) for r in top if not looks.comment(r.cells[0]))[0]
        header, start = self._header_and_start(top)
        self.ignored["title or comment"] = start - (header is not None)
        self.head = [row for row in top[start:] if not self.is_comment(row.cells)]
        if not self.head:
            found = "only a header" if header else "only comments"
            raise self.no_rows(top[-1].line + 1, found)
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
        if not cells[0].startswith(_MARKS) or cells[0] in self.not_ids:
            return False
        odd = looks.filled(cells) == 1 < self.width or len(cells) != self.width
        return bool(looks.comment(cells[0])) or (
            odd and not self._marked_ids and not _MARKED_ID(cells[0])
        )

    def data_rows(self) -> Iterator[tuple[Column, Ints]]:
        """As `parsed`, without blank rows and comments."""
        for rows, lines in self.parsed():
            data = rows.value_lengths().to_numpy() > 0
            initials = pc.utf8_slice_codeunits(
                rows.values.take(rows.offsets[:-1].filter(data)), 0, 1
            )
            odd = np.flatnonzero(data)[flags(pc.is_in(initials, pa.array(["", *"#%/`"])))]
            data[odd] = _filled(rows.take(odd))
            for at in odd[data[odd]]:
                data[at] = not self.is_comment(rows[at].as_py())
                self.ignored["title or comment"] += int(not data[at])
            yield rows if data.all() else rows.filter(data), lines[data]

    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        self._short: list[Row] = []
        for rows, lines in self.data_rows():
            starts, widths = rows.offsets.to_numpy()[:-1], rows.value_lengths().to_numpy()
            bad, long = widths <= max(columns), widths > self.width
            bad[long] = _filled(pc.list_slice(rows.filter(long), self.width))
            if bad.any():
                self._reject(lines[bad], rows[bad.argmax()].as_py())
            short = np.flatnonzero(~bad & (widths < self.width))[:2]
            self._short += [Row(lines[at], rows[at].as_py()) for at in short]
            yield [*(rows.values.take(starts[~bad] + at) for at in columns), pa.array(lines[~bad])]

    def read(self, columns: Sequence[int]) -> tuple[list[Column], Ints]:
        arrays, lines = super().read(columns)
        # Some programs leave out empty last cells. If only the last row does, it was cut off.
        if [row.line for row in self._short] == [lines[-1]]:
            self._reject(lines[-1:], self._short[0].cells)
            self.kept[-1] = False
        return arrays, lines

    def _reject(self, lines: Ints, cells: list[str]) -> None:
        advice = "A cell that holds the separator must be in quotes." * (len(cells) > self.width)
        if self.names is None:
            advice = f"For rows of `user item item ...`, set {self.form.named('format')}=lists."
        found = f"{len(cells)}: {shown(' | '.join(cells))}"
        self.reject(lines, f"{self.width} columns", found, advice)

    def _header_and_start(self, top: list[Row]) -> tuple[list[str] | None, int]:
        """The header's cells, if there is one, and the index of the first row of data."""
        rows = [row.cells for row in top]
        if self.form.header is not False:
            fits = []
            for at, cells in enumerate(rows[:TOP_ROWS]):
                if self.spaced and cells[0] in _MARKS:
                    cells = cells[1:]
                sure = not looks.comment(rows[at][0]) or len(cells) == self.width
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
        if self.spaced and cells[0].isalpha() and _punctuated(cells):
            return not any(map(_punctuated, below))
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


def _punctuated(words: list[str]) -> bool:
    """Like a sentence that was split at its spaces."""
    return any(word.endswith((":", ",")) for word in words[:-1])


def _filled(rows: Column) -> Mask:
    return flags(pc.not_equal(pc.binary_join(rows, ""), ""))
