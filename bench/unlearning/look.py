"""How a method appears in every figure."""

from dataclasses import dataclass
from functools import cache
from typing import Any

DASHES = ("-", "--", ":", "-.")


@dataclass(frozen=True)
class Look:
    """A colour, marker, hatch and line style in Matplotlib's spelling.

    The marker and the hatch each tell a method apart without its colour. The built-in methods take
    their colours from the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.
    """

    colour: str
    marker: str
    hatch: str = ""
    dashes: str = "-"
    fill: str = "full"

    def line(self) -> dict[str, Any]:
        """Keywords for `Axes.plot` and `Axes.errorbar`."""
        return {
            "color": self.colour,
            "marker": _outline(self.marker) if self.marker.startswith("$") else self.marker,
            "linestyle": self.dashes,
            "fillstyle": self.fill,
        }

    def bar(self) -> dict[str, Any]:
        """Keywords for `Axes.bar` and `Axes.barh`."""
        return {"color": self.colour, "hatch": self.hatch, "edgecolor": "black", "linewidth": 0.4}

    def check(self) -> None:
        """Raise `ValueError` if Matplotlib could not draw it."""
        from matplotlib.colors import to_rgba
        from matplotlib.markers import MarkerStyle

        to_rgba(self.colour)
        MarkerStyle(self.marker)
        if self.dashes not in DASHES:
            raise ValueError(f"dashes must be one of {', '.join(DASHES)}")


@cache
def _outline(text: str) -> Any:
    """A marker that is a letter, as a path.

    Matplotlib would keep the letter's font open, and figures that are drawn in forked processes
    would then read from that one file at the same time.
    """
    from matplotlib.markers import MarkerStyle

    marker = MarkerStyle(text)
    return marker.get_path().transformed(marker.get_transform())
