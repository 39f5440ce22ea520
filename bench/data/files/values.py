"""Columns as ids and as numbers."""

import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.arrays import Floats, Ints, Mask
from bench.core.errors import InputError
from bench.data.files.table import Checks, Column, shown
from bench.data.ids import Ids

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?$"
_TRUTHS = {"^(true|yes)$": "1", "^(false|no)$": "0"}


def as_written(value: Any) -> str:
    """A typed cell as text. Spreadsheets and pandas hold the id 7 as 7.0."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return "" if value is None else str(value)


def flags(column: Column) -> Mask:
    return np.asarray(pc.fill_null(column, False).to_numpy(zero_copy_only=False), bool)


def is_text(column: Column) -> bool:
    return column.type in (pa.string(), pa.large_string())


def undone(column: Column) -> Column:
    """A column without dictionary encoding or other storage of text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    plain = pa.types.is_null(column.type) or column.type == pa.string_view()
    return column.cast(pa.string()) if plain else column


def distinct(column: Column) -> tuple[Column, Ints]:
    """The distinct values, and the index of each cell among them."""
    if pa.types.is_dictionary(column.type):
        column = column.unify_dictionaries()
    else:
        column = pc.dictionary_encode(column, null_encoding="encode")
    if not (chunks := column.chunks):
        return pa.array([], column.type.value_type), np.empty(0, np.int32)
    return chunks[-1].dictionary, np.concatenate([chunk.indices.to_numpy() for chunk in chunks])


def ids(column: Column, what: str) -> tuple[Ints, Ids]:
    """Each cell's row among the sorted ids. An empty cell has the id ""."""
    if column.type != pa.dictionary(pa.int32(), pa.string()) or column.null_count:
        column = undone(column)
    if pa.types.is_nested(column.type):
        raise InputError(f"{what} holds {column.type}, and ids must be text or numbers.")
    values, codes = distinct(column)
    if pa.types.is_floating(values.type):
        exact = 2 ** (53 if values.type == pa.float64() else 24)
        if (np.abs(values.to_numpy(zero_copy_only=False)) >= exact).any():
            raise InputError(f"{what} holds floats too large to tell ids apart. Store it as text.")
        values = pa.array(as_written(v if v == v else None) for v in values.to_pylist())
    try:
        values = values.cast(pa.string())
    except pa.ArrowException:
        values = pa.array(
            (v.hex() if isinstance(v, bytes) else as_written(v) for v in values.to_pylist()),
            pa.string(),
        )
    trimmed = pc.utf8_trim_whitespace(values.fill_null(""))
    if not pc.all(pc.string_is_ascii(trimmed)).as_py():
        # macOS writes é as two characters, and other systems as one.
        composed = (unicodedata.normalize("NFC", name) for name in trimmed.to_pylist())
        trimmed = pa.array(composed, pa.string())
    if not trimmed.equals(values):
        values, same = distinct(pa.chunked_array([trimmed]))
        codes = same[codes]
    # Nearly the order of `Ids.sorting`, which is then a single pass.
    digits = pc.if_else(pc.ascii_is_decimal(values), pc.binary_length(values), None)
    keys = pa.table({"digits": digits, "text": values})
    order = pc.sort_indices(keys, [("digits", "ascending"), ("text", "ascending")]).to_numpy()
    names, rows = Ids.sorting(values.take(order).to_pylist())
    row_of_value = np.empty(len(order), np.int32)
    row_of_value[order] = rows
    return row_of_value[codes], names


def numbers(column: Column, checks: Checks) -> Floats:
    """Each cell's number, or NaN."""
    column = undone(column)
    decimal = getattr(checks.table.form, "decimal", "auto")
    if not is_text(column) or decimal != "comma":
        try:
            return _floats(column)
        except pa.ArrowException:
            if not is_text(column):
                return np.full(len(column), np.nan)
    values, codes = distinct(column)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(values.fill_null(""), "NFKC")))
    for pattern, plain in {
        **_TRUTHS,
        "−": "-",
        r"^'|^=?\"|\"$": "",
        r"[ '’](\d{3})": r"\1",
    }.items():
        text = pc.replace_substring_regex(text, pattern, plain)
    if decimal == "auto":
        decimal = _decimal_mark(text, codes, checks)
    mark, group = (",", ".") if decimal == "comma" else (".", ",")
    grouped = pc.match_substring_regex(text, _GROUPED % (f"[{group}]", f"[{mark}]"))
    text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
    text = pc.replace_substring(text, mark, ".")
    return _floats(pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None))[codes]


def _floats(column: Column) -> Floats:
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.asarray(values)


def _decimal_mark(text: Column, codes: Ints, checks: Checks) -> str:
    def matching(pattern: str) -> Mask:
        return flags(pc.match_substring_regex(text, pattern))

    doubtful = matching(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$")
    commas = matching(r"^[-+]?[\d.]*,\d+(e[-+]?\d+)?$")
    if (commas & ~doubtful).any() or matching(r"^\d+(\.\d{3}){2,}$").any():
        return "comma"
    points = matching(r"^[-+]?[\d,]*\.\d+$") | matching(r"^\d+(,\d{3}){2,}$")
    if commas.any() and not (points & ~doubtful).any():
        at = int(commas[codes].argmax())
        option = checks.table.form.named("decimal")
        raise checks.table.error(
            int(checks.lines[at]),
            "a number that reads one way",
            shown(text[int(codes[at])].as_py()),
            f"Set {option}=comma if the comma is the decimal mark, else {option}=point.",
        )
    return "point"
