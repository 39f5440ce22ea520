"""The outcome of measuring: numbers, and reasons where there is no number."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bench.core.errors import NumericalError
from bench.core.options import option


@dataclass(frozen=True)
class MeasureOptions:
    """The options under `measures.`"""

    max_scores: int = option(
        500_000_000, "full ranking samples users beyond so many user-item scores", at_least=1
    )
    shadows: int = option(4, "shadow models of the membership attack", at_least=1)
    tsne_user: str | None = option(None, "the user in the t-SNE figure; else who lost most pairs")
    models: int = option(16, "models on each side of the per-example audit", at_least=4)
    noise_ratio: bool = option(True, "fit one more model, for neighbour_noise_ratio")
    name_users: bool = option(False, "with forget=listed, store the requesters' raw ids")
    mask_seen: bool | None = option(
        None, "leave a user's own items out of rankings; null asks the data"
    )
    only: tuple[str, ...] = option((), "compute only the families that hold these measures")


@dataclass
class Findings:
    values: dict[str, float] = field(default_factory=dict)
    empty: dict[str, str] = field(default_factory=dict)
    #: What figures and tables need beyond one number per measure, as JSON values.
    details: dict[str, Any] = field(default_factory=dict)
    #: The 95% intervals that a single run can give.
    intervals: dict[str, list[float]] = field(default_factory=dict)
    #: Such as the number of test pairs.
    counts: dict[str, int] = field(default_factory=dict)

    def set(
        self,
        name: str,
        value: float | None,
        otherwise: str = "",
        interval: tuple[float, float] | None = None,
    ) -> None:
        """Record a value with any interval, or if there is no value, the reason."""
        if value is None:
            self.empty[name] = otherwise
            return
        if not math.isfinite(value):
            raise NumericalError(f"{name} is {value}: the model's scores are not all finite.")
        self.values[name] = float(value)
        if interval:
            self.intervals[name] = [float(end) for end in interval]

    def leave_empty(self, names: Iterable[str], reason: str) -> None:
        self.empty.update(dict.fromkeys(names, reason))
