"""Forms whose columns have names and types: Parquet, JSON and data frames."""

import json
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from bench.data.files import limits, looks
from bench.data.files.options import Form
from bench.data.files.raw_table import HEAD_ROWS, Column, RawTable, Row, shown
from bench.data.files.source import InputFile
from bench.data.files.values import as_written

#: How many times its size a JSON document takes as Python objects.
_JSON_GROWTH = 12
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


class Typed(RawTable):
    def begin(self, keys: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
        self.keys = [str(key) for key in keys]
        self.width = len(self.keys)
        # pandas numbers the columns that it was given no names for.
        self.names = None if self.keys == [str(at) for at in range(self.width)] else self.keys
        self.head = [Row(n, [as_written(v).strip() for v in row]) for n, row in enumerate(rows, 1)]
        if not self.head or not self.keys:
            raise self.no_rows(1, "none")


class Parquet(Typed):
    def __init__(self, source: InputFile) -> None:
        super().__init__(source.origin, source.form, "Parquet")
        self.source = source
        head = next(self._record_batches(HEAD_ROWS), pa.table({}))
        self._tops = {key: top for top in head.column_names for key in _fields(top, head[top])}
        self.begin(self._tops, zip(*map(_shown_cells, self._flat(head).values()), strict=True))

    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        first = 1
        keys = [self.keys[at] for at in columns]
        for batch in self._record_batches(1 << 15, list({self._tops[key] for key in keys})):
            lines = pa.array(np.arange(len(batch), dtype=np.int32) + first)
            yield [*map(self._flat(batch).get, keys), lines]
            first += len(batch)

    def _flat(self, batch: Any) -> dict[str, Column]:
        return {k: c for top in batch.column_names for k, c in _fields(top, batch[top]).items()}

    def _record_batches(self, rows: int, keys: list[str] | None = None) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        with self.source.seekable("is not a readable Parquet file") as file:
            yield from ParquetFile(file).iter_batches(rows, columns=keys)


class Frame(Typed):
    """A pandas data frame. A named index counts as columns."""

    def __init__(self, frame: Any, form: Form) -> None:
        super().__init__("The data frame", form, f"{len(frame):,} rows")
        named = [n for n in frame.index.names if n is not None and n not in frame.columns]
        self._frame = frame.reset_index(named) if named else frame
        self.begin(self._frame.columns, _objects(self._frame.head(HEAD_ROWS)))

    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        lines = pa.array(np.arange(1, len(self._frame) + 1, dtype=np.int32))
        yield [*(self._column(self._frame.iloc[:, at]) for at in columns), lines]

    def _column(self, series: Any) -> Column:
        try:
            array = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # Mixed types.
            return _texts(_objects(series))
        return _texts(_objects(series)) if isinstance(array.type, pa.BaseExtensionType) else array


class Json(Typed):
    """JSON Lines, or one array of objects. Numbers are kept as they are written."""

    def __init__(self, source: InputFile) -> None:
        self._is_array = next(source.blocks(), b"").lstrip()[:1] == b"["
        description, unit = ("JSON", "record") if self._is_array else ("JSON Lines", "line")
        super().__init__(source.origin, source.form, description, unit)
        self.source = source
        head = [record for _, record in islice(self._records(), HEAD_ROWS)]
        keys = dict.fromkeys(key for record in head for key in record)
        self.begin(keys, (map(record.get, keys) for record in head))

    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        keys, records = [self.keys[at] for at in columns], self._records()
        while batch := [(*map(r.get, keys), n) for n, r in islice(records, 100_000)]:
            *cells, lines = zip(*batch, strict=True)
            yield [*map(_texts, cells), pa.array(lines, pa.int32())]

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        self.skipped = 0
        for number, value in self._values():
            if isinstance(value, dict):
                yield (
                    number,
                    value if {dict, list}.isdisjoint(map(type, value.values())) else _flat(value),
                )
            else:
                self.reject([number], "a JSON object", shown(value))

    def _values(self) -> Iterator[tuple[int, Any]]:
        if self._is_array:
            with self.source.opened("is not a JSON array of objects"):
                whole = b"".join(self.source.blocks())
                limits.check_memory(self.origin, len(whole) * _JSON_GROWTH)
                yield from enumerate(_decode(whole.decode()), 1)
            return
        texts = (text.decode() for block in self.source.blocks() for text in block.splitlines())
        for line, text in enumerate(texts, 1):
            if text.strip() and not looks.comment(text):
                try:
                    yield line, _decode(text)
                except (ValueError, RecursionError):
                    yield line, text


def _shown_cells(column: Column) -> list[Any]:
    try:
        return list(column.to_pylist())
    except (pa.ArrowException, ValueError, OverflowError):  # The column may never be used.
        return ["?"] * len(column)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """`{"user": {"id": 1}}` has the column `user.id`, and a list of objects gives lists."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, list) and all(isinstance(one, dict) for one in value):
            value = {inner: [one.get(inner) for one in value] for inner in dict(ChainMap(*value))}
        inside = value.items() if isinstance(value, dict) else None
        flat |= {key: value} if inside is None else {f"{key}.{name}": own for name, own in inside}
    return flat


def _fields(key: str, column: Column) -> dict[str, Column]:
    """The same for a column of Parquet."""
    listed = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
    if not pa.types.is_struct((inner := column.values if listed else column).type):
        return {key: column}
    parts = [type(column).from_arrays(column.offsets, p) if listed else p for p in inner.flatten()]
    return {f"{key}.{field.name}": part for field, part in zip(inner.type, parts, strict=True)}


def _objects(cells: Any) -> Any:
    return cells.astype(object).where(cells.notna(), None).to_numpy().tolist()


def _texts(values: Sequence[Any]) -> Column:
    """Values of any types as a column of text, or of lists of text if some are lists."""
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):
        if not any(isinstance(value, list) for value in values):
            return pa.array(map(as_written, values), pa.string())
    lists = (value if isinstance(value, list) else [value] for value in values)
    return pa.array((list(map(as_written, each)) for each in lists), pa.list_(pa.string()))
