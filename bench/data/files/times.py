"""Columns as seconds since 1970. A date without a zone is in UTC."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.arrays import Floats, Ints
from bench.data.files import looks, values
from bench.data.files.table import Checks, Column, shown

#: 01/02/2024, and Amazon's `01 2, 2024`.
_YEAR_LAST = r"^(?P<a>\d\d?)(?P<mark>[-/. ]) ?(?P<b>\d\d?)[-/.,] ?(?P<y>\d{4}|\d\d)(?P<rest>$|\D.*)"
#: Rewritten in order, to bring other spellings to ISO 8601, which PyArrow reads at speed.
_TO_ISO = (
    (r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-"),
    (r"^(\d{4})-(\d)-", r"\1-0\2-"),
    (r"^(\d{4}-\d\d)-(\d)\b", r"\1-0\2"),
    (r",? +(\d):", r" 0\1:"),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r" ?(UTC|GMT)$", "Z"),
)


def seconds(column: Column, checks: Checks) -> Floats:
    """Each cell's time, or NaN."""
    column = values.undone(column)
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    if pa.types.is_timestamp(column.type):
        return _of_timestamps(column)
    if not values.is_text(column):
        return _of_numbers(values.numbers(column, checks))
    if looks.date((column[0].as_py() or "").strip()):
        if (iso := _of_iso(column)) is not None:
            return iso
        result = np.full(len(column), np.nan)
    else:
        result = _of_numbers(values.numbers(column, checks))
    left = np.flatnonzero(np.isnan(result))
    if len(left):
        texts, codes = values.distinct(column.take(left))
        texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts.fill_null(""), "NFKC"))
        result[left] = _of_dates(texts, codes, checks.lines[left], checks)[codes]
    return result


def of_serial_days(numbers: Floats) -> Floats:
    """A spreadsheet's dates that lost their format: days since 1899-12-30, from 1954 to 2091."""
    if ((numbers < 20_000) | (numbers > 70_000)).any():
        return numbers
    return np.rint((numbers - 25_569) * 86_400)


def _of_numbers(numbers: Floats) -> Floats:
    """Milliseconds and finer units are told by their size, and so are 20240131 and its kin."""
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        return numbers.copy()
    for scale, form in ((1, "%Y%m%d"), (10**6, "%Y%m%d%H%M%S")):
        if 19000101 * scale <= finite.min() and finite.max() < 21000101 * scale:
            text = (
                pa.array(numbers, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.string())
            )
            dates = pc.strptime(text, form, "s", error_is_null=True)
            if dates.null_count == text.null_count:
                return _of_timestamps(dates)
    result = numbers.copy()
    for least, per_second in ((1e11, 1e3), (1e14, 1e6), (1e17, 1e9)):
        if finite.max() >= least:
            np.divide(numbers, per_second, out=result, where=numbers >= least)
    return result


def _of_timestamps(column: Column) -> Floats:
    per_second = 1000 ** ("s", "ms", "us", "ns").index(column.type.unit)
    whole, part = np.divmod(column.cast(pa.int64()).fill_null(0).to_numpy(), per_second)
    return np.where(values.flags(column.is_null()), np.nan, whole + part / per_second)


def _of_iso(column: Column) -> Floats | None:
    for kind in (pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")):
        try:
            column[:100].cast(kind)  # A cast that fails still goes through every cell.
            return _of_timestamps(column.cast(kind))
        except pa.ArrowInvalid:
            continue
    return None


def _of_dates(texts: Column, codes: Ints, lines: Ints, checks: Checks) -> Floats:
    parts = pc.extract_regex(texts, _YEAR_LAST)
    if parts.null_count < len(parts):
        a, mark, b, year, rest = parts.flatten()
        day, month = (a, b) if _day_first(texts, a, mark, b, codes, lines, checks) else (b, a)
        century = pc.if_else(pc.less(year, "69"), "20", "19")
        short = pc.equal(pc.utf8_length(year), 2)
        year = pc.if_else(short, pc.binary_join_element_wise(century, year, ""), year)
        ordered = pc.binary_join_element_wise(year, "-", month, "-", day, rest, "")
        texts = pc.coalesce(ordered, texts)
    for pattern, replacement in _TO_ISO:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    iso = _of_iso(pc.if_else(pc.equal(texts, ""), None, texts))
    return _of_prose(texts) if iso is None else iso


def _day_first(
    texts: Column, a: Column, mark: Column, b: Column, codes: Ints, lines: Ints, checks: Checks
) -> bool:
    if (given := getattr(checks.table.form, "day_first", None)) is not None:
        return bool(given)
    first, second = (part.cast(pa.int8()).fill_null(0).to_numpy() for part in (a, b))
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).sum() > (second > 12).sum())
    # Nobody who writes 01.02.2024 puts the month first.
    doubtful = (first != second) & values.flags(pc.not_equal(mark, "."))
    if doubtful.any():
        at = int(doubtful[codes].argmax())
        option = checks.table.form.named("day_first")
        raise checks.table.error(
            int(lines[at]),
            "a date that reads one way",
            shown(texts[int(codes[at])].as_py()),
            f"Set {option}=true if the day comes first, or {option}=false if the month does.",
        )
    return True


def _of_prose(texts: Column) -> Floats:
    """Month names, AM and PM, and mixtures. The formats that recur are read in bulk."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    cells = pd.Series(texts.to_pylist(), dtype=object)
    result = np.full(len(cells), np.nan)
    numeric = values.flags(pc.match_substring_regex(texts, r"^\d+(\.\d+)?$"))
    result[numeric] = _of_numbers(cells[numeric].to_numpy(np.float64))
    # Without a full date the parser would fill in today's.
    named = r"[A-Za-z]{3}.*\b\d\d?\b.*\d\d|\d[- ][A-Za-z]{3}.*\d\d"
    iso = values.flags(pc.match_substring_regex(texts, r"^\d{4}-?\d\d-?\d\d"))
    possible = values.flags(pc.match_substring_regex(texts, r"^\d{4}-?(0\d|1[0-2])"))
    left = (iso & possible) | (~iso & values.flags(pc.match_substring_regex(texts, named)))
    left &= ~numeric
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        guessed = {guess_datetime_format(cell) for cell in cells[left][:20]}
        for form in ("ISO8601", *sorted(filter(None, guessed)), "mixed"):
            parsed = pd.to_datetime(cells[left], format=form, utc=True, errors="coerce")
            result[left] = _of_timestamps(pa.array(parsed))
            left &= np.isnan(result)
    return result
