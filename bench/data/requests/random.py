"""Requests for a share of the interactions, users, baskets or items.

Units are ranked once and a request takes the first of them, so a smaller ratio's request lies
inside a larger one's.
"""

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Ints
from bench.core.errors import InputError
from bench.core.options import NoOptions
from bench.data.dataset import Data
from bench.data.events import Events
from bench.data.request import RequestKind, Selection
from bench.data.splits import Split


def share_of(count: int, ratio: float) -> int:
    """How many of `count` units a ratio stands for: at least one."""
    return max(1, round(count * ratio))


def first_share(rank: Array, ratio: float) -> Ints:
    """The indexes of the least values of `rank`, least first."""
    count = share_of(len(rank), ratio)
    chosen = np.flatnonzero(rank <= np.partition(rank, count - 1)[count - 1])
    return chosen[np.argsort(rank[chosen], kind="stable")][:count]


def shuffled(degrees: Ints, keys: Array, seed: int) -> Ints:
    """The rows that have any pairs, in an order given by the seed and their raw ids."""
    rows = np.flatnonzero(degrees)
    return rows[np.argsort(hashing.draw(hashing.key(seed, "forget"), keys[rows]))]


def of_users(split: Split, ranked: Ints, ratio: float) -> Selection:
    users = ranked[: share_of(len(ranked), ratio)]
    units = np.repeat(np.arange(len(users)), split.train.user_degrees[users])
    return Selection(split, split.train.of_users(users), units)


class RandomInteractions(RequestKind[NoOptions]):
    """Random training pairs."""

    name = "interactions"

    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        train = split.train
        users, items = train.user_ids.keys[train.users], train.item_ids.keys[train.items]
        positions = first_share(hashing.draw(hashing.key(seed, "forget"), users, items), ratio)
        return Selection(split, positions, np.arange(len(positions)))


class RandomUsers(RequestKind[NoOptions]):
    """All pairs of random users."""

    name = "users"

    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        train = split.train
        return of_users(split, shuffled(train.user_degrees, train.user_ids.keys, seed), ratio)


class CoreUsers(RequestKind[NoOptions]):
    """All pairs of the most active users."""

    name = "core_users"
    _direction = -1

    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        degrees = split.train.user_degrees
        users = shuffled(degrees, split.train.user_ids.keys, seed)
        order = np.argsort(self._direction * degrees[users], kind="stable")
        return of_users(split, users[order], ratio)


class EdgeUsers(CoreUsers):
    """All pairs of the least active users."""

    name = "edge_users"
    _direction = 1


class RandomBaskets(RequestKind[NoOptions]):
    """Random baskets. Those of one user are one unit, and an item stays in their other baskets."""

    name = "baskets"

    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        train, events = split.train, Events.of(split.train)
        if events.baskets is None:
            raise InputError(
                "forget=baskets needs baskets, and this data has none. For your own file, name "
                "their column with file.basket."
            )
        firsts = np.unique(events.basket_numbers, return_index=True)[1]
        owners, keys = events.users[firsts], train.user_ids.keys
        rank = hashing.draw(hashing.key(seed, "forget"), keys[owners], events.baskets[firsts])
        chosen = first_share(rank, ratio)
        gone = events.take(np.isin(events.basket_numbers, chosen))
        users, places = np.unique(owners[chosen], return_index=True)
        units = np.argsort(np.argsort(places))[np.searchsorted(users, gone.users)]
        order = np.argsort(units, kind="stable")
        positions = train.find(gone.users, gone.items)[order]
        return Selection(split, positions, units[order], events=gone)


class RandomItems(RequestKind[NoOptions]):
    """All pairs of random items."""

    name = "items"

    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        train = split.train
        ranked = shuffled(train.item_degrees, train.item_ids.keys, seed)
        items = ranked[: share_of(len(ranked), ratio)]
        units = np.repeat(np.arange(len(items)), train.item_degrees[items])
        return Selection(split, train.of_items(items), units)
