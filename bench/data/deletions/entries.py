"""What a list of deletions names, and where that is in the data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bench.core.arrays import Ints, Mask
from bench.core.errors import InputError
from bench.core.options import build
from bench.data.dataset import Data
from bench.data.files.options import FileOptions
from bench.data.interactions import Interactions
from bench.data.merge import NO_FILTERS, Filters

#: What an entry can name. `Matches.units` indexes this.
UNITS = ("users", "items", "pairs")


@dataclass(frozen=True)
class Reading:
    """How a log was read: the fields of `Data` that its lists of deletions need."""

    columns: dict[str, tuple[int, str]] = field(default_factory=dict)
    file_options: dict[str, Any] = field(default_factory=dict)
    #: These two can name ids, so a saved recommender leaves them out.
    dropped: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Data) -> "Reading":
        return cls(data.columns, data.file_options, data.dropped, data.notes)

    @cached_property
    def filters(self) -> Filters:
        return build(FileOptions, self.file_options).filters if self.file_options else NO_FILTERS


@dataclass(frozen=True)
class Entries:
    """Raw ids, one user and one item per entry. With one of them "", it names the other whole."""

    users: list[str]
    items: list[str]
    #: An entry's place in its file, as the start of a message.
    place: Callable[[int], str] = lambda at: ""
    #: Bad rows that were left out on request.
    skipped: int = 0

    def __len__(self) -> int:
        return len(self.users)


class Matches:
    """Entries, looked up in `data`."""

    def __init__(self, entries: Entries, data: Interactions) -> None:
        self.entries, self._data = entries, data
        named = zip(entries.users, entries.items, strict=True)
        self.units: Ints = np.array([2 if u and i else 1 if i else 0 for u, i in named], np.int8)
        #: Each entry's rows, or −1.
        self.users, self.items = (
            data.user_ids.find(entries.users),
            data.item_ids.find(entries.items),
        )
        #: Each entry's user row, item row or pair position; −1 if the data lacks it.
        self.found: Ints = np.choose(self.units, [self.users, self.items, -1]).astype(np.int64)
        both = (self.users >= 0) & (self.items >= 0)
        if both.any():
            self.found[both] = data.find(self.users[both], self.items[both])

    @property
    def known(self) -> Mask:
        return self.found >= 0

    def distinct(self, unit: str) -> Ints:
        """The users, items or pair positions that were found, ascending."""
        return np.unique(self.found[(self.units == UNITS.index(unit)) & self.known])

    def positions(self) -> Ints:
        """The positions of all pairs that the entries cover; some may repeat."""
        users, items, pairs = map(self.distinct, UNITS)
        whole = (self._data.of_users, users), (self._data.of_items, items)
        return np.concatenate([pairs, *(of(rows) for of, rows in whole if len(rows))])

    def first_unknown(self, reading: Reading, advice: str) -> InputError:
        """The error for the first entry that the data lacks, with the cause where it is known."""
        at = int(self.known.argmin())
        user, item = self.entries.users[at], self.entries.items[at]
        if self.users[at] < 0 and (user or not item):
            problem = lacking("user", user, reading)
        elif self.items[at] < 0:
            problem = lacking("item", item, reading)
        else:
            problem = f"the data has no pair of user {user!r} and item {item!r}. It may be "
            rated = reading.filters.min_rating is not None
            problem += "forgotten already" + ", or rated below file.min_rating" * rated + "."
        place = self.entries.place(at)
        start = f"{place}: {problem}" if place else problem[0].upper() + problem[1:]
        return InputError(f"{start} {advice}")


def lacking(role: str, name: str, reading: Reading) -> str:
    """Why the data has no such user or item, as the rest of a sentence."""
    problem = f"the data has no {role} {name!r}"
    for cause, ids in reading.dropped.items():
        if name in ids[role]:
            return f"{problem}: {cause} dropped the {role} before training."
    filters = reading.filters
    causes = ["the k-core (file.core)"] * (max(filters.user_core, filters.item_core) > 1)
    causes += ["file.min_rating"] * (filters.min_rating is not None)
    return problem + (f"; {' or '.join(causes)} may have dropped the {role}." if causes else ".")
