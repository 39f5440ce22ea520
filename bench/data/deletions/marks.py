"""Rows of a list that name single events, by their time or their basket.

A *pattern* has four hashes: of a user, an item, a time and a basket. A zero stands for any.
"""

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Floats, Mask
from bench.data.events import Events


def time_marks(times: Floats) -> Array:
    """A number for each time that is never zero."""
    return ~(np.asarray(times, np.float64) + 0.0).view(np.uint64)


def patterns_of(events: Events) -> Array:
    """Each event's own, of shape (events, 4)."""
    baskets = np.zeros(len(events), np.uint64) if events.baskets is None else events.baskets
    ids = events.pairs.user_ids.keys[events.users], events.pairs.item_ids.keys[events.items]
    return np.column_stack([*ids, time_marks(events.times), baskets])


def matching(own: Array, wanted: Array) -> tuple[Mask, Mask]:
    """Which of the events' `own` patterns fit a wanted one, and which of those fit an event."""
    fits, found = np.zeros(len(own), bool), np.zeros(len(wanted), bool)
    for given in np.unique(wanted > 0, axis=0):
        rows = np.flatnonzero(((wanted > 0) == given).all(axis=1))
        ours, theirs = (
            hashing.draw(hashing.key("event"), *a.T[given]) for a in (own, wanted[rows])
        )
        fits |= np.isin(ours, theirs)
        found[rows] = np.isin(theirs, ours)
    return fits, found
