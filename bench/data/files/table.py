"""What every form of file becomes: columns of cells that know their lines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bench.core.arrays import Ints, Mask
from bench.core.errors import InputError
from bench.data.files.options import Form

#: A PyArrow array, chunked or not.
Column: TypeAlias = Any
#: How many rows the guesses are made from.
HEAD_ROWS = 2000


class Row(NamedTuple):
    line: int
    cells: list[str]


def shown(value: object) -> str:
    """A value in a message: quoted, escaped and short."""
    text = "" if value is None else str(value)
    return repr(text if len(text) <= 80 else f"{text[:80]}...") if text else "nothing"


class RawTable(ABC):
    """An opened file. Guesses are made from `names` and `head`, before the rest is read."""

    #: What `Row.line` counts.
    unit = "line"

    def __init__(self, origin: str, form: Form) -> None:
        self.origin, self.form = origin, form
        self.names: list[str] | None = None
        self.head: list[Row] = []
        self.width = 0
        #: The rows that were passed over, by kind.
        self.ignored: dict[str, int] = {}
        #: Bad rows that were dropped on request.
        self.skipped = 0

    @abstractmethod
    def describe(self) -> str:
        """The form of the file in a few words."""

    @abstractmethod
    def read(self, columns: Sequence[int]) -> tuple[list[Column], Ints]:
        """These columns in full, and the line of each row."""

    def label(self, column: int) -> str:
        named = self.names and self.names[column]
        return f"column {shown(named)}" if named else f"column {column}"

    def sample(self, column: int) -> list[str]:
        """The filled cells among the first rows."""
        return [r.cells[column] for r in self.head if column < len(r.cells) and r.cells[column]]

    def ignore(self, kind: str, count: int = 1) -> None:
        if count:
            self.ignored[kind] = self.ignored.get(kind, 0) + count

    def error(self, line: int, expected: str, found: str, advice: str = "") -> InputError:
        text = f"{self.origin}, {self.unit} {line}: expected {expected}, found {found}. {advice}"
        return InputError(text.rstrip())

    def bad_rows(self, line: int, expected: str, found: str, advice: str = "") -> None:
        """Stop at a bad row, unless the user asked to drop them."""
        if not self.form.skip_bad_rows:
            skipping = f"{self.form.named('skip_bad_rows')}=true drops and counts such rows."
            raise self.error(line, expected, found, f"{advice} {skipping}".lstrip())


@dataclass
class Checks:
    """Collects the bad rows of the columns that were read."""

    table: RawTable
    lines: Ints
    #: Rows that are neither data nor faults, such as blank ones.
    idle: Mask
    bad: Mask = field(init=False)

    def __post_init__(self) -> None:
        self.bad = np.zeros(len(self.lines), bool)

    def require(self, good: Mask, values: Column, expected: str, advice: str = "") -> None:
        bad = ~(good | self.idle)
        if bad.any():
            at = int(bad.argmax())
            self.table.bad_rows(int(self.lines[at]), expected, shown(values[at].as_py()), advice)
            self.bad |= bad

    def kept(self) -> Mask | slice:
        """The good rows. Call it once, as it counts the others."""
        self.table.skipped += int(self.bad.sum())
        kept = ~(self.bad | self.idle)
        if not kept.any():
            raise InputError(f"{self.table.origin}: expected rows of data, found no good one.")
        return slice(None) if kept.all() else kept
