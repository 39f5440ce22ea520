"""How figures look: a paper's sizes and fonts, and one look per method everywhere."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core import hashing
from bench.core.storage import replacing
from bench.plugins.registry import BUILT_IN, Registry
from bench.report.style_file import ONE_COLUMN as ONE_COLUMN
from bench.report.style_file import TWO_COLUMNS as TWO_COLUMNS
from bench.report.style_file import Style
from bench.report.table import write_csv
from bench.unlearning.look import DASHES
from bench.unlearning.look import Look as Look

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

DPI = 200
FIGURE_FORMS = ("pdf", "png", "svg", "csv")
_current: ContextVar[Style | None] = ContextVar("style", default=None)

_PAPER: dict[str, Any] = {
    # Type 42 embeds TrueType outlines; publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
    "axes.titlesize": "medium",
    "axes.titlepad": 3,
    "figure.titlesize": "medium",
    "figure.labelsize": "medium",
    "legend.frameon": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E4E4E4",
    "grid.linewidth": 0.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.0,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.7,
    "hatch.linewidth": 0.4,
    "figure.constrained_layout.use": True,
}


# For methods that declare no look. The colours are from Paul Tol's colour-blind-safe sets.
_PLUGIN_COLOURS = ("#EE3377", "#4477AA", "#CC3311", "#33BBEE", "#AA3377", "#997700", "#004488")
_PLUGIN_MARKERS = (r"$\heartsuit$", r"$\bowtie$", r"$\clubsuit$", r"$\spadesuit$", r"$\maltese$")
_PLUGIN_HATCHES = ("**", "OO", "//..", "\\\\..", "--..", "||oo", "//--")
_FILLS = ("full", "none", "left", "bottom", "right", "top")


def look(method: str, variant: int = 0, declared: Look | None = None) -> Look:
    """A method's look: the `declared` one, else a built-in method's own, else one from its name.

    Variants of one method, numbered from 0, keep its colour and marker and differ in dashes and
    in how the marker is filled.
    """
    base = (
        declared
        or _built_in_look(method)
        or Look(
            _pick(_PLUGIN_COLOURS, method, "colour"),
            _pick(_PLUGIN_MARKERS, method, "marker"),
            _pick(_PLUGIN_HATCHES, method, "hatch"),
            _pick(DASHES, method, "dashes"),
        )
    )
    dashes = DASHES[(DASHES.index(base.dashes) + variant) % len(DASHES)]
    return Look(base.colour, base.marker, base.hatch, dashes, _FILLS[variant % len(_FILLS)])


@cache
def _built_in_look(method: str) -> Look | None:
    """For records of format 1, which do not store a look."""
    entry = Registry().find(method)
    if entry is None or entry.kind != "method" or entry.origin != BUILT_IN:
        return None
    found: Look | None = entry.load().look
    return found


def _pick(choices: Sequence[str], method: str, purpose: str) -> str:
    return choices[int(hashing.key(method, purpose)) % len(choices)]


def plain(text: str) -> str:
    """Users' text for a label, so that Matplotlib does not read `$...$` as a formula."""
    printable = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    return printable.replace("$", r"\$")


@contextmanager
def paper_style(style: Style | None = None) -> Iterator[None]:
    """Make and save figures inside this block. The user's Matplotlib settings are set aside."""
    import matplotlib.style

    style = style or Style()
    text = {"font.family": style.font, "font.size": style.size}
    token = _current.set(style)
    try:
        with matplotlib.style.context(["default", _PAPER, text]), warnings.catch_warnings():
            # A letter that the font lacks is drawn as a box; the CSV beside the figure has it.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield
    finally:
        _current.reset(token)


def current_style() -> Style:
    """That of the enclosing `paper_style`."""
    return _current.get() or Style()


def new_figure(width: float = ONE_COLUMN, height: float = 2.3) -> "Figure":
    """A figure that needs no display and that pyplot does not keep alive."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), dpi=DPI)
    FigureCanvasAgg(figure)
    return figure


def save_figure(
    figure: "Figure",
    stem: Path,
    numbers: "pd.DataFrame | Sequence[Mapping[str, Any]]",
    forms: Sequence[str] = ("pdf", "png", "csv"),
) -> list[Path]:
    """Write `stem` + `.pdf`, `.png` and `.csv`, the last with the numbers that were drawn."""
    if engine := figure.get_layout_engine():
        # Otherwise each format draws the figure once more, only to lay it out.
        engine.execute(figure)
        figure.set_layout_engine("none")
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    paths = [stem.with_name(f"{stem.name}.{form}") for form in forms]
    for form, path in zip(forms, paths, strict=True):
        if form == "csv":
            write_csv(path, numbers)
            continue
        with replacing(path) as partial:
            figure.savefig(partial, format=form, dpi=DPI, metadata=undated.get(form))
    return paths
