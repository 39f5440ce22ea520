"""Columns as seconds since 1970. A date without a zone is in UTC."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError
from bench.data.files import looks, values
from bench.data.files.raw_table import Column, RawTable, flags, matching, shown

DAY = 86_400
CLOCK = re.compile(r"(?i)(\d{1,8}|\d{1,8}\.\d+)(?::(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])m)?)?")
#: 01/02/2024, and Amazon's `01 2, 2024`.
_YEAR_LAST = r"^(?P<a>\d\d?)(?P<mark>[-/. ]) ?(?P<b>\d\d?)[-/.,] ?(?P<y>\d{4}|\d\d)(?P<rest>$|\D.*)"
#: pandas would take 2024-13-01 for the 13th of January, and would fill in what a date lacks.
_YEAR_FIRST = r"^\d{4}([-/.](0?[1-9]|1[0-2])[-/.]\d|(0\d|1[0-2])\d\d)"
#: More digits than a float holds.
_FINE = re.compile(r"\d{17}|\d\d\.\d{7}").search
_EXACT_TYPES = (pa.decimal128(38, 9), pa.timestamp("ns"), pa.timestamp("ns", "UTC"))
_MONTH_NAME = r"[A-Za-z]{3}.*\b\d\d?\b.*\d\d|\d[- ][A-Za-z]{3}.*\d\d"


def seconds(column: Column, table: RawTable) -> Floats:
    """Each cell's time, or NaN. Times that differ keep their order, however close they are."""
    result = _seconds(column := values.undone(column), table)
    if not any(_FINE(cell) for row in table.head for cell in row.cells[:50]):
        return result
    for kind in (column.type,) if not values.is_text(column) else _EXACT_TYPES:
        with suppress(pa.ArrowException):
            return _kept_apart(result, np.asarray(pc.rank(column.cast(kind), tiebreaker="dense")))
    return result


def sampled(table: RawTable, column: int) -> Floats:
    """The times in the first rows. Cells that need an option to be read give NaN."""
    cells = [row.cells[column] if column < len(row.cells) else "" for row in table.head]
    with suppress(InputError):
        return _seconds(pa.chunked_array([cells], pa.string()), table)
    return np.full(len(cells), np.nan)


def whole_days(numbers: Floats) -> Floats:
    """Small numbers count days, and others are seconds already."""
    return np.where(np.abs(numbers) < 1e5, numbers * DAY, numbers)


def within_day(column: Column, table: RawTable) -> Floats:
    """The seconds of 21:05. A plain number only orders, and is squeezed below a day."""
    texts, codes = values.distinct(column.cast(pa.string()))
    found = np.full(len(texts), np.nan)
    for at, text in enumerate(values.tidied(texts).to_pylist()):
        if parts := CLOCK.fullmatch(text):
            hours, minutes, rest = (float(part or 0) for part in parts.group(1, 2, 3))
            hours = hours % 12 + 12 * (parts[4].lower() == "p") if parts[4] else hours
            found[at] = (
                3600 * hours + 60 * minutes + rest
                if parts[2]
                else DAY * hours / (hours + 1e3 * DAY)
            )
    return found[codes]


def _kept_apart(seconds: Floats, ranks: Ints) -> Floats:
    """Seconds as floats resolve a quarter of a microsecond, so closer times move by that much."""
    order = np.lexsort((ranks, seconds))
    order = order[seconds[order] > 0]
    steps = np.cumsum(np.diff(ranks[order], prepend=ranks[order[:1]]) != 0)
    bits = np.maximum.accumulate(seconds[order].view(np.int64) - steps) + steps
    result = seconds.copy()
    result[order] = bits.view(np.float64)
    return result


def _seconds(column: Column, table: RawTable) -> Floats:
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        return _of_timestamps(column)
    if not values.is_text(column):
        return _of_numbers(values.numbers(column, table))
    dated = looks.date((column[0].as_py() or "").strip())
    for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")) if dated else ():
        with suppress(pa.ArrowInvalid):  # ISO 8601 throughout, which PyArrow reads at speed.
            column[:100].cast(kind)  # A cast that fails still goes through every cell.
            return _of_timestamps(column.cast(kind))
    result = np.full(len(column), np.nan) if dated else _of_numbers(values.numbers(column, table))
    if len(left := np.flatnonzero(np.isnan(result))):
        texts, codes = values.distinct(column.take(left))
        texts = _year_first(values.tidied(texts), codes, table.lines[left], table)
        result[left] = _of_dates(texts)[codes]
    return result


def of_serial_days(numbers: Floats) -> Floats:
    """A spreadsheet's dates that lost their format: days since 1899-12-30, from 1954 to 2091."""
    if ((numbers < 20_000) | (numbers > 70_000)).any():
        return numbers
    return np.rint((numbers - 25_569) * DAY)


def _of_numbers(numbers: Floats) -> Floats:
    """Milliseconds and finer units are told by their size, and so are 20240131 and its kin."""
    result = numbers.copy()
    if not len(finite := numbers[np.isfinite(numbers)]):
        return result
    for scale, form in ((1, "%Y%m%d"), (10**6, "%Y%m%d%H%M%S")):
        if 19000101 * scale <= finite.min() and finite.max() < 21000101 * scale:
            whole = pa.array(numbers, from_pandas=True).cast(pa.int64(), safe=False)
            dates = pc.strptime(whole.cast(pa.string()), form, "s", error_is_null=True)
            if dates.null_count == whole.null_count:
                return _of_timestamps(dates)
    if np.abs(finite).max() < 1e11:
        return result
    # The column has one unit. Only a value that is a recent time in another unit is taken as that.
    usual = 1000.0 ** np.searchsorted(
        [1e11, 1e14, 1e17], np.quantile(np.abs(finite), 0.5, method="higher"), "right"
    )
    result /= usual
    for per_second in {1, 1e3, 1e6, 1e9} - {usual}:
        recent = (numbers >= 1e9 * per_second) & (numbers < 2.2e9 * per_second)
        np.divide(numbers, per_second, out=result, where=recent)
    return result


def _of_timestamps(column: Column) -> Floats:
    column = column.cast(pa.timestamp("s")) if pa.types.is_date(column.type) else column
    per_second = 1000 ** ("s", "ms", "us", "ns").index(column.type.unit)
    whole, part = np.divmod(column.cast(pa.int64()).fill_null(0).to_numpy(), per_second)
    return np.where(flags(column.is_null()), np.nan, whole + part / per_second)


def _year_first(texts: Column, codes: Ints, lines: Ints, table: RawTable) -> Column:
    """Dates such as 01/02/2024 as year-month-day. One order holds for the whole column."""
    a, mark, b, year, rest = pc.extract_regex(texts, _YEAR_LAST).flatten()
    first, second = (part.cast(pa.int8()).fill_null(0).to_numpy() for part in (a, b))
    days, months = (first > 12).sum(), (second > 12).sum()
    # Nobody who writes 01.02.2024 puts the month first.
    doubtful = (first != second) & flags(pc.not_equal(mark, "."))
    if (day_first := table.form.day_first) is None:
        if doubtful.any() and not days + months:
            at, option = doubtful[codes].argmax(), table.form.named("day_first")
            advice = f"Set {option}=true if the day comes first, else {option}=false."
            found = shown(texts[codes[at]].as_py())
            raise table.error(lines[at], "a date that reads one way", found, advice)
        day_first = days > months or not months
    year = pc.replace_substring_regex(year, r"^(69|[7-9]\d)$", r"19\1")
    year = pc.replace_substring_regex(year, r"^\d\d$", r"20\0")
    day, month = (a, b) if day_first else (b, a)
    return pc.coalesce(pc.binary_join_element_wise(year, "-", month, "-", day, rest, ""), texts)


def _of_dates(texts: Column) -> Floats:
    """Any spelling that pandas knows, and mixtures. The formats that recur are read in bulk."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    texts = pc.replace_substring_regex(texts, r" ?(UTC|GMT)$", "Z")  # Many times faster.
    cells, numeric = texts.to_pandas(), matching(texts, r"^\d+(\.\d+)?$")
    result = _of_numbers(np.asarray(pc.if_else(numeric, texts, None).cast(pa.float64())))
    named = matching(texts, _MONTH_NAME) & ~matching(texts, r"^\d{4}[-/.]?\d")
    left = (matching(texts, _YEAR_FIRST) | named) & ~numeric
    with warnings.catch_warnings(action="ignore"):
        guessed = {guess_datetime_format(cell) for cell in cells[left][:20]}
        for form in ("ISO8601", *sorted(filter(None, guessed)), "mixed"):
            parsed = pd.to_datetime(cells[left], format=form, utc=True, errors="coerce")
            result[left] = _of_timestamps(pa.array(parsed))
            left &= np.isnan(result)
    return result
