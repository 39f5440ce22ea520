"""The outcome of measuring: numbers, and reasons where there is no number."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bench.auditing.verdict import FEWEST_SEEDS, MOST_SEEDS
from bench.core.errors import NumericalError
from bench.core.options import option


@dataclass(frozen=True)
class MeasureOptions:
    """The options under `measures.`"""

    max_scores: int = option(
        500_000_000, "full ranking samples users beyond so many user-item scores", at_least=1
    )
    tsne_user: str | None = option(None, "the user in the t-SNE figure; else who lost most pairs")
    models: int = option(
        FEWEST_SEEDS, "the audit's seeds; each gives two models", at_least=4, at_most=MOST_SEEDS
    )
    margin: float = option(0.55, "the AUC that no attack may exceed", above=0.5, below=1)
    noise_ratio: bool = option(True, "fit one more model, for neighbour_noise_ratio")
    name_users: bool = option(False, "store the requesters' raw ids, also from your own data")
    mask_seen: bool | None = option(
        None, "leave a user's own items out of rankings; null asks the data"
    )
    only: tuple[str, ...] = option((), "compute only the families that hold these measures")


@dataclass
class Findings:
    values: dict[str, float] = field(default_factory=dict)
    empty: dict[str, str] = field(default_factory=dict)
    #: The columns that hold words: `verdict` and `audit_attack`.
    texts: dict[str, str] = field(default_factory=dict)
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
            self.values.pop(name, None)
            return
        if not math.isfinite(value):
            raise NumericalError(f"{name} is {value}: the model's scores are not all finite.")
        self.values[name] = float(value)
        if interval:
            self.intervals[name] = [float(end) for end in interval]

    def leave_empty(self, names: Iterable[str], reason: str) -> None:
        self.empty.update(dict.fromkeys(names, reason))
