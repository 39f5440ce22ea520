"""Separated text. PyArrow parses each block that is regular, and `csv` the others."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.files import limits, looks
from bench.data.files.grid import COMMENT, TOP_ROWS, Grid
from bench.data.files.names import roles_named
from bench.data.files.source import InputFile
from bench.data.files.table import HEAD_ROWS, Column, Row

#: Stands in for a separator of several characters, and for none.
_UNIT = "\x1f"
#: In order of preference: a file with semicolons may have decimal commas, but not the reverse.
SEPARATORS = {
    "colons": "::",
    "tab": "\t",
    "semicolon": ";",
    "pipe": "|",
    "comma": ",",
    "space": " ",
    "none": _UNIT,
}
_SPELLINGS = {**SEPARATORS, "\\t": "\t", "colon": ":", "spaces": " ", "whitespace": " "}
_SPACES_AND_DECIMAL_COMMA = re.compile(r"[^\s,]+\s+[^\s,]+\s+-?\d+(,\d+)?(\s+\d+)?").fullmatch
_SNIFFED_CHARACTERS = 1 << 18


class Text(Grid):
    """`single` says that one column is enough, so that spaces may be part of an id."""

    def __init__(self, source: InputFile, single: bool = False) -> None:
        super().__init__(source.origin, source.form)
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
        self.source = source
        lines = next(source.blocks()).decode().split("\n", HEAD_ROWS + self.form.skip_rows)[:-1]
        # Blanked rather than removed, so that the line numbers hold.
        lines[: self.form.skip_rows] = [""] * min(self.form.skip_rows, len(lines))
        hint = re.fullmatch(r'"?sep=(.)"?', lines[0])
        lines[0] = "" if hint else lines[0]
        given = self.form.separator or (hint[1] if hint else None)
        if given is None:
            self.separator = self._guess(lines, single)
        else:
            self.separator = _SPELLINGS.get(given.lower(), given)
        self.spaced = self.separator == " "
        self._carried = b""
        top = list(self._parsed("\n".join([*lines, ""]).encode(), 1))
        try:
            self.lay_out(top)
        except InputError:
            if self._carried:
                raise self._unclosed() from None
            raise

    def describe(self) -> str:
        name = next((k for k, v in SEPARATORS.items() if v == self.separator), repr(self.separator))
        return f"{self.source.encoding} text, separator {name}"

    def rows(self) -> Iterator[Row]:
        for block, line in self._blocks():
            yield from self._parsed(block, line)

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[list[Column], Ints]]:
        for block, line in self._blocks():
            regular = self._regular(block, line, columns)
            yield regular or self.gathered(self._parsed(block, line), columns)

    def _guess(self, lines: list[str], single: bool) -> str:
        lines = [line[:_SNIFFED_CHARACTERS] for line in lines if line.strip()]
        lines = [line for line in lines if not COMMENT.match(line)][: 2 * TOP_ROWS]
        scores = {_UNIT: (False, 0.5, 0.0, 0)}
        for separator in SEPARATORS.values():
            if separator == _UNIT or not any(separator in line for line in lines):
                continue
            rows = [next(self._reader([line], separator)) for line in lines]
            headers = (n for n, r in enumerate(rows[:TOP_ROWS]) if roles_named(r, self.form) > 1)
            at = next(headers, None)
            body = rows[len(rows) // 3 :] if at is None else rows[at:][-TOP_ROWS:]
            width, share = looks.usual(map(len, body))
            split = sum(len(row) > 1 for row in body) / len(body)
            if split >= 0.5:
                named = at is not None and len(rows[at]) == width
                scores[separator] = (named, round(split, 1), round(share, 1), width)
        # Names and dates hold spaces too, so spaces are the last resort.
        if " " in scores:
            commas = set(scores) == {_UNIT, ",", " "}
            if commas and looks.mostly(_SPACES_AND_DECIMAL_COMMA, lines[len(lines) // 3 :]):
                return " "
            if set(scores) == {_UNIT, "\t", " "} and scores[" "][1] > scores["\t"][1]:
                return " "  # Some rows have tabs, and the others spaces.
            alone = any(roles_named([line], self.form) for line in lines[:3]) and not scores[" "][0]
            only_named = [key for key, score in scores.items() if score[0]] == [" "]
            if not only_named and (single or alone or len(scores) > 2):
                del scores[" "]
        return max(scores, key=scores.__getitem__)

    def _reader(self, lines: Sequence[str], separator: str, strict: bool = False) -> Any:
        prepared: Iterator[str] = iter(lines)
        if separator == " ":
            prepared = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
        elif not _is_byte(separator):
            prepared = (line.replace(separator, _UNIT) for line in lines)
        return csv.reader(
            prepared,
            delimiter=separator if _is_byte(separator) else _UNIT,
            quoting=csv.QUOTE_MINIMAL if self.form.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    def _blocks(self) -> Iterator[tuple[bytes, int]]:
        """The text from `first_line` on, and the line at which each block starts."""
        line, self._carried = 1, b""
        for block in self.source.blocks():
            following = line + block.count(b"\n")
            if following > self.first_line:
                if line < self.first_line:
                    block, line = block.split(b"\n", self.first_line - line)[-1], self.first_line
                if self._carried:
                    block, line, self._carried = self._carried + block, self._carried_line, b""
                yield block, line
                if len(self._carried) > limits.LINE_BYTES:
                    break
            line = following
        if self._carried:
            raise self._unclosed()

    def _parsed(self, block: bytes, line: int) -> Iterator[Row]:
        """A block's filled rows. One that ends inside quotes is carried to the next block."""
        lines = io.StringIO(block.decode(), newline="\n").readlines()
        if b'"' in block:
            lines = [text.replace('"', "") if COMMENT.match(text) else text for text in lines]
        reader, start = self._reader([*lines, "\n"], self.separator), 0
        try:
            for cells in reader:
                end = reader.line_num
                if end - start > 1:
                    self._carried_line = line + start
                    if end > len(lines):
                        self._carried = "".join(lines[start:]).encode()
                        return
                    # A stray quote would swallow the rows up to the next one.
                    next(self._reader(lines[start:end], self.separator, strict=True))
                cells = [cell.strip() for cell in cells]
                if any(cells):
                    yield Row(line + start, cells)
                start = end
        except csv.Error:
            self._carried_line = line + start
            raise self._unclosed() from None

    def _unclosed(self) -> InputError:
        advice = f"If quotes are part of the text, set {self.form.named('quotes')}=false."
        return self.error(self._carried_line, "a closing quotation mark", "none", advice)

    def _regular(
        self, block: bytes, line: int, columns: Sequence[int]
    ) -> tuple[list[Column], Ints] | None:
        """The columns, if each line is blank or one row of the usual width."""
        separator = self.separator.encode()
        if not _is_byte(self.separator):
            block, separator = block.replace(separator, _UNIT.encode()), _UNIT.encode()
        if self.spaced and (b"\t" in block or b"  " in block):
            return None
        if self.form.quotes and b'"' in block:
            last = block[block.rfind(b"\n", 0, -1) + 1 :]
            if last.count(b'"') % 2 or separator + b' "' in block or b'\n "' in block:
                return None
        raw = np.frombuffer(block, np.uint8)
        starts = np.concatenate([[0], np.flatnonzero(raw == ord("\n"))[:-1] + 1])
        initials = raw[starts]
        marked = starts[np.isin(initials, list(b"#%/`"))].tolist()
        if any(COMMENT.match(block[at : at + 3].decode("latin-1")) for at in marked):
            return None
        width = max(self.width, looks.usual(len(row.cells) for row in self.head)[0])
        names = [str(at) for at in range(width)]
        wanted = [*(names[at] for at in columns), *names[self.width :]]
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(block),
                arrow_csv.ReadOptions(column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=separator.decode(), quote_char='"' if self.form.quotes else False
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.string()),
                    include_columns=wanted,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        lines = (line + np.flatnonzero(initials != ord("\n"))).astype(np.int32)
        arrays = table.columns
        overflow = any(pc.any(pc.not_equal(extra, "")).as_py() for extra in arrays[len(columns) :])
        return None if overflow or len(lines) != len(table) else (arrays[: len(columns)], lines)


def _is_byte(separator: str) -> bool:
    return len(separator.encode()) == 1 and separator not in '"\r\n'
