"""Histories cut into windows of bounded length, and windows packed into padded blocks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.core.arrays import Ints, Mask
from bench.data.histories import Histories

#: A block ends once its padding would cost more than starting another block does.
_MOST_PADDING = 512
#: A history with more queries than this beyond the model's length shares windows among them.
_OWN_WINDOWS = 4


class Windows(NamedTuple):
    """Window w holds the events `starts[w]` to `starts[w] + lengths[w] − 1` of a log."""

    starts: Ints
    lengths: Ints

    def take(self, which: Ints | Mask) -> "Windows":
        return Windows(self.starts[which], self.lengths[which])

    def blocks(self, most_events: int) -> Iterator[tuple[Ints, Ints, Mask]]:
        """Windows of similar length, their events padded on the right, and which are real."""
        order = np.argsort(-self.lengths, kind="stable")
        while len(order):
            width = int(self.lengths[order[0]])
            padding = np.cumsum(width - self.lengths[order[: max(1, most_events // width)]])
            chosen, order = np.split(order, [np.searchsorted(padding, _MOST_PADDING, "right")])
            lengths, steps = self.lengths[chosen, None], np.arange(width)
            yield (
                chosen,
                self.starts[chosen, None] + np.minimum(steps, lengths - 1),
                steps < lengths,
            )


def training_windows(users: Ints, length: int) -> Windows:
    """Windows in which every event but a user's last predicts the next, counted from the end."""
    ends = np.searchsorted(users, users, "right") - 1
    before_end = ends - np.arange(len(users))
    lasts = np.flatnonzero((before_end > 0) & ((before_end - 1) % length == 0))
    starts = np.maximum(lasts + 1 - length, np.searchsorted(users, users[lasts]))
    return Windows(starts, lasts + 1 - starts)


def query_windows(histories: Histories, length: int) -> tuple[Windows, Ints]:
    """Windows that end each history, and each query's window; −1 for an empty history.

    A query sees its last `length` events. Where many queries lie deep in one history, one pass
    serves several of them, and each sees between half of `length` and all of it.
    """
    starts, stops = histories.starts, histories.stops
    skipped, stride = np.maximum(stops - starts - length, 0), max(1, length // 2)
    deep = np.bincount(starts[skipped > 0], minlength=len(histories.items) + 1)[starts]
    whole = np.zeros(len(histories.items) + 1, np.int64)
    np.maximum.at(whole, starts, stops)
    shares = (deep > _OWN_WINDOWS) & (stops < whole[starts])
    firsts = starts + np.where(shares, -(-skipped // stride) * stride, skipped)
    asked, window = np.flatnonzero(stops > starts), np.full(len(starts), -1)
    distinct, window[asked] = np.unique(firsts[asked], return_inverse=True)
    lengths = np.zeros(len(distinct), np.int64)
    np.maximum.at(lengths, window[asked], (stops - firsts)[asked])
    return Windows(distinct, lengths), window
