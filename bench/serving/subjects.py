"""What a ledger has deleted, and where some data still has them."""

import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from bench.core.arrays import Array, Floats, Ints, Mask
from bench.data.deletions.entries import Entries
from bench.data.deletions.marks import matching, patterns_of
from bench.data.events import Events
from bench.data.ids import Ids, folded
from bench.data.interactions import Interactions
from bench.serving.secret import Secret

_ROLES = ("user", "item")
#: The keyed hashes of the ids, where 0 stands for all; that of a whole user's or item's `folded`
#: id; the time up to which events are deleted; and the number of the ledger's entry.
#: Single events have the keyed hash of their time or their basket too.
_PATTERN = (*_ROLES, "time", "basket")
SUBJECT = np.dtype(
    [*((name, "<u8") for name in (*_PATTERN, "alike")), ("until", "<f8"), ("entry", "<i8")]
)
#: Smaller times, in seconds, are an order and no dates.
_EARLIEST_DATE = 1e8
_DAY = 86_400
_HASHES: WeakKeyDictionary[Ids, dict[tuple[str, str], Array]] = WeakKeyDictionary()


def subjects_of(entries: Entries, until: Floats, secret: Secret) -> Array:
    subjects = np.zeros(len(entries), SUBJECT)
    subjects["until"] = until
    for role, names, other in (
        ("user", entries.users, entries.items),
        ("item", entries.items, entries.users),
    ):
        subjects[role] = secret.hashes(role, names)
        whole = (
            "" if partner else folded(name) for name, partner in zip(names, other, strict=True)
        )
        subjects["alike"] |= secret.hashes(role, whole)
    if entries.marks is not None:
        subjects["time"], subjects["basket"] = (_hidden(one, secret) for one in entries.marks.T)
        subjects["alike"][single_events(subjects)] = 0
    return subjects


def single_events(subjects: Array) -> Mask:
    return np.asarray(subjects["time"] | subjects["basket"], bool)


def _hidden(marks: Array, secret: Secret) -> Array:
    distinct, at = np.unique(marks, return_inverse=True)
    return secret.hashes("event", (str(mark or "") for mark in distinct.tolist()))[at]


@dataclass(frozen=True)
class Deleted:
    subjects: Array
    secret: Secret

    def covers(self, entries: Entries) -> Mask:
        """For each entry, whether it has been deleted, on its own or with its user or its item."""
        asked = subjects_of(entries, np.zeros(len(entries)), self.secret)
        return matching(_patterns(asked), _patterns(self.subjects))[0]

    def held_in(self, data: Interactions) -> Interactions:
        """The deleted events that the data has."""
        until, single = self._until(data), self.subjects[single_events(self.subjects)]
        if data.times is None:
            return data.take(np.flatnonzero(until > -np.inf))
        if not (data.repeats or len(single)):
            return data.take(np.flatnonzero(data.times <= until))
        suspects = until > -np.inf
        if len(single):
            users, items = (self._hashes(r, getattr(data, f"{r}_ids")) for r in _ROLES)
            suspects |= np.isin(users, single["user"])[data.users] | (single["user"] == 0).any()
        events = Events.of(data.take(suspects))
        deleted = events.times <= until[suspects][events.positions]
        if len(single):
            own = patterns_of(events)
            own[:, 0], own[:, 1] = users[events.users], items[events.items]
            for at in (at for at in (2, 3) if single[_PATTERN[at]].any()):
                own[:, at] = _hidden(own[:, at], self.secret)
            deleted |= matching(own, _patterns(single))[0]
        return events.take(deleted)

    def lookalikes_in(self, data: Interactions) -> list[tuple[str, str]]:
        """The role and name of each id that was not deleted, but looks like one that was."""
        found, whole = [], self.subjects[self.subjects["alike"] > 0]
        for role, ids in zip(_ROLES, (data.user_ids, data.item_ids), strict=True):
            if not len(gone := whole[whole[role] > 0]):
                continue
            own = self._hashes(role, ids)
            alike, plain = own.copy(), list(map(folded, ids.names))
            unusual = [row for row, name in enumerate(ids.names) if name != plain[row]]
            alike[unusual] = self.secret.hashes(role, (plain[row] for row in unusual))
            rows = np.flatnonzero(np.isin(alike, gone["alike"]))
            rows = rows[getattr(data, f"{role}_degrees")[rows] > 0] if len(rows) else rows
            found += [(role, ids[row]) for row in rows[~np.isin(own[rows], gone[role])].tolist()]
        return found

    def _until(self, data: Interactions) -> Floats:
        """For every pair, the time up to which all its events are deleted."""
        subjects, until = self.subjects, np.full(len(data), -np.inf)
        users, items = (self._rows(role, getattr(data, f"{role}_ids")) for role in _ROLES)
        users[single_events(subjects)] = items[single_events(subjects)] = -1
        for rows, other, own, count in (
            (users, "item", data.users, data.n_users),
            (items, "user", data.items, data.n_items),
        ):
            if (whole := (rows >= 0) & (subjects[other] == 0)).any():
                of_row = np.full(count, -np.inf)
                np.maximum.at(of_row, rows[whole], subjects["until"][whole])
                np.maximum(until, of_row[own], out=until)
        if len(both := np.flatnonzero((users >= 0) & (items >= 0))):
            both = both[np.argsort(users[both].astype(np.int64) * data.n_items + items[both])]
            at = data.find(users[both], items[both])
            np.maximum.at(until, at[at >= 0], subjects["until"][both[at >= 0]])
        if not _has_calendar_times(data):
            until[until > -np.inf] = np.inf
        return until

    def _rows(self, role: str, ids: Ids) -> Ints:
        return _rows_of(self._hashes(role, ids), self.subjects[role])

    def _hashes(self, role: str, ids: Ids) -> Array:
        """They are kept while the ids live, since several steps of a fit ask."""
        known = _HASHES.setdefault(ids, {})
        if (key := (role, self.secret.name)) not in known:
            known[key] = self.secret.hashes(role, ids.names)
        return known[key]


def _patterns(subjects: Array) -> Array:
    return np.column_stack([subjects[name] for name in _PATTERN])


def _has_calendar_times(data: Interactions) -> bool:
    """Whether its times can be set against a request's. Line numbers and counters cannot."""
    if data.times is None or not len(data):
        return False
    usual = np.quantile(data.times[:: 1 + len(data) // 1000], 0.5, method="lower")
    return bool(_EARLIEST_DATE <= usual <= time.time() + _DAY)


def _rows_of(hashes: Array, wanted: Array) -> Ints:
    """Where each wanted hash is among `hashes`, or −1."""
    import pandas as pd

    rows = pd.Index(hashes).get_indexer(pd.Index(wanted))
    return np.where(wanted > 0, rows, -1)
