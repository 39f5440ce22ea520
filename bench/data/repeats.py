"""The earlier occurrences of pairs that an event log has more than once."""

from dataclasses import dataclass

import numpy as np

from bench.core.arrays import Array, Arrays, Floats, Ints, Mask, frozen, spans

#: What an event has beside its user and its item, and the type of each.
DETAILS = {"ratings": np.float64, "times": np.float64, "baskets": np.uint64}


@dataclass(frozen=True, eq=False)
class Repeats:
    """Before its latest time, pair p occurred at the ascending `times[starts[p]:starts[p + 1]]`."""

    starts: Ints
    times: Floats
    #: Of the same events. Without ratings of their own, they have their pair's.
    ratings: Floats | None = None
    baskets: Array | None = None

    @classmethod
    def of(cls, counts: Ints, times: Floats, **more: Array) -> "Repeats | None":
        """From the number of earlier occurrences of each pair. None if there are none at all."""
        starts = frozen(np.append(0, np.cumsum(counts)), np.int64)
        details = {name: frozen(a, DETAILS[name]) for name, a in (more | {"times": times}).items()}
        return cls(starts, **details) if len(times) else None

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    def details(self) -> Arrays:
        """The columns that it has, by name."""
        return {name: a for name in DETAILS if (a := getattr(self, name)) is not None}

    def take(self, which: Ints | Mask) -> "Repeats | None":
        """Those of the pairs under a mask, or at these positions."""
        chosen = np.asarray(which)
        positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)
        counts, at = (
            self.starts[positions + 1] - self.starts[positions],
            spans(self.starts, positions),
        )
        return Repeats.of(counts, **{name: column[at] for name, column in self.details().items()})
