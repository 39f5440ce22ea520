"""The one table of events, with user, item, time and basket, under pairs, sequences and baskets.

`Interactions` stores that table by pair: the latest event of each, and its `repeats`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Arrays, Floats, Ints, Mask
from bench.data.interactions import Interactions
from bench.data.repeats import Repeats


@dataclass(frozen=True, eq=False)
class Events:
    """Events by user and then time. Equal times are ordered by basket, and by a hash of the ids.

    Without times, a user's items are in the order of their rows.
    """

    #: The pairs that they are the events of.
    pairs: Interactions
    users: Ints
    items: Ints
    times: Floats
    #: The position of each event's pair.
    positions: Ints
    #: How many times the pair occurs after this event.
    later: Ints
    ratings: Floats | None = None
    #: The hash of each event's basket id, which counts within its user.
    baskets: Array | None = None

    @classmethod
    def of(cls, pairs: Interactions) -> "Events":
        positions, later, details = _unsorted(pairs)
        if pairs.times is None:
            details["times"] = np.zeros(len(pairs))
            return cls(pairs, pairs.users, pairs.items, positions=positions, later=later, **details)
        keys = (details[name] for name in ("baskets", "times") if name in details)
        order = np.lexsort((-later, tie_breaks(pairs)[positions], *keys, pairs.users[positions]))
        at, details = positions[order], {name: column[order] for name, column in details.items()}
        rows = pairs.users[at], pairs.items[at]
        return cls(pairs, *rows, positions=at, later=later[order], **details)

    def __len__(self) -> int:
        return len(self.users)

    def take(self, which: Ints | Mask) -> Interactions:
        """The pairs that these of the events make."""
        if self.pairs.repeats is None:
            return self.pairs.take(np.sort(self.positions[which]))
        details = {name: getattr(self, name)[which] for name in self.pairs.details()}
        return gathered(self.pairs, self.users[which], self.items[which], details)

    @property
    def in_time(self) -> Ints:
        """The events of all users, oldest first. Without times, in the order of a hash."""
        return np.lexsort((-self.later, tie_breaks(self.pairs)[self.positions], self.times))

    @cached_property
    def basket_numbers(self) -> Ints:
        """Each event's basket, from 0 without gaps: by user, and then by its first time."""
        assert self.baskets is not None
        order = np.lexsort((self.baskets, self.users))
        first = starts_run(self.users[order], self.baskets[order])
        numbers = np.empty(len(self), np.int64)
        numbers[order] = np.argsort(np.argsort(order[first]))[np.cumsum(first) - 1]
        return numbers

    @property
    def basket_times(self) -> Floats:
        """For each event, the first time of its basket."""
        return self.times[np.unique(self.basket_numbers, return_index=True)[1]][self.basket_numbers]


def tie_breaks(pairs: Interactions) -> Array:
    """What orders a user's pairs that have the same time."""
    users, items = pairs.user_ids.keys[pairs.users], pairs.item_ids.keys[pairs.items]
    return hashing.draw(hashing.key("tie"), users, items)


def gathered(like: Interactions, users: Ints, items: Ints, details: Arrays) -> Interactions:
    """Events in any order as pairs, with the ids of `like`. Only with times may a pair repeat."""
    codes = users.astype(np.int64) * like.n_items + items
    keys = (details[name] for name in ("ratings", "baskets", "times") if name in details)
    order = np.lexsort((*keys, codes))
    latest = np.roll(starts_run(codes[order]), -1)
    at, earlier, repeats = order[latest], order[~latest], None
    if len(earlier):
        counts = np.diff(np.flatnonzero(latest), prepend=-1) - 1
        repeats = Repeats.of(counts, **{name: column[earlier] for name, column in details.items()})
    own = {name: column[at] for name, column in details.items()}
    return Interactions(users[at], items[at], like.user_ids, like.item_ids, repeats=repeats, **own)


def joined(first: Interactions, second: Interactions) -> tuple[Interactions, Ints]:
    """Two sets of pairs that share ids and no pair, and where each pair was in their concatenation.

    Ratings, times or baskets that only one of them has are left out.
    """
    parts, names = (first, second), first.details().keys() & second.details().keys()
    columns = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("users", "items", *names)
    }
    repeats = None
    if "times" in names and (first.repeats or second.repeats):
        counts = [p.repeats.counts if p.repeats else np.zeros(len(p), int) for p in parts]
        earlier = [_earlier(part) for part in parts]
        details = {name: np.concatenate([one[name] for one in earlier]) for name in names}
        repeats = Repeats.of(np.concatenate(counts), **details)
    ids = {"user_ids": first.user_ids, "item_ids": first.item_ids}
    both = Interactions(**columns, **ids, repeats=repeats)  # type: ignore[arg-type]
    order = np.argsort(both.codes, kind="stable")
    return both.take(order), order


def with_events(pairs: Interactions, more: Interactions) -> Interactions:
    """With every event of `more` too. Both have the same ids and columns."""
    if not len(shared := _shared(pairs, more)):
        return joined(pairs, more)[0]
    both = gathered(pairs, *_stacked(pairs.take(shared), more))
    return joined(pairs.without(shared), both)[0]


def without_events(pairs: Interactions, gone: Interactions) -> Interactions:
    """Without each event that has the user, item, time and basket of one in `gone`."""
    shared = _shared(pairs, gone)
    same = (np.array_equal(a[shared], getattr(gone, n)) for n, a in pairs.details().items())
    if not (pairs.repeats or gone.repeats) and len(shared) == len(gone) and all(same):
        return pairs.without(shared)
    events = Events.of(pairs.take(shared))
    left = events.take(~among(events, gone))
    return joined(pairs.without(shared), left)[0] if len(left) else pairs.without(shared)


def among(events: Events, pairs: Interactions) -> Mask:
    """For each event, whether `pairs` has one with its user, item, time and basket."""
    return np.isin(_identities(events), _identities(Events.of(pairs)))


def _identities(events: Events) -> Array:
    baskets = np.zeros(len(events), np.uint64) if events.baskets is None else events.baskets
    columns = events.users, events.items, (events.times + 0.0).view(np.uint64), baskets
    return np.stack([column.astype(np.uint64) for column in columns], axis=1).view("V32").ravel()


def _shared(pairs: Interactions, others: Interactions) -> Ints:
    at = pairs.find(others.users, others.items)
    found: Ints = at[at >= 0]
    return found


def _earlier(pairs: Interactions) -> Arrays:
    """The ratings, times and baskets of the repeats."""
    counts = pairs.repeats.counts if pairs.repeats else 0
    own = pairs.repeats.details() if pairs.repeats else {}
    return {n: own[n] if n in own else np.repeat(a, counts) for n, a in pairs.details().items()}


def _unsorted(pairs: Interactions) -> tuple[Ints, Ints, Arrays]:
    """Every event's `positions`, `later` and further columns."""
    positions, later = np.arange(len(pairs)), np.zeros(len(pairs), np.int64)
    if (repeats := pairs.repeats) is None or pairs.times is None:
        return positions, later, pairs.details()
    of_pair, earlier = np.repeat(positions, repeats.counts), _earlier(pairs)
    later = np.append(later, repeats.starts[of_pair + 1] - np.arange(len(of_pair)))
    details = {name: np.append(column, earlier[name]) for name, column in pairs.details().items()}
    return np.append(positions, of_pair), later, details


def _stacked(first: Interactions, second: Interactions) -> tuple[Ints, Ints, Arrays]:
    (a, _, ours), (b, _, theirs) = _unsorted(first), _unsorted(second)
    users = np.append(first.users[a], second.users[b])
    details = {name: np.append(column, theirs[name]) for name, column in ours.items()}
    return users, np.append(first.items[a], second.items[b]), details


def starts_run(*columns: Array) -> Mask:
    """For each row, whether it differs from the one before."""
    first = np.ones(len(columns[0]), bool)
    first[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return first
