"""New events, as a method is asked to learn them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.core.arrays import Ints
from bench.data.events import with_events
from bench.data.interactions import Interactions


@dataclass(frozen=True, eq=False)
class Addition:
    """The data `before` and `after` some events arrive. `after` may have further ids."""

    before: Interactions
    after: Interactions
    #: The pairs that are new or have changed, in the rows of `after`.
    pairs: Interactions
    #: For each user and each item of `before`, its row in `after`.
    users: Ints
    items: Ints

    @classmethod
    def of(cls, before: Interactions, events: Interactions) -> "Addition":
        """Of events that have the ids of `before`."""
        rows = np.arange(before.n_users), np.arange(before.n_items)
        return cls(before, with_events(before, events), events, *rows)

    @classmethod
    def between(cls, before: Interactions, after: Interactions, pairs: Interactions) -> "Addition":
        """Where `after` has every id and every pair of `before`, in any rows."""
        users = after.user_ids.rows(before.user_ids.names)
        return cls(before, after, pairs, users, after.item_ids.rows(before.item_ids.names))

    @property
    def moves_rows(self) -> bool:
        """Whether any id is new or has another row."""
        sides = (self.users, self.after.n_users), (self.items, self.after.n_items)
        return not all(np.array_equal(rows, np.arange(count)) for rows, count in sides)

    @cached_property
    def earlier(self) -> Interactions:
        """`before`, in the rows of `after`."""
        if not self.moves_rows:
            return self.before
        before, after = self.before, self.after
        rows = self.users[before.users], self.items[before.items]
        return Interactions.from_rows(
            *rows, after.user_ids, after.item_ids, repeats=before.repeats, **before.details()
        )

    @property
    def new_users(self) -> Ints:
        """The rows in `after` of the users who had no pairs."""
        return np.setdiff1d(self.pairs.users, self.users[self.before.user_degrees > 0])

    @property
    def new_items(self) -> Ints:
        """The rows in `after` of the items that had no pairs."""
        return np.setdiff1d(self.pairs.items, self.items[self.before.item_degrees > 0])
