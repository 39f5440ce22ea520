"""What the cells of a sample look like."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?", ".", "\\n")
FILLERS = ("0", "-1")
#: A mark and a space start a comment for sure. `#12` may be an id.
COMMENT = r"(#+|%+|//)([ \t\n]|$)|##|%%|```"

comment = re.compile(COMMENT).match
number = re.compile(
    r"[-+−]?(\d+([.,]\d*)?|[.,]\d+|\d{1,3}([.,\s]\d{3}){2,})([eE][-+]?\d+)?"
).fullmatch
fraction = re.compile(r"[-+−]?\d{0,4}[.,]\d+").fullmatch
date = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?, \d{4}|(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? .*\b\d{4})([ T,].*)?"
).fullmatch
#: Seconds, or thousandths to billionths of them, between 1989 and 2065.
epoch = re.compile(r"([6-9]\d{8}|[12]\d{9})(\d{3}){0,3}([.,]\d+)?").fullmatch
#: Several ids in one cell.
id_list = re.compile(r"\[.*\]|[^\W\d]*\d+([ ,;|]+[^\W\d]*\d+)+").fullmatch


def value(cell: str) -> bool:
    """A number or a date, which no column is named."""
    return bool(number(cell) or date(cell))


def mostly(test: Callable[[str], object], cells: Sequence[str], share: float = 0.9) -> bool:
    return bool(cells) and sum(bool(test(cell)) for cell in cells) >= share * len(cells)


def times(cells: Sequence[str]) -> bool:
    """Dates or Unix times, among which 0 and −1 may mark the missing ones."""
    return mostly(date, cells, 0.6) or mostly(epoch, [c for c in cells if c not in FILLERS])


def ratings(cells: Sequence[str]) -> bool:
    """Fractions, or a few small numbers that recur."""
    if not mostly(number, cells, 0.6):
        return False
    distinct = set(filter(number, cells))
    small = all(re.fullmatch(r"-?(\d|10)", cell) for cell in distinct)
    return any(map(fraction, distinct)) or (small and len(cells) >= max(5, 1.5 * len(distinct)))


def small(cells: Sequence[str]) -> bool:
    """Numbers of a rating's size."""
    return mostly(re.compile(r"[-−]?(\d|10)([.,]\d+)?").fullmatch, cells)


def counter(cells: Sequence[str]) -> bool:
    """Whole numbers that rise by one, as the numbers of rows do."""
    if len(cells) < 4 or not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return False
    return all(int(cell) == number for number, cell in enumerate(cells, int(cells[0])))


def filled(cells: Sequence[str]) -> int:
    """A row's width without its trailing empty cells."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)


def usual(widths: Iterable[int]) -> tuple[int, float]:
    """The commonest width, the larger of equals, and its share."""
    counts = Counter(widths)
    width = max(counts, key=lambda width: (counts[width], width), default=0)
    return width, counts[width] / max(counts.total(), 1)
