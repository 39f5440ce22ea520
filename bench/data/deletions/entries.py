"""What a list of deletions names, and where that is in the data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bench.core.arrays import Array, Ints, Mask
from bench.core.errors import InputError
from bench.core.options import build
from bench.data.dataset import Data
from bench.data.deletions.marks import matching, patterns_of
from bench.data.events import Events
from bench.data.files.names import plain
from bench.data.files.options import FileOptions, condition_of
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.data.merge import NO_FILTERS, Filters

#: What an entry can name. `Matches.units` indexes this.
UNITS = ("users", "items", "pairs", "events")
EVENTS = UNITS.index("events")
#: A message shows so many characters of an id.
_LONGEST = 80
_NO_EVENT = (
    "no event has this time or basket. If the column does not say which events are meant, remove "
    "it, or set listed.unit to users, items or pairs."
)


@dataclass(frozen=True)
class Reading:
    """How a log was read: the fields of `Data` that its lists of deletions need."""

    columns: dict[str, tuple[int, str]] = field(default_factory=dict)
    file_options: dict[str, Any] = field(default_factory=dict)
    #: None for a model of an earlier release, which did not note them.
    other_columns: Sequence[str] | None = ()
    #: How many conditions of `file.where` are not among `file_options`, as they named ids.
    withheld: int = 0
    detail_columns: dict[str, str] = field(default_factory=dict)
    ordered: bool = False
    #: These two can name ids, so a saved recommender leaves them out.
    dropped: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Data) -> "Reading":
        form = data.columns, data.file_options, data.other_columns, 0, data.detail_columns
        return cls(*form, data.ordered, data.dropped, data.notes)

    def without_ids(self, deleted: Collection[str]) -> "Reading":
        """Without the conditions of `file.where` on ids, or with a `deleted` value."""
        own = {plain(str(label)) for column in self.columns.values() for label in column}
        own |= {plain(name) for role, name in self.detail_columns.items() if role == "basket"}
        where, kept = self.file_options.get("where", ()), []
        for text in where:
            column, _, cells = condition_of(text)
            if plain(column) not in own and not any(cell in deleted for cell in cells):
                kept.append(text)
        if not (withheld := len(where) - len(kept)):
            return self
        options = self.file_options | {"where": kept}
        return replace(self, file_options=options, withheld=self.withheld + withheld)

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
    #: Where entries name single events: the time and the basket of each one's pattern.
    marks: Array | None = None

    def __len__(self) -> int:
        return len(self.users)

    @classmethod
    def joined(cls, lists: Sequence["Entries"]) -> "Entries":
        users, items = ([n for one in lists for n in getattr(one, r)] for r in ("users", "items"))
        marks = np.concatenate([np.zeros((0, 2), np.uint64), *(one.all_marks for one in lists)])
        return cls(users, items, marks=marks if marks.any() else None)

    @property
    def all_marks(self) -> Array:
        return np.zeros((len(self), 2), np.uint64) if self.marks is None else self.marks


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
        #: The events that single entries name.
        self.events: Interactions | None = None
        if len(single := np.flatnonzero(entries.all_marks.any(axis=1))):
            self.units[single], self.found[single] = EVENTS, self._find_events(single) - 1

    def _find_events(self, single: Ints) -> Ints:
        entries, data, users = self.entries, self._data, self.users[single]
        ids = ([names[at] for at in single.tolist()] for names in (entries.users, entries.items))
        keys = [Ids(names).keys * np.array(list(map(bool, names))) for names in ids]
        if keys[0].all():
            data = data.take(data.of_users(np.unique(users[users >= 0])))
        events, wanted = Events.of(data), np.column_stack([*keys, entries.all_marks[single]])
        fits, found = matching(patterns_of(events), wanted)
        self.events = events.take(fits)
        return found.astype(np.int64)

    @property
    def known(self) -> Mask:
        return self.found >= 0

    def distinct(self, unit: str) -> Ints:
        """The users, items or pair positions that were found, ascending."""
        return np.unique(self.found[(self.units == UNITS.index(unit)) & self.known])

    def positions(self) -> Ints:
        """The positions of all pairs that the entries cover whole; some may repeat."""
        users, items, pairs = map(self.distinct, UNITS[:EVENTS])
        whole = (self._data.of_users, users), (self._data.of_items, items)
        return np.concatenate([pairs, *(of(rows) for of, rows in whole if len(rows))])

    def require_known(
        self, reading: Reading, skip: bool, option: str, excused: Any = False
    ) -> None:
        """Refuse an entry that the data lacks, unless it is `excused` or the caller will `skip` it.

        One that may be another spelling of a known id is never skipped, as that id would stay.
        Nor is an event of known ids, since its time may be that of the request.
        """
        unknown = np.flatnonzero(~(self.known | excused)).tolist()
        for at in unknown:
            for role, name, ids in self._named(at):
                if name not in ids and (alike := ids.lookalikes(name)):
                    advice = "Write the id as the data does, or remove the row if it is another."
                    raise self._error(at, f"{lacking(role, name, reading, alike)} {advice}")
            if self.units[at] == EVENTS and all(name in ids for _, name, ids in self._named(at)):
                raise self._error(at, _NO_EVENT)
        if unknown and not skip:
            more = f"It lacks {len(unknown) - 1:,} more. " * (len(unknown) > 1)
            advice = f"{more}{option} skips and counts what the data lacks."
            raise self._error(unknown[0], f"{self._why_unknown(unknown[0], reading)} {advice}")

    def lookalikes(self) -> list[tuple[str, str, str]]:
        """The role and name of each whole user or item, with a look-alike that is not listed."""
        named = [one for at in np.flatnonzero(self.units < 2).tolist() for one in self._named(at)]
        listed = {(role, name) for role, name, _ in named}
        alike = ((role, name, other) for role, name, ids in named for other in ids.lookalikes(name))
        return list(dict.fromkeys(one for one in alike if (one[0], one[2]) not in listed))

    def _named(self, at: int) -> list[tuple[str, str, Ids]]:
        user = "user", self.entries.users[at], self._data.user_ids
        item = "item", self.entries.items[at], self._data.item_ids
        return [one for one in (user, item) if one[1]] or [user] * int(self.units[at] != EVENTS)

    def _why_unknown(self, at: int, reading: Reading) -> str:
        for role, name, ids in self._named(at):
            if name not in ids:
                return lacking(role, name, reading)
        user, item = _short(self.entries.users[at]), _short(self.entries.items[at])
        rated = ", or rated below file.min_rating" * (reading.filters.min_rating is not None)
        problem = f"the data has no pair of user {user} and item {item}."
        return f"{problem} It may be forgotten already{rated}."

    def _error(self, at: int, problem: str) -> InputError:
        place = self.entries.place(at)
        return InputError(f"{place}: {problem}" if place else problem[0].upper() + problem[1:])


def lacking(role: str, name: str, reading: Reading, alike: Sequence[str] = ()) -> str:
    """Why the data has no such user or item, as the rest of a sentence."""
    problem = f"the data has no {role} {_short(name)}"
    if alike:
        return f"{problem}, but it has {' and '.join(map(_short, alike[:3]))}."
    for cause, ids in reading.dropped.items():
        if name in ids[role]:
            return f"{problem}: {cause} dropped the {role} before training."
    filters = reading.filters
    causes = ["the k-core (file.core)"] * filters.has_core
    causes += ["file.min_rating"] * (filters.min_rating is not None)
    return problem + (f"; {' or '.join(causes)} may have dropped the {role}." if causes else ".")


def _short(name: str) -> str:
    return repr(name if len(name) <= _LONGEST else f"{name[:_LONGEST]}...")
