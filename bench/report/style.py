"""How figures look: a paper's sizes and fonts, and one look per method everywhere."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core import hashing
from bench.core.storage import replacing
from bench.plugins.registry import BUILT_IN, Registry
from bench.report.table import write_csv
from bench.unlearning.look import DASHES
from bench.unlearning.look import Look as Look

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

#: Widths in inches that fit ACM's and IEEE's two-column pages.
ONE_COLUMN = 3.3
TWO_COLUMNS = 7.0
DPI = 200

_PAPER: dict[str, Any] = {
    # Type 42 embeds TrueType outlines; publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
    # Matplotlib ships this font, so a figure is the same on every machine.
    "font.family": "DejaVu Sans",
    "font.size": 7,
    "axes.titlesize": 7,
    "figure.titlesize": 7.5,
    "figure.labelsize": 7,
    "legend.fontsize": 6.5,
    "xtick.labelsize": 6.5,
    "ytick.labelsize": 6.5,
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
_PLUGIN_MARKERS = ("d", "H", r"$\clubsuit$", r"$\spadesuit$", r"$\maltese$")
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
    found: Look | None = entry.load().own_look()
    return found


def _pick(choices: Sequence[str], method: str, purpose: str) -> str:
    return choices[int(hashing.key(method, purpose)) % len(choices)]


def plain(text: str) -> str:
    """Users' text for a label, so that Matplotlib does not read `$...$` as a formula."""
    printable = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    return printable.replace("$", r"\$")


@contextmanager
def paper_style() -> Iterator[None]:
    """Make and save figures inside this block. The user's own settings are set aside."""
    import matplotlib.style

    with matplotlib.style.context(["default", _PAPER]), warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box; the CSV beside the figure has the text.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def new_figure(width: float = ONE_COLUMN, height: float = 2.3) -> "Figure":
    """A figure that needs no display and that pyplot does not keep alive."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), dpi=DPI)
    FigureCanvasAgg(figure)
    return figure


def save_figure(
    figure: "Figure", stem: Path, numbers: "pd.DataFrame | Sequence[Mapping[str, Any]]"
) -> list[Path]:
    """Write `stem` + `.pdf`, `.png` and `.csv`, the last with the numbers that were drawn."""
    pdf, png, csv = (stem.with_name(stem.name + end) for end in (".pdf", ".png", ".csv"))
    if engine := figure.get_layout_engine():
        # Otherwise each format draws the figure once more, only to lay it out.
        engine.execute(figure)
        figure.set_layout_engine("none")
    with replacing(png) as partial:
        figure.savefig(partial, format="png", dpi=DPI)
    with replacing(pdf) as partial:
        figure.savefig(partial, format="pdf", metadata={"CreationDate": None})
    write_csv(csv, numbers)
    return [pdf, png, csv]
