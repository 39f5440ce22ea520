"""Data without the ids that have no pairs, and data in the order of its ids."""

from dataclasses import dataclass, replace

import numpy as np

from bench.core.arrays import Ints
from bench.data.ids import Ids
from bench.data.interactions import Interactions


@dataclass(frozen=True)
class Compaction:
    """The same pairs at the same positions, `before` and `after` idle ids are dropped."""

    before: Interactions
    after: Interactions
    #: The rows of `before` that stay, ascending.
    users: Ints
    items: Ints

    @classmethod
    def of(cls, data: Interactions) -> "Compaction":
        users, items = np.flatnonzero(data.user_degrees), np.flatnonzero(data.item_degrees)
        if (len(users), len(items)) == (data.n_users, data.n_items):
            return cls(data, data, users, items)
        after = replace(
            data,
            users=renumbering(users, data.n_users)[data.users],
            items=renumbering(items, data.n_items)[data.items],
            user_ids=data.user_ids.take(users),
            item_ids=data.item_ids.take(items),
        )
        return cls(data, after, users, items)

    @property
    def drops_rows(self) -> bool:
        return self.after is not self.before


def renumbering(kept: Ints, count: int) -> Ints:
    """For each of `count` rows, its index in `kept`, or −1."""
    numbers = np.full(count, -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    return numbers


def standardised(data: Interactions) -> Interactions:
    """The one form of these pairs: no idle ids, and rows in the order of `Ids.sorting`."""
    data = Compaction.of(data).after
    (user_ids, users), (item_ids, items) = (
        Ids.sorting(ids.names) for ids in (data.user_ids, data.item_ids)
    )
    if (user_ids.names, item_ids.names) == (data.user_ids.names, data.item_ids.names):
        return data
    rows = users[data.users], items[data.items]
    return Interactions.from_rows(*rows, user_ids, item_ids, repeats=data.repeats, **data.details())
