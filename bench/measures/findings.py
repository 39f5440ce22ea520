"""The outcome of measuring: numbers, and reasons where there is no number."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from bench.core.errors import NumericalError
from bench.core.options import option
from bench.measures.details import Details


@dataclass(frozen=True)
class MeasureOptions:
    """The options under `measures.`"""

    max_scores: int = option(
        500_000_000, "full ranking samples users beyond so many user-item scores", at_least=1
    )
    shadows: int = option(4, "shadow models of the membership attack", at_least=1)
    tsne_user: str | None = option(None, "the user in the t-SNE figure; else who lost most pairs")


@dataclass
class Findings:
    values: dict[str, float] = field(default_factory=dict)
    empty: dict[str, str] = field(default_factory=dict)
    details: Details = field(default_factory=Details)

    def set(self, name: str, value: float | None, otherwise: str = "") -> None:
        """Record a value, or if there is none, the reason."""
        if value is None:
            self.empty[name] = otherwise
        elif math.isfinite(value):
            self.values[name] = float(value)
        else:
            raise NumericalError(f"{name} is {value}: the model's scores are not all finite.")

    def leave_empty(self, names: Iterable[str], reason: str) -> None:
        self.empty.update(dict.fromkeys(names, reason))
