"""Separated text. We choose the separator, and PyArrow parses the cells."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.files import limits, looks
from bench.data.files.grid import TOP_ROWS, Grid
from bench.data.files.names import roles_named
from bench.data.files.raw_table import HEAD_ROWS, Column, flags
from bench.data.files.source import InputFile

#: In order of preference: a file with semicolons may have decimal commas, but not the reverse.
_SEPARATORS = {
    "colons": "::",
    "tab": "\t",
    "semicolon": ";",
    "pipe": "|",
    "comma": ",",
    "space": " ",
}
_SPELLINGS = {"none": "\0", "\\t": "\t", "colon": ":", "spaces": " ", "whitespace": " "}
_SPACES_AND_DECIMAL_COMMA = re.compile(r"[^\s,]+\s+[^\s,]+\s+-?\d+(,\d+)?(\s+\d+)?").fullmatch
_HEADING = re.compile(r"[\w-]*\d[\w-]*:").fullmatch
_WORDS = re.compile(r"[^ \t]+").findall
_QUOTED = re.compile(r'(?<![^\s,;|:])"((?:[^"]|"")*+)"(?![^\s,;|:])')
#: Text before or after a cell that `_masked` has marked.
_MISPLACED_QUOTES = re.compile(r".\x02|\x03.").search
_COMMENT_LINE = re.compile(rf"\n(?={looks.COMMENT}).*".encode())
_SPACES_BEFORE_QUOTE = re.compile(rb'\n +(?="("")*(?!")|""\n)')
#: Marks the end of a row. UTF-8 never uses this byte.
_END = b"\xff"


class Text(Grid):
    """`single` says that one column is enough, so that spaces may be part of an id.

    `lists` says that many rows may hold a user and no item.
    """

    _headed = False

    def __init__(self, source: InputFile, single: bool = False, lists: bool = False) -> None:
        super().__init__(source.origin, source.form, f"{source.encoding} text", "line")
        self.source, skipped = source, self.form.skip_rows
        lines = next(source.blocks(), b"").decode().split("\n", HEAD_ROWS + skipped)[skipped:-1]
        hint = re.fullmatch(r'"?sep=(.)"?', "".join(lines[:1]))  # Excel's way to name it.
        self.first_line = 1 + skipped + bool(hint)
        given = self.form.separator or (hint[1] if hint else self._guess(lines, single, lists))
        self.separator = (_SEPARATORS | _SPELLINGS).get(given.lower(), given)
        names = {text: name for name, text in (_SPELLINGS | _SEPARATORS).items()}
        self.description += f", separator {names.get(self.separator, repr(given))}"
        self.spaced = self.separator == " "
        if _has_headings(lines, self.separator):
            self.has_columns, self._headed = False, True
            self.description += ", rows under headings that name their item"
        start = self.first_line
        self.lay_out()
        if self._headed:  # The first heading lies above the first row of data.
            self.first_line = start

    def _guess(self, lines: list[str], single: bool, lists: bool) -> str:
        lines = [line for line in lines if line.strip() and not looks.comment(line)][: 2 * TOP_ROWS]
        if self.form.quotes:  # Separators and line ends within quotes do not count.
            lines = _QUOTED.sub(_masked, "\n".join(lines)).split("\n")
        scores, quotes_fit = {"none": (False, 0.5, 0.0, 0)}, set()
        for name, separator in _SEPARATORS.items():
            if not any(separator in line for line in lines):
                continue
            rows = [line.split(separator) if name != "space" else _WORDS(line) for line in lines]
            if not any(_MISPLACED_QUOTES(cell.strip()) for row in rows for cell in row):
                quotes_fit.add(name)
            rows = [[cell.strip("\x02\x03") for cell in row] for row in rows]
            headers = (n for n, r in enumerate(rows[:TOP_ROWS]) if roles_named(r, self.form) > 1)
            at = next(headers, None)
            body = rows[len(rows) // 3 :] if at is None else rows[at:][-TOP_ROWS:]
            width, share = looks.usual(map(len, body))
            split = sum(len(row) > 1 for row in body) / len(body)
            if (split := max(split, 0.6 * (lists and max(map(len, rows)) > 1))) >= 0.5:
                named = at is not None and len(rows[at]) == width
                scores[name] = (named, round(split, 1), round(share, 1), width)
        # A separator that leaves text beside a quoted cell loses to one that does not.
        misfits = scores.keys() - quotes_fit - {"none"}
        if scores.keys() & quotes_fit and not any(scores[name][0] for name in misfits):
            scores = {name: score for name, score in scores.items() if name not in misfits}
        # Names and dates hold spaces too, so spaces are the last resort.
        if space := scores.get("space"):
            others = set(scores) - {"none", "space"}
            later = lines[len(lines) // 3 :]
            if others == {"comma"} and looks.mostly(_SPACES_AND_DECIMAL_COMMA, later):
                return "space"
            if others == {"tab"} and space[1] > scores["tab"][1]:
                return self._tab_or_space(lines)
            alone = any(roles_named([line], self.form) for line in lines[:3]) and not space[0]
            only_named = [name for name, score in scores.items() if score[0]] == ["space"]
            if not only_named and (single or alone or others):
                del scores["space"]
        return max(scores, key=scores.__getitem__)

    def _tab_or_space(self, lines: list[str]) -> str:
        """Some rows have spaces and no tab. Each holds several cells, or one id with spaces."""
        untabbed = [word for line in lines if "\t" not in line for word in _WORDS(line)]
        if looks.usual(len(_WORDS(line)) for line in lines)[1] == 1 or all(
            any(map(str.isdigit, word)) for word in untabbed
        ):
            return "space"
        if any(line.count("\t") > 1 and re.search(r"\S +\S", line) for line in lines):
            return "tab"
        option = self.form.named("separator")
        raise InputError(
            f"{self.origin} has rows with tabs and rows with only spaces. Set {option}=tab if ids "
            f"hold spaces, else {option}=space."
        )

    def parsed(self) -> Iterator[tuple[Column, Ints]]:
        return _under_headings(self._parsed()) if self._headed else self._parsed()

    def _parsed(self) -> Iterator[tuple[Column, Ints]]:
        line, text = 1, b""
        for block in self.source.blocks():
            *above, text = (text + block).split(b"\n", max(self.first_line - line, 0))
            line += len(above)
            if text:
                rows, lines = self._split(text, line)
                yield rows, lines[:-1]
                # What is left starts a quoted cell that has not ended yet.
                left = line + text.count(b"\n") - lines[-1]
                line, text = lines[-1], text.split(b"\n", lines[-1] - line)[-1] if left else b""
            if len(text) > limits.LINE_BYTES:
                break
        if text:
            raise self._unclosed(line)

    def _split(self, text: bytes, line: int) -> tuple[Column, Ints]:
        """The complete rows as lists of cells, the line of each, and the line after them.

        PyArrow wants rows of one width and a separator of one character. So it is given a single
        column, with each cell on a line of its own and a mark after each row.
        """
        swaps = [(b"\n", _END), (self.separator.encode(), b"\n"), (_END, b"\n%b\n" % _END)]
        swaps.append((b"\x1f", b"\xfe"))  # Frees a character to be PyArrow's separator.
        flat = text.replace(b"\t", b" ") if self.spaced else text
        quoted = self.form.quotes and b'"' in text
        if quoted and any(mark in text for mark in b"#%/`"):
            flat = _COMMENT_LINE.sub(lambda line: line[0].replace(b'"', b""), b"\n" + flat)[1:]
        for old, new in swaps:
            flat = flat.replace(old, new)
        if quoted and b" " in flat and b' "' in text:
            flat = _SPACES_BEFORE_QUOTE.sub(b"\n", b"\n" + flat)[1:]
        cells = csv.read_csv(
            pa.py_buffer(flat),
            csv.ReadOptions(column_names=["cell"], block_size=len(flat) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter="\x1f", quote_char=quoted and '"', ignore_empty_lines=self.spaced
            ),
            csv.ConvertOptions(column_types={"cell": pa.binary()}),
        )[0].combine_chunks()
        ends = flags(pc.equal(cells, _END))
        offsets = np.append(0, np.flatnonzero(ends) - np.arange(ends.sum()))
        cells, lines = cells.filter(~ends)[: offsets[-1]], line + np.arange(len(offsets))
        if (quoted and len(ends) < flat.count(b"\n")) or b"\xfe" in flat:
            breaks, position = pc.count_substring(cells, _END).to_numpy(), 0
            lines += np.append(0, breaks.cumsum())[offsets]
            # A stray quotation mark would swallow the rows up to the next one.
            for at in np.flatnonzero(breaks):
                position = flat.find(b'"%b"' % cells[at].as_py().replace(b'"', b'""'), position)
                if position < 0:
                    raise self._unclosed(lines[offsets.searchsorted(at, "right") - 1])
            for old, new in reversed(swaps):
                cells = pc.replace_substring(cells, new, old)
        trimmed = pc.utf8_trim_whitespace(cells.view(pa.string()))
        return pa.ListArray.from_arrays(offsets, trimmed), lines.astype(np.int32)

    def _unclosed(self, line: int) -> InputError:
        advice = f"If quotes are part of the text, set {self.form.named('quotes')}=false."
        return self.error(line, "a closing quotation mark", "none", advice)


def _has_headings(lines: list[str], separator: str) -> bool:
    """Whether lines such as `17:` name the item of the rows below, as in the Netflix Prize."""
    filled = [line.strip() for line in lines if line.strip()]
    if not (filled and _HEADING(filled[0])):
        return False
    seconds = [row.split(separator)[1] for row in filled[1:] if separator in row]
    return any(map(_HEADING, filled[1:])) or looks.small(seconds) or looks.times(seconds)


def _under_headings(batches: Iterator[tuple[Column, Ints]]) -> Iterator[tuple[Column, Ints]]:
    """Each row with its heading as its second cell."""
    last = ""
    for rows, lines in batches:
        filled = rows.value_lengths().to_numpy() > 0
        rows, lines = rows.filter(filled), lines[filled]
        firsts, alone = pc.list_element(rows, 0), rows.value_lengths().to_numpy() == 1
        heading = alone & flags(pc.ends_with(firsts, ":"))
        items = pa.array([last, *(cell[:-1] for cell in firsts.filter(heading).to_pylist())])
        data, last = ~heading & ~(alone & flags(pc.equal(firsts, ""))), items[-1].as_py()
        rows, own = rows.filter(data), np.cumsum(heading)[data]
        cells, offsets = rows.flatten(), np.append(0, np.cumsum(rows.value_lengths()))
        order = np.insert(np.arange(len(cells)), offsets[:-1] + 1, len(cells) + own)
        cells = pa.concat_arrays([cells, items]).take(order)
        yield pa.ListArray.from_arrays(offsets + np.arange(len(offsets)), cells), lines[data]


def _masked(quoted: re.Match[str]) -> str:
    """A quoted cell as one word, between two control characters that mark its ends."""
    word = re.sub(r"[\s,;|]|::", "_", quoted[1])
    return f"\x02{word}\x03"
