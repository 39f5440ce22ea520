"""A folder or a pattern of part files as one table."""

import glob
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import InputError
from bench.data.files.raw_table import HEAD_ROWS, Column, RawTable
from bench.data.files.source import existing

#: What Spark and operating systems leave beside the data.
_SIDE_FILE = re.compile(r"(?i)[._]|readme|licen[sc]e").match


def part_files(path: str | Path | None, option: str) -> list[Path]:
    """The file that an option names, or those in a folder or pattern, in the order of numbers."""
    try:
        return [existing(path, option)]
    except InputError:
        if not path or not (Path(path).expanduser().is_dir() or re.search(r"[*?\[]", str(path))):
            raise
    given = Path(path).expanduser()
    pattern = Path(glob.escape(str(given)), "**") if given.is_dir() else given
    found = map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207
    inner = len(given.parts) if given.is_dir() else -1
    files = [f for f in found if f.is_file() and not any(map(_SIDE_FILE, f.parts[inner:]))]
    if not files:
        raise InputError(f"{option} must name a file, and {path} has or matches none.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


class Parts(RawTable):
    """The first part sets the columns. The others' are found by name, or else by position."""

    def __init__(self, origin: str, parts: Sequence[RawTable]) -> None:
        first = parts[0]
        super().__init__(origin, first.form, f"{len(parts)} files; {first.description}", first.unit)
        self.names, self.width, self.not_ids = first.names, first.width, first.not_ids
        self.has_columns = first.has_columns
        self._parts = {part: self._positions(part, first) for part in parts}
        self.long_numbers = {cell for part in parts for cell in part.long_numbers}
        for part, positions in self._parts.items():
            alike = positions == list(range(self.width))
            self.head += part.head[: HEAD_ROWS - len(self.head)] if alike else []
        #: Lines are numbered through all parts. This holds the last number before each.
        self._starts: list[int] = []

    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        start, types = 0, None
        for part, positions in self._parts.items():
            self._starts.append(last := start)
            for *cells, lines in part.batches([positions[at] for at in columns]):
                types = types or [each.type for each in cells]
                if odd := [(t, c.type) for t, c in zip(types, cells, strict=True) if t != c.type]:
                    raise InputError(
                        f"{part.origin} stores a column as {odd[0][1]}, and an earlier part as "
                        f"{odd[0][0]}. Save all parts alike."
                    )
                lines = pc.add(lines.cast(pa.int64()), start)
                last = max(last, pc.max(lines).as_py() or 0)
                yield [*cells, lines]
            start = last
            self.ignored += part.ignored
            self.skipped += part.skipped

    def error(self, line: int, expected: str, found: str, advice: str = "") -> InputError:
        at = max(bisect_left(self._starts, line) - 1, 0)
        own = line - sum(self._starts[at : at + 1])
        return list(self._parts)[at].error(own, expected, found, advice)

    def _positions(self, part: RawTable, first: RawTable) -> list[int]:
        if part.names and self.names and part.names != self.names:
            if set(self.names) <= set(part.names):
                return list(map(part.names.index, self.names))
        elif part.width == self.width:
            return list(range(self.width))
        raise InputError(
            f"{part.origin} has other columns than {first.origin}, so they are not parts of one "
            "table. Name one file, or choose the parts with a pattern such as 'part-*.csv'."
        )


def unlike_names(files: Iterable[Path]) -> list[str]:
    """One name for each family of names, if the files differ in more than their numbers."""
    stems = {re.sub(r"[0-9a-f-]{8,}|\d+", "", f.name.partition(".")[0]): f.name for f in files}
    return list(stems.values()) if len(stems) > 1 else []
