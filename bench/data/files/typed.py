"""Forms whose columns have names and types: Parquet, JSON and data frames."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.files import limits
from bench.data.files.grid import COMMENT
from bench.data.files.options import Form
from bench.data.files.source import InputFile
from bench.data.files.table import HEAD_ROWS, Column, RawTable, Row, shown
from bench.data.files.values import as_written

#: How many times its size a JSON document takes as Python objects.
_JSON_GROWTH = 12


class Typed(RawTable):
    unit = "row"

    def begin(self, names: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
        limits.check_columns(self.origin, len(names))
        self.width = len(names)
        # pandas numbers the columns that it was given no names for.
        unnamed = [str(name) for name in names] == [str(at) for at in range(len(names))]
        self.names = None if unnamed else [str(name) for name in names]
        self.head = [Row(n, [as_written(v).strip() for v in row]) for n, row in enumerate(rows, 1)]
        if not self.head or not names:
            raise self.error(1, "rows of data", "none")


class Parquet(Typed):
    def __init__(self, source: InputFile) -> None:
        super().__init__(source.origin, source.form)
        self.source = source
        head = self._with_file(lambda file: next(file.iter_batches(HEAD_ROWS), None))
        self._fields = [] if head is None else head.schema.names
        columns = [] if head is None else [column.to_pylist() for column in head.columns]
        self.begin(self._fields, zip(*columns, strict=True))

    def describe(self) -> str:
        return "Parquet"

    def read(self, columns: Sequence[int]) -> tuple[list[Column], Ints]:
        def whole(file: Any) -> Any:
            row_bytes = limits.ROW_BYTES + 16 * len(columns)
            limits.check_memory(self.origin, file.metadata.num_rows * row_bytes)
            return file.read([self._fields[at] for at in columns])

        table = self._with_file(whole)
        return _exploded(self, table.columns, np.arange(1, len(table) + 1, dtype=np.int32))

    def _with_file(self, action: Callable[[Any], Any]) -> Any:
        import pyarrow.parquet as parquet

        try:
            with self.source.seekable() as file:
                return action(parquet.ParquetFile(file))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.origin} is not a readable Parquet file: {error}") from error


class Frame(Typed):
    """A pandas data frame. A named index counts as columns."""

    def __init__(self, frame: Any, form: Form) -> None:
        super().__init__("The data frame", form)
        named = [n for n in frame.index.names if n is not None and n not in frame.columns]
        self._frame = frame.reset_index(named) if named else frame
        head = self._frame.head(HEAD_ROWS)
        self.begin(list(head.columns), head.astype(object).where(head.notna(), None).to_numpy())

    def describe(self) -> str:
        return f"{len(self._frame):,} rows"

    def read(self, columns: Sequence[int]) -> tuple[list[Column], Ints]:
        arrays = []
        for at in columns:
            series = self._frame.iloc[:, at]
            try:
                array = pa.array(series, from_pandas=True)
            except (pa.ArrowException, OverflowError):  # Mixed types, or UUIDs and the like.
                array = None
            if array is None or isinstance(array.type, pa.BaseExtensionType):
                array = _texts(series.astype(object).where(series.notna(), None).tolist())
            arrays.append(
                array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
            )
        return _exploded(self, arrays, np.arange(1, len(self._frame) + 1, dtype=np.int32))


class Json(Typed):
    """JSON Lines, or one array of objects. Numbers are kept as they are written."""

    def __init__(self, source: InputFile) -> None:
        super().__init__(source.origin, source.form)
        self.source = source
        self._decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
        self._is_array = next(source.blocks()).lstrip()[:1] == b"["
        self.unit = "record" if self._is_array else "line"
        head = [record for _, record in islice(self._records(), HEAD_ROWS)]
        self._keys = list(dict.fromkeys(key for record in head for key in record))
        self.begin(self._keys, ([record.get(key) for key in self._keys] for record in head))

    def describe(self) -> str:
        return "JSON" if self._is_array else "JSON Lines"

    def read(self, columns: Sequence[int]) -> tuple[list[Column], Ints]:
        keys, records = [self._keys[at] for at in columns], self._records()
        self.skipped = 0
        parts, lines = [], []
        while batch := [(n, *map(r.get, keys)) for n, r in islice(records, 100_000)]:
            numbers, *values = zip(*batch, strict=True)
            arrays = [pa.chunked_array([_texts(column)]) for column in values]
            arrays, repeated = _exploded(self, arrays, np.array(numbers, np.int32))
            parts.append(arrays)
            lines.append(repeated)
            limits.check_memory(self.origin, sum(map(len, lines)) * limits.ROW_BYTES)
        chunks = ([c for part in parts for c in part[at].chunks] for at in range(len(keys)))
        return [pa.chunked_array(each, pa.string()) for each in chunks], np.concatenate(lines)

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, value in self._array() if self._is_array else self._lines():
            if isinstance(value, dict):
                yield number, _flat(value) if dict in map(type, value.values()) else value
            else:
                self.bad_rows(number, "a JSON object", shown(value))
                self.skipped += 1

    def _lines(self) -> Iterator[tuple[int, Any]]:
        texts = (text for block in self.source.blocks() for text in block.decode().split("\n")[:-1])
        for line, text in enumerate(texts, 1):
            if text.strip() and not COMMENT.match(text):
                try:
                    yield line, self._decode(text)
                except (ValueError, RecursionError):
                    yield line, text

    def _array(self) -> Iterator[tuple[int, Any]]:
        whole = bytearray()
        for block in self.source.blocks():
            whole += block
            limits.check_memory(self.origin, len(whole) * _JSON_GROWTH)
        try:
            return enumerate(self._decode(whole.decode()), 1)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.origin}: expected a JSON array of objects: {error}.") from None


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """`{"user": {"id": 1}}` has the column `user.id`."""
    flat = {key: value for key, value in record.items() if not isinstance(value, dict)}
    for key in [key for key in record if key not in flat]:
        flat.update({f"{key}.{inner}": value for inner, value in record[key].items()})
    return flat


def _texts(values: Sequence[Any]) -> Column:
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):
        pass

    def text(value: Any) -> str:
        return as_written(value).encode("utf-8", "backslashreplace").decode()

    if not any(isinstance(value, list) for value in values):
        return pa.array(map(text, values), pa.string())
    lists = (value if isinstance(value, list) else [value] for value in values)
    return pa.array(([text(v) for v in each] for each in lists), pa.list_(pa.string()))


def _exploded(table: RawTable, columns: list[Column], lines: Ints) -> tuple[list[Column], Ints]:
    """A row with a list, such as a user's items, becomes one row for each element."""
    listed = [hasattr(column.type, "value_field") for column in columns]
    if not any(listed):
        return columns, lines
    lengths = [
        pc.list_value_length(column).fill_null(0).to_numpy()
        for column, is_list in zip(columns, listed, strict=True)
        if is_list
    ]
    if (uneven := np.ptp(lengths, axis=0) > 0).any():
        raise table.error(int(lines[uneven.argmax()]), "lists of one length", "different lengths")
    parents = np.repeat(np.arange(len(lines)), lengths[0])
    flat = [
        pc.list_flatten(column) if is_list else column.take(parents)
        for column, is_list in zip(columns, listed, strict=True)
    ]
    return flat, lines[parents]
