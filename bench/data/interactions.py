"""A set of (user, item) pairs, with its indexes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Arrays, Floats, Ints, Mask, frozen, prefixed, spans, under
from bench.core.errors import InputError
from bench.data.ids import Ids
from bench.data.repeats import DETAILS, Repeats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_COLUMNS: dict[str, Any] = {"users": np.int32, "items": np.int32} | DETAILS


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """Distinct pairs of row numbers, sorted by user and then item. The arrays are read-only.

    A *position* is a pair's index in these arrays. A subset keeps all ids, so shapes never
    shrink. Build one with `from_rows`, which sorts and checks.
    """

    users: Ints
    items: Ints
    user_ids: Ids
    item_ids: Ids
    ratings: Floats | None = None
    #: Seconds.
    times: Floats | None = None
    #: In a log of events, the pairs' occurrences before `times`. `Events` lists them all.
    repeats: Repeats | None = None
    #: In a log of baskets, the hash of the id of the basket that the latest occurrence was in.
    baskets: Array | None = None

    def __post_init__(self) -> None:
        for name, dtype in _COLUMNS.items():
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, frozen(values, dtype))

    @classmethod
    def from_rows(
        cls,
        users: Any,
        items: Any,
        user_ids: Ids | int,
        item_ids: Ids | int,
        ratings: Any = None,
        times: Any = None,
        repeats: Repeats | None = None,
        baskets: Any = None,
    ) -> Interactions:
        """Distinct pairs of row numbers in any order. A count stands for the ids 0, 1, ..."""
        unsorted = cls(
            users,
            items,
            user_ids if isinstance(user_ids, Ids) else Ids.numbered(user_ids),
            item_ids if isinstance(item_ids, Ids) else Ids.numbered(item_ids),
            ratings,
            times,
            repeats,
            baskets,
        )
        columns = (unsorted.items, *unsorted.details().values())
        if any(len(column) != len(unsorted) for column in columns):
            raise InputError("Users, items, ratings and times must have one length.")
        for rows, count in ((unsorted.users, unsorted.n_users), (unsorted.items, unsorted.n_items)):
            if len(rows) and not 0 <= rows.min() <= rows.max() < count:
                raise InputError(f"Row numbers must lie between 0 and {count - 1}.")
        result = unsorted.take(np.argsort(unsorted.codes, kind="stable"))
        if not np.diff(result.codes).all():
            raise InputError("A (user, item) pair occurs twice; merge repeated pairs first.")
        return result

    def __len__(self) -> int:
        return len(self.users)

    def __repr__(self) -> str:
        return f"Interactions({len(self)} pairs, {self.n_users} users, {self.n_items} items)"

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def n_events(self) -> int:
        return len(self) + (len(self.repeats.times) if self.repeats else 0)

    @property
    def codes(self) -> Ints:
        """One ascending number per pair."""
        return self.users.astype(np.int64) * self.n_items + self.items

    @cached_property
    def user_starts(self) -> Ints:
        """User u's pairs are at positions `user_starts[u]:user_starts[u + 1]`."""
        bounds = np.arange(self.n_users + 1, dtype=np.int32)
        return frozen(np.searchsorted(self.users, bounds), np.int64)

    @cached_property
    def item_starts(self) -> Ints:
        """Item i's pairs are at positions `item_order[item_starts[i]:item_starts[i + 1]]`."""
        counts = np.bincount(self.items, minlength=self.n_items)
        return frozen(np.concatenate([[0], np.cumsum(counts)]), np.int64)

    @cached_property
    def item_order(self) -> Ints:
        """All positions, by item and then user."""
        return frozen(self.matrix(np.arange(len(self))).tocsc().data, np.int64)

    @property
    def user_degrees(self) -> Ints:
        return np.diff(self.user_starts)

    @property
    def item_degrees(self) -> Ints:
        return np.diff(self.item_starts)

    @cached_property
    def digest(self) -> str:
        """A hash of the whole content."""
        ids = self.user_ids.digest, self.item_ids.digest
        more = [] if self.baskets is None else [self.baskets]
        more += [self.repeats.starts, *self.repeats.details().values()] if self.repeats else []
        return hashing.digest(self.users, self.items, self.ratings, self.times, ids, *more)

    @property
    def pairs_key(self) -> int:
        """A hash of the pairs' raw ids, which neither row numbers nor ids without pairs change."""
        users, items = (ids.keys | np.uint64(1) for ids in (self.user_ids, self.item_ids))
        # The items' keys are shifted, so that (a, b) and (b, a) count as different pairs.
        return int(users[self.users] @ (items ^ items >> np.uint64(32) << np.uint64(1))[self.items])

    def details(self) -> Arrays:
        """Those of the ratings, times and baskets that it has, by name."""
        return {name: a for name in DETAILS if (a := getattr(self, name)) is not None}

    def columns(self) -> Arrays:
        """The arrays by name, as `from_columns` takes them."""
        found = {name: getattr(self, name) for name in _COLUMNS}
        found |= prefixed("repeats", vars(self.repeats) if self.repeats else {})
        return {name: array for name, array in found.items() if array is not None}

    @classmethod
    def from_columns(cls, arrays: Arrays, user_ids: Ids, item_ids: Ids) -> Interactions:
        """The inverse of `columns`. Other arrays are ignored."""
        repeats = Repeats(**found) if (found := under("repeats", arrays)) else None
        given = arrays.get("ratings"), arrays.get("times"), repeats, arrays.get("baskets")
        return Interactions(arrays["users"], arrays["items"], user_ids, item_ids, *given)

    def indexed(self) -> Interactions:
        """These interactions, with both indexes built."""
        _ = self.user_starts, self.item_starts, self.item_order
        return self

    def unindexed(self) -> Interactions:
        """The same arrays, with nothing built from them yet."""
        return replace(self)

    def take(self, which: Ints | Mask) -> Interactions:
        """The pairs under a mask, or at ascending positions."""
        return replace(
            self,
            users=self.users[which],
            items=self.items[which],
            ratings=None if self.ratings is None else self.ratings[which],
            times=None if self.times is None else self.times[which],
            repeats=self.repeats and self.repeats.take(which),
            baskets=None if self.baskets is None else self.baskets[which],
        )

    def without(self, positions: Ints) -> Interactions:
        keep = np.ones(len(self), bool)
        keep[positions] = False
        return self.take(keep)

    def of_users(self, users: Ints) -> Ints:
        """The positions of these users' pairs."""
        return spans(self.user_starts, users)

    def of_items(self, items: Ints) -> Ints:
        """The positions of these items' pairs, item by item."""
        return self.item_order[spans(self.item_starts, items)]

    def items_of(self, user: int) -> Ints:
        """One user's items, ascending."""
        return self.items[self.user_starts[user] : self.user_starts[user + 1]]

    def degrees_of_users(self, users: Ints) -> Ints:
        """`user_degrees[users]`, without a pass over all users."""
        degrees: Ints = self.user_starts[np.asarray(users) + 1] - self.user_starts[users]
        return degrees

    def find(self, users: Ints, items: Ints) -> Ints:
        """The position of each pair, or −1."""
        wanted = np.asarray(users, np.int64) * self.n_items + items
        codes = np.append(self.codes, np.iinfo(np.int64).max)
        at = np.searchsorted(codes, wanted)
        return np.where(codes[at] == wanted, at, -1)

    def matrix(self, values: Array | None = None) -> csr_array[Any]:
        """The sparse users × items matrix of ones, or of one value per pair."""
        from scipy.sparse import csr_array

        data = np.ones(len(self), np.float32) if values is None else values
        shape = (self.n_users, self.n_items)
        return csr_array((data, self.items, self.user_starts), shape=shape, copy=True)
