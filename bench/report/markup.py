"""Users' text, made safe to stand as text in LaTeX, Markdown, a spreadsheet or a terminal."""

import re
import unicodedata

_LATEX = {
    **{c: "\\" + c for c in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # After a line break, a bare bracket or star would be read as the break's argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "·": r"$\cdot$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "≈": r"$\approx$",
    "→": r"$\rightarrow$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "Δ": r"$\Delta$",
    "σ": r"$\sigma$",
    "λ": r"$\lambda$",
    "α": r"$\alpha$",
    "ε": r"$\varepsilon$",
    "–": "--",
    "—": "---",
    "…": r"\ldots{}",
    "’": "'",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def one_line(text: str) -> str:
    """Without line breaks, terminal escapes or other control characters."""
    return "".join(c if c.isprintable() else " " for c in text)


def latex(text: str) -> str:
    """ASCII that pdflatex sets as this text. A letter that it has no font for shows as U+XXXX."""
    letters = unicodedata.normalize("NFC", one_line(text)).replace("--", "-\0-")
    letters = re.sub(r"(?<![^\s(])-(?=\d)", "−", letters)
    return "".join(_latex_letter(c) for c in letters).replace("\0", "{}")


def _latex_letter(letter: str) -> str:
    if letter in _LATEX or letter.isascii():
        return _LATEX.get(letter, letter)
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return f"{{[}}U+{ord(letter):04X}{{]}}"


def markdown(text: str) -> str:
    """One line that Markdown shows as it is, in a table's cell too."""
    # An underscore inside a word starts no emphasis, and names are easier to read without `\`.
    escaped = re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return re.sub(r"^(\s*\d*)([-+.)])(?!\w)", r"\1\\\2", escaped)


def spreadsheet(text: str) -> str:
    """A CSV field that a spreadsheet will not run as a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if formula else text
