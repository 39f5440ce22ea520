"""Histories of baskets, spelt out as one entry for each item in each basket."""

from dataclasses import dataclass

import numpy as np

from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.events import starts_run
from bench.data.histories import Histories, Inputs
from bench.data.interactions import Interactions


@dataclass(frozen=True, eq=False)
class Contents:
    """Entries by query, basket and item. An item counts once in a basket."""

    queries: Ints
    #: The place of the entry's basket in its history, from 0.
    places: Ints
    items: Ints
    #: For each query, its number of baskets.
    lengths: Ints

    @classmethod
    def of(cls, histories: Histories) -> "Contents":
        assert histories.baskets is not None
        at = histories.positions()
        queries = np.repeat(np.arange(len(histories)), histories.stops - histories.starts)
        first = starts_run(queries, histories.baskets[at])
        numbers, lengths = (
            np.cumsum(first) - 1,
            np.bincount(queries[first], minlength=len(histories)),
        )
        size = int(histories.items.max(initial=0)) + 1
        codes = np.sort(numbers * size + histories.items[at])
        numbers, items = np.divmod(codes[starts_run(codes)], size)
        owners = queries[first][numbers]
        return cls(owners, numbers - (np.cumsum(lengths) - lengths)[owners], items, lengths)

    @classmethod
    def of_users(cls, data: Interactions, users: Ints) -> "Contents":
        return cls.of(Inputs(data).of_users(users, "baskets"))

    def last(self, count: int, skipped: int = 0) -> "Contents":
        """At most the last `count` baskets of each query, before the `skipped` last ones."""
        stops = np.maximum(self.lengths - skipped, 0)
        starts = np.maximum(stops - count, 0)
        at = (self.places >= starts[self.queries]) & (self.places < stops[self.queries])
        queries = self.queries[at]
        return Contents(queries, self.places[at] - starts[queries], self.items[at], stops - starts)


def require_baskets(name: str, train: Interactions) -> None:
    if train.baskets is None:
        raise InputError(
            f"{name} is a model of baskets, and this data has none. For your own file, name their "
            "column with file.basket."
        )
