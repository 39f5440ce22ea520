"""The earlier occurrences of pairs that an event log has more than once."""

from dataclasses import dataclass

import numpy as np

from bench.core.arrays import Floats, Ints, Mask, frozen, spans


@dataclass(frozen=True, eq=False)
class Repeats:
    """Before its latest time, pair p occurred at the ascending `times[starts[p]:starts[p + 1]]`."""

    starts: Ints
    times: Floats

    @classmethod
    def of(cls, counts: Ints, times: Floats) -> "Repeats | None":
        """From the number of earlier occurrences of each pair. None if there are none at all."""
        starts = frozen(np.append(0, np.cumsum(counts)), np.int64)
        return cls(starts, frozen(times, np.float64)) if len(times) else None

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    def take(self, which: Ints | Mask) -> "Repeats | None":
        """Those of the pairs under a mask, or at these positions."""
        chosen = np.asarray(which)
        positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)
        counts = self.starts[positions + 1] - self.starts[positions]
        return Repeats.of(counts, self.times[spans(self.starts, positions)])
