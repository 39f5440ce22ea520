"""What every form of file becomes: columns of cells that know their lines."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.arrays import Ints, Mask
from bench.core.errors import InputError
from bench.data.files import limits
from bench.data.files.options import Form
from bench.data.ids import Ids

#: A PyArrow array, chunked or not.
Column: TypeAlias = Any
#: How many rows the guesses are made from.
HEAD_ROWS = 2000
#: Ids longer than this are dictionary-encoded while they are read, which saves memory.
_LONG_ID = 16


class NoRows(InputError):
    """A file is empty, which one part among several may be."""


class Row(NamedTuple):
    line: int
    cells: list[str]


def shown(value: object) -> str:
    """A value in a message: quoted, escaped and short."""
    text = "" if value is None else str(value)
    return repr(text if len(text) <= 80 else f"{text[:80]}...") if text else "nothing"


def flags(column: Column) -> Mask:
    return np.asarray(pc.fill_null(column, False), bool)


def matching(column: Column, pattern: str) -> Mask:
    return flags(pc.match_substring_regex(column, pattern))


class RawTable(ABC):
    """An opened file. Guesses are made from `names` and `head`, before the rest is read."""

    #: The line of each row, and whether the row counts as data. `read` sets both.
    lines: Ints = np.arange(HEAD_ROWS)
    kept: Mask
    #: Cells that cannot be an id. A workbook adds its error values.
    not_ids: tuple[str, ...] = ("",)
    #: Whether its columns are the file's own, and not made from lists or headings.
    has_columns = True

    def __init__(self, origin: str, form: Form, description: str, unit: str = "row") -> None:
        self.origin, self.form, self.description, self.unit = origin, form, description, unit
        self.names: list[str] | None = None
        self.head: list[Row] = []
        self.width = 0
        #: The rows that were passed over, by kind.
        self.ignored: Counter[str] = Counter()
        #: Bad rows that were dropped on request.
        self.skipped = 0
        #: Doubts about how it is read, each with the option that settles it.
        self.checks: list[str] = []
        #: The cells of a workbook that are numbers of more digits than it keeps.
        self.long_numbers: set[str] = set()

    @abstractmethod
    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        """These columns, followed by the line of each row, for some rows at a time."""

    def read(self, columns: Sequence[int]) -> tuple[list[Column], Ints]:
        """These columns in full, and the line of each row."""
        if self.width > limits.COLUMNS:
            found = f"{self.width:,} columns, and the limit is {limits.COLUMNS:,}"
            raise InputError(f"{self.origin} has {found}. Save it with one row per interaction.")
        sizes = [sum(map(len, self.sample(at))) for at in columns[:2]]
        parts, batches = [], map(self._exploded, self.batches(columns))
        while group := list(islice(batches, 64)):
            part = pa.concat_tables(group)
            for at, size in enumerate(sizes):
                if size > _LONG_ID * len(self.head) and part[at].type == pa.string():
                    part = part.set_column(at, "", part[at].combine_chunks().dictionary_encode())
            parts.append(part)
            limits.check_memory(self.origin, sum(map(len, parts)) * limits.ROW_BYTES)
        if not any(parts):
            raise self._no_data()
        *arrays, lines = pa.concat_tables(parts).columns
        self.lines, self.kept = lines.to_numpy(), np.ones(len(lines), bool)
        return arrays, self.lines

    def _exploded(self, batch: list[Column]) -> Any:
        """A row with a list, such as a user's items, becomes one row for each element."""
        lists = {at: each for at, each in enumerate(batch) if hasattr(each.type, "value_field")}
        if lists:
            lengths = [pc.list_value_length(each).fill_null(0) for each in lists.values()]
            if (uneven := np.ptp(lengths, axis=0) > 0).any():
                line = batch[-1][uneven.argmax()].as_py()
                raise self.error(line, "lists of one length", "different lengths")
            parents = np.repeat(np.arange(len(uneven)), lengths[0])
            batch = [
                pc.list_flatten(each) if at in lists else each.take(parents)
                for at, each in enumerate(batch)
            ]
        return pa.table(batch, [""] * len(batch))

    def label(self, column: int) -> str:
        named = self.names and self.names[column]
        return f"column {shown(named)}" if named else f"column {column}"

    def key(self, column: int) -> str:
        """How an option names this column."""
        return (self.names and self.names[column]) or str(column)

    def sample(self, column: int) -> list[str]:
        """The filled cells among the first rows."""
        return [r.cells[column] for r in self.head if column < len(r.cells) and r.cells[column]]

    def error(self, line: int, expected: str, found: str, advice: str = "") -> InputError:
        text = f"{self.origin}, {self.unit} {line}: expected {expected}, found {found}. {advice}"
        return InputError(text.rstrip())

    def no_rows(self, line: int, found: str) -> NoRows:
        return NoRows(str(self.error(line, "rows of data", found)))

    def reject(self, lines: Any, expected: str, found: str, advice: str = "") -> None:
        """Stop at the first of these bad rows, or count them if the user asked to drop them."""
        if not self.form.skip_bad_rows:
            skipping = f"{self.form.named('skip_bad_rows')}=true drops and counts such rows."
            advice = f"{advice} {skipping}".lstrip() if self.form.advise_skipping else advice
            raise self.error(lines[0], expected, found, advice)
        self.skipped += len(lines)

    def require(self, good: Mask, cells: Column, expected: str, advice: str = "") -> None:
        """Reject the rows that were read and are not good."""
        if (bad := self.kept & ~good).any():
            self.reject(self.lines[bad], expected, shown(cells[bad.argmax()].as_py()), advice)
            self.kept &= good

    def require_ids(self, rows: Ints, ids: Ids, expected: str) -> None:
        """Reject the rows that were read and have no id. `rows` are indices into `ids`."""
        long = sorted(self.long_numbers.intersection(ids.names)) if self.long_numbers else []
        if long and all(cell.endswith("0") or not cell.isdecimal() for cell in long):
            raise InputError(
                f"{self.origin}: {expected} is a number such as {long[0]}, and a workbook keeps "
                "only 15 digits, so ids may have merged. Export the ids again, as text."
            )
        wrong = [ids.names.index(cell) for cell in self.not_ids if cell in ids.names]
        if wrong and (bad := self.kept & np.isin(rows, wrong)).any():
            self.reject(self.lines[bad], expected, shown(ids[rows[bad.argmax()]]))
            self.kept &= ~bad

    def good_rows(self) -> Mask | slice:
        if not self.kept.any():
            raise self._no_data()
        return slice(None) if self.kept.all() else self.kept

    def _no_data(self) -> InputError:
        return InputError(f"{self.origin}: expected rows of data, found no good one.")
