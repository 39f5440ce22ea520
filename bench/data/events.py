"""Interactions as a log of events: in order, and with every occurrence of a pair."""

from dataclasses import dataclass, replace

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Floats, Ints
from bench.data.interactions import Interactions
from bench.data.repeats import Repeats


@dataclass(frozen=True, eq=False)
class Events:
    """Events by user and then time. Equal times are ordered by a hash of the ids.

    Without times, a user's items are in the order of their rows.
    """

    users: Ints
    items: Ints
    times: Floats
    #: The position of each event's pair.
    positions: Ints
    #: How many times the pair occurs after this event.
    later: Ints

    @classmethod
    def of(cls, pairs: Interactions) -> "Events":
        positions, later = np.arange(len(pairs)), np.zeros(len(pairs), np.int64)
        if pairs.times is None:
            return cls(pairs.users, pairs.items, np.zeros(len(pairs)), positions, later)
        times = pairs.times
        if (repeats := pairs.repeats) is not None:
            earlier = np.repeat(positions, repeats.counts)
            later = np.append(later, repeats.starts[earlier + 1] - np.arange(len(earlier)))
            positions, times = np.append(positions, earlier), np.append(times, repeats.times)
        order = np.lexsort((-later, tie_breaks(pairs)[positions], times, pairs.users[positions]))
        at = positions[order]
        return cls(pairs.users[at], pairs.items[at], times[order], at, later[order])

    def __len__(self) -> int:
        return len(self.users)


def tie_breaks(pairs: Interactions) -> Array:
    """What orders a user's pairs that have the same time."""
    users, items = pairs.user_ids.keys[pairs.users], pairs.item_ids.keys[pairs.items]
    return hashing.draw(hashing.key("tie"), users, items)


def repeats_of(codes: Ints, times: Floats) -> Repeats | None:
    """From events in any order, each with the code of its pair. Pairs are taken as ascending."""
    order = np.lexsort((times, codes))
    latest = np.append(np.diff(codes[order]) != 0, True)
    return Repeats.of(np.diff(np.flatnonzero(latest), prepend=-1) - 1, times[order][~latest])


def without_events(pairs: Interactions, positions: Ints) -> Interactions:
    """Without the latest occurrence of each of these pairs. One that occurred before stays."""
    if pairs.repeats is None or pairs.times is None:
        return pairs.without(positions)
    counts, times = pairs.repeats.counts, pairs.times.copy()
    again = positions[counts[positions] > 0]
    previous = pairs.repeats.starts[again + 1] - 1
    times[again] = pairs.repeats.times[previous]
    counts[again] -= 1
    repeats = Repeats.of(counts, np.delete(pairs.repeats.times, previous))
    return replace(pairs, times=times, repeats=repeats).without(np.setdiff1d(positions, again))


def joined(first: Interactions, second: Interactions) -> tuple[Interactions, Ints]:
    """Two sets of pairs that share ids and no pair, and where each pair was in their concatenation.

    Ratings or times that only one of them has are left out.
    """
    columns = {}
    for name in ("users", "items", "ratings", "times"):
        parts = [getattr(first, name), getattr(second, name)]
        columns[name] = None if any(p is None for p in parts) else np.concatenate(parts)
    counts = [p.repeats.counts if p.repeats else np.zeros(len(p), int) for p in (first, second)]
    times = [np.empty(0), *(part.repeats.times for part in (first, second) if part.repeats)]
    repeats = Repeats.of(np.concatenate(counts), np.concatenate(times))
    both = replace(first, **columns, repeats=repeats)  # type: ignore[arg-type]
    order = np.argsort(both.codes, kind="stable")
    return both.take(order), order
