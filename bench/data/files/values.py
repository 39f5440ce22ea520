"""Columns as ids and as numbers."""

import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError
from bench.core.storage import printable
from bench.data.files.raw_table import Column, RawTable, matching, shown
from bench.data.ids import Ids

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?$"
#: Rewritten in order: truth values, the typeset minus, a spreadsheet's quotes, spaced thousands.
_TO_PLAIN = {
    "^(true|yes)$": "1",
    "^(false|no)$": "0",
    "−": "-",
    r"^'|^=?\"|\"$": "",
    r"[ '’](\d{3})": r"\1",
}


def as_written(value: Any) -> str:
    """A typed cell as text. Spreadsheets and pandas hold the id 7 as 7.0, and a gap as NaN."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite():
        return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    return "" if value is None or value != value else printable(str(value))


def is_text(column: Column) -> bool:
    return column.type in (pa.string(), pa.large_string())


def undone(column: Column) -> Column:
    """A column without dictionary encoding or other storage of text."""
    if isinstance(column.type, pa.BaseExtensionType):  # Such as UUIDs.
        return pa.chunked_array([list(map(as_written, column.to_pylist()))], pa.string())
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    plain = pa.types.is_null(column.type) or column.type == pa.string_view()
    return column.cast(pa.string()) if plain else column


def tidied(texts: Column) -> Column:
    """Text without surrounding spaces, and with plain digits and spaces for typeset ones."""
    return pc.utf8_trim_whitespace(pc.utf8_normalize(texts.fill_null(""), "NFKC"))


def distinct(column: Column) -> tuple[Column, Ints]:
    """The distinct values, and the index of each cell among them."""
    if column.type != pa.dictionary(pa.int32(), pa.string()) or column.null_count:
        column = pc.dictionary_encode(undone(column), null_encoding="encode")
        chunks = column.chunks or [column.combine_chunks()]
    else:
        chunks = column.unify_dictionaries().chunks
    return chunks[-1].dictionary, np.concatenate([chunk.indices for chunk in chunks])


def ids(column: Column, what: str) -> tuple[Ints, Ids]:
    """Each cell's row among the sorted ids. An empty cell has the id ""."""
    if pa.types.is_nested(column.type):
        raise InputError(f"{what} holds {column.type}, and ids must be text or numbers.")
    values, codes = distinct(column)
    real, exact = pa.types.is_floating(values.type), 53 if values.type == pa.float64() else 24
    if real and (np.abs(values) >= 2**exact).any():
        raise InputError(f"{what} holds floats too large to tell ids apart. Store it as text.")
    if real or pa.types.is_decimal(values.type):
        values = pa.array(map(as_written, values.to_pylist()))
    try:
        texts = values.cast(pa.string())
    except pa.ArrowException:
        texts = pa.array(
            v.hex() if isinstance(v, bytes) else as_written(v) for v in values.tolist()
        )
    texts = pc.utf8_trim_whitespace(texts.fill_null(""))
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        # macOS writes é as two characters, and other systems as one.
        texts = pa.array((unicodedata.normalize("NFC", t) for t in texts.tolist()), pa.string())
    # Sorted here, the ids take `Ids.sorting` far less time.
    unique = texts.unique()
    known, _ = Ids.sorting(unique.take(pc.sort_indices(unique)).tolist())
    return pc.index_in(texts, pa.array(known.names, pa.string())).to_numpy()[codes], known


def numbers(column: Column, table: RawTable) -> Floats:
    """Each cell's number, or NaN."""
    column = undone(column)
    decimal = getattr(table.form, "decimal", "auto")
    if not is_text(column) or decimal != "comma":
        try:
            return np.asarray(column.cast(pa.float64(), safe=False))
        except pa.ArrowException:
            if not is_text(column):
                return np.full(len(column), np.nan)
    values, codes = distinct(column)
    text = pc.utf8_lower(tidied(values))
    for pattern, plain in _TO_PLAIN.items():
        text = pc.replace_substring_regex(text, pattern, plain)
    if decimal == "auto":
        decimal = _decimal_mark(text, codes, table)
    mark, group = (",", ".") if decimal == "comma" else (".", ",")
    grouped = matching(text, _GROUPED % (f"[{group}]", f"[{mark}]"))
    text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
    text = pc.replace_substring(text, mark, ".")
    return np.asarray(pc.if_else(matching(text, _NUMBER), text, None).cast(pa.float64()))[codes]


def _decimal_mark(text: Column, codes: Ints, table: RawTable) -> str:
    doubtful = matching(text, r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$")
    commas = matching(text, r"^[-+]?[\d.]*,\d+(e[-+]?\d+)?$")
    if (commas & ~doubtful).any() or matching(text, r"^\d+(\.\d{3}){2,}$").any():
        return "comma"
    points = matching(text, r"^[-+]?[\d,]*\.\d+$") | matching(text, r"^\d+(,\d{3}){2,}$")
    if commas.any() and not (points & ~doubtful).any():
        at, option = commas[codes].argmax(), table.form.named("decimal")
        advice = f"Set {option}=comma if the comma is the decimal mark, else {option}=point."
        found = shown(text[codes[at]].as_py())
        raise table.error(table.lines[at], "a number that reads one way", found, advice)
    return "point"
