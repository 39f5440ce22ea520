"""A table, and its forms as booktabs LaTeX, Markdown, CSV and HTML."""

import csv
import io
import itertools
import math
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.errors import InputError
from bench.core.storage import write_text
from bench.report import markup

if TYPE_CHECKING:
    import pandas as pd

#: A float cannot break across pages, so a longer table is set as several.
ROWS_PER_FLOAT = 36


@dataclass(frozen=True)
class Cell:
    """`text` is shown; `value` and `interval` go into the CSV, unrounded."""

    text: str = "–"
    value: float | None = None
    interval: tuple[float, float] | None = None
    best: bool = False
    #: Letters of the table's notes, set as a superscript.
    marks: str = ""
    #: Second best, which is underlined.
    second: bool = False
    #: Whether a rule is drawn above the row that holds this cell.
    ruled: bool = False


@dataclass
class Table:
    """All text is plain text. A column of `str` is set left, one with a number set right."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    notes: Sequence[str] = field(default_factory=list)
    #: Whether runs of rows with the same first cell are blocks, ruled off from each other.
    grouped: bool = False
    #: For each column, a heading above its own. Equal neighbours are joined.
    spans: Sequence[str] = ()
    #: For LaTeX's `\label`.
    label: str = ""
    #: Whether it spans both columns of a page.
    wide: bool = True

    def __post_init__(self) -> None:
        for row in self.rows:
            if len(row) != len(self.columns):
                raise ValueError(f"A row has {len(row)} cells for {len(self.columns)} columns.")
        if not re.fullmatch(r"[A-Za-z0-9:._-]*", self.label):
            raise InputError(f"A label is letters, digits and :._- only; got {self.label!r}.")

    def latex(self) -> str:
        return to_latex(self)

    def markdown(self) -> str:
        return to_markdown(self)

    def csv(self) -> str:
        return to_csv(self)

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write the form that the suffix names. Without one, write `.tex`, `.md` and `.csv`."""
        path = Path(path).expanduser()
        if form := _FORMS.get(path.suffix.lower()):
            write_text(path, form(self))
            return [path]
        if path.suffix[1:].isalpha():
            raise InputError(f"A table is written as {', '.join(_FORMS)}; got {path}.")
        return write_table(self, path)

    def __str__(self) -> str:
        return to_markdown(self)

    def _repr_html_(self) -> str:
        return to_html(self)

    @property
    def headings(self) -> list[str]:
        """Each column's heading with the one above it, for forms that have a single row of them."""
        pairs = itertools.zip_longest(self.spans, self.columns)
        return [f"{span}: {column}" if span else column for span, column in pairs]

    @property
    def joined_spans(self) -> list[tuple[str, int]]:
        """Each upper heading, and the number of columns under it."""
        return [(span, len(list(same))) for span, same in itertools.groupby(self.spans)]

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(c) if isinstance(c, str) else c for c in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds a number."""
        cells = self.cells
        return [any(row[i].value is not None for row in cells) for i in range(len(self.columns))]

    @property
    def blocks(self) -> list[list[list[Cell]]]:
        runs = itertools.groupby(self.cells, lambda row: row[0].text if self.grouped else "")
        return [list(rows) for _, rows in runs]


def to_markdown(table: Table) -> str:
    def shown(cell: Cell) -> str:
        text = markup.markdown(cell.text)
        marks = f" ({markup.markdown(cell.marks)})" if cell.marks else ""
        return (f"**{text}**" if cell.best else f"<u>{text}</u>" if cell.second else text) + marks

    grid = [
        [markup.markdown(column) for column in table.headings],
        ["---:" if numeric else ":---" for numeric in table.numeric],
        *([shown(cell) for cell in row] for row in table.cells),
    ]
    body = "\n".join(f"| {' | '.join(row)} |" for row in grid)
    notes = "\n".join(f"- {markup.markdown(note)}" for note in table.notes)
    return "\n\n".join(filter(None, [markup.markdown(table.caption), body, notes])) + "\n"


def to_latex(table: Table) -> str:
    """Floats to `\\input`. They need the packages booktabs and graphicx."""
    floats: list[list[list[list[Cell]]]] = [[]]
    for block in table.blocks:
        for start in range(0, len(block), ROWS_PER_FLOAT):
            part = block[start : start + ROWS_PER_FLOAT]
            if sum(map(len, floats[-1])) + len(part) > ROWS_PER_FLOAT:
                floats.append([])
            floats[-1].append(part)
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for number, blocks in enumerate(floats):
        lines += _latex_float(table, blocks, " (continued)" if number else "")
    return "\n".join(lines) + "\n"


def _latex_float(table: Table, blocks: list[list[list[Cell]]], suffix: str) -> list[str]:
    def shown(cell: Cell) -> str:
        text = markup.latex(cell.text)
        marks = rf"\textsuperscript{{{markup.latex(cell.marks)}}}" if cell.marks else ""
        emphasis = "textbf" if cell.best else "underline" if cell.second else ""
        return (rf"\{emphasis}{{{text}}}" if emphasis else text) + marks

    kind = "table*" if table.wide else "table"
    lines = [
        rf"\begin{{{kind}}}[tp]",
        r"\centering\small",
        rf"\caption{{{markup.latex(table.caption + suffix)}}}",
        *[rf"\label{{{table.label}}}"] * bool(table.label and not suffix),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric)}}}",
        r"\toprule",
        *_latex_spans(table),
        " & ".join(map(markup.latex, table.columns)) + r" \\",
    ]
    for block in blocks:
        lines.append(r"\midrule\relax")
        for number, row in enumerate(block):
            if number and any(cell.ruled for cell in row):
                lines.append(rf"\cmidrule{{{1 + table.grouped}-{len(row)}}}")
            first = "" if table.grouped and number else shown(row[0])
            lines.append(" & ".join([first, *map(shown, row[1:])]) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}}"]
    if table.notes:
        notes = "\n".join(map(markup.latex, table.notes))
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}")
    return [*lines, rf"\end{{{kind}}}"]


def _latex_spans(table: Table) -> list[str]:
    cells, rules, start = [], "", 1
    for span, count in table.joined_spans:
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{markup.latex(span)}}}")
        rules += rf"\cmidrule(lr){{{start}-{start + count - 1}}}" if span else ""
        start += count
    return [" & ".join(cells) + r" \\", rules] if cells else []


def to_html(table: Table) -> str:
    """Plain HTML, for a notebook."""

    def shown(cell: Cell) -> str:
        tag = "b" if cell.best else "u" if cell.second else "span"
        return f"<td><{tag}>{escape(cell.text)}</{tag}><sup>{escape(cell.marks)}</sup></td>"

    centred = 'style="text-align: center"'
    head = [
        "".join(
            f'<th colspan="{n}" {centred}>{escape(span)}</th>' for span, n in table.joined_spans
        ),
        "".join(f"<th>{escape(column)}</th>" for column in table.columns),
    ]
    body = ["".join(map(shown, row)) for row in table.cells]
    thead, tbody = ("".join(f"<tr>{row}</tr>" for row in rows if row) for rows in (head, body))
    return (
        f"<table><caption>{escape(table.caption)}</caption><thead>{thead}</thead>"
        f"<tbody>{tbody}</tbody></table><small>{'<br>'.join(map(escape, table.notes))}</small>"
    )


def to_csv(table: Table) -> str:
    """Numbers as numbers. A column with intervals is followed by its `low` and `high`."""
    cells = table.cells
    header: list[str] = []
    rows: list[list[Any]] = [[] for _ in cells]
    for i, column in enumerate(table.headings):
        bounded = any(row[i].interval for row in cells)
        header += [column, f"{column} low", f"{column} high"] if bounded else [column]
        for fields, row in zip(rows, cells, strict=True):
            cell = row[i]
            text = None if cell.text == Cell.text else cell.text
            fields.append(text if cell.value is None else cell.value)
            if bounded:
                fields += cell.interval or (None, None)
    return _csv(header, rows)


_FORMS = {".tex": to_latex, ".md": to_markdown, ".csv": to_csv}


def write_table(table: Table, stem: Path) -> list[Path]:
    """Write `stem` + `.tex`, `.md` and `.csv`."""
    paths = []
    for end, form in _FORMS.items():
        paths.append(stem.with_name(stem.name + end))
        text = form(table)
        # Without a byte order mark, Excel reads Δ and ≈ in the local code page.
        _write_beside(paths[-1], "\ufeff" * (end == ".csv" and not text.isascii()) + text)
    return paths


def write_csv(path: Path, rows: "pd.DataFrame | Sequence[Mapping[str, Any]]") -> None:
    """Write a frame, or a mapping per row. What is missing is left empty."""
    if isinstance(rows, Sequence):
        header = list(dict.fromkeys(name for row in rows for name in row))
        values = [[row.get(name) for name in header] for row in rows]
    else:
        header = [str(name) for name in rows.columns]
        values = rows.to_numpy(dtype=object, na_value=math.nan).tolist()
    _write_beside(path, _csv(header, values))


def _write_beside(path: Path, text: str) -> None:
    """Windows will not replace a file that a program has open, so the text then gets a new name."""
    try:
        write_text(path, text)
    except PermissionError:
        write_text(other := path.with_suffix(f".new{path.suffix}"), text)
        why = f"{path} cannot be replaced, and may be open in a program such as Excel"
        warnings.warn(f"{why}. Its new content is in {other.name}.", stacklevel=1)


def _csv(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    def safe(value: Any) -> Any:
        if isinstance(value, float) and math.isnan(value):
            return None
        return markup.spreadsheet(value.replace("\r", " ")) if isinstance(value, str) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(safe, row) for row in [header, *rows])
    return text.getvalue()
