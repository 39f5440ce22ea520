"""The users, items and pairs that a ledger has deleted, and where some data still has them."""

import time
from dataclasses import dataclass, replace

import numpy as np

from bench.core.arrays import Array, Floats, Ints, Mask
from bench.data.deletions.entries import Entries
from bench.data.ids import Ids, folded
from bench.data.interactions import Interactions
from bench.data.repeats import Repeats
from bench.serving.secret import Secret

_ROLES = ("user", "item")
#: The keyed hashes of the ids, where 0 stands for all; that of a whole user's or item's `folded`
#: id; the time up to which events are deleted; and the number of the ledger's entry.
SUBJECT = np.dtype(
    [("user", "<u8"), ("item", "<u8"), ("alike", "<u8"), ("until", "<f8"), ("entry", "<i8")]
)
#: Smaller times, in seconds, are an order and no dates.
_EARLIEST_DATE = 1e8
_DAY = 86_400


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
        subjects["alike"] |= secret.hashes(f"{role} alike", whole)
    return subjects


@dataclass(frozen=True)
class Deleted:
    subjects: Array
    secret: Secret

    def covers(self, entries: Entries) -> Mask:
        """For each entry, whether it has been deleted, on its own or with its user or its item."""
        asked = subjects_of(entries, np.zeros(len(entries)), self.secret)[["user", "item"]]
        known = set(self.subjects[["user", "item"]].tolist())
        return np.array([bool({(u, i), (u, 0), (0, i)} & known) for u, i in asked.tolist()], bool)

    def held_in(self, data: Interactions) -> Ints:
        """The positions of the pairs that have a deleted event."""
        first = data.times
        if first is not None and data.repeats:
            first, again = first.copy(), data.repeats.counts > 0
            first[again] = data.repeats.times[data.repeats.starts[:-1][again]]
        return self._covered(data, first)[0]

    def taken_from(self, data: Interactions) -> tuple[Interactions, Ints]:
        """The data without its deleted repeats, and the positions of the wholly deleted pairs."""
        positions, until = self._covered(data, data.times)
        if repeats := data.repeats:
            pairs = np.repeat(np.arange(len(data)), repeats.counts)
            kept = repeats.times > until[pairs]
            counts = np.bincount(pairs[kept], minlength=len(data))
            data = replace(data, repeats=Repeats.of(counts, repeats.times[kept]))
        return data, positions

    def lookalikes_in(self, data: Interactions) -> list[tuple[str, str]]:
        """The role and name of each id that was not deleted, but looks like one that was."""
        found = []
        for role, ids in zip(_ROLES, (data.user_ids, data.item_ids), strict=True):
            alike = self.secret.hashes(f"{role} alike", map(folded, ids.names))
            rows = _rows_of(alike, self.subjects["alike"])
            suspects = np.flatnonzero(np.isin(alike, alike[rows[rows >= 0]]))
            names = ids.take(suspects).names
            whole = self.subjects[role][self.subjects["alike"] > 0] if names else alike[:0]
            others = ~np.isin(self.secret.hashes(role, names), whole)
            found += [(role, name) for name, other in zip(names, others, strict=True) if other]
        return found

    def _covered(self, data: Interactions, times: Floats | None) -> tuple[Ints, Floats]:
        """The positions whose time is deleted, and for every pair the time up to which it is."""
        subjects, until = self.subjects, np.full(len(data), -np.inf)
        users, items = (self._rows(role, getattr(data, f"{role}_ids")) for role in _ROLES)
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
        if times is None or not _has_calendar_times(data):
            until[until > -np.inf] = np.inf
            return np.flatnonzero(until > 0), until
        return np.flatnonzero(times <= until), until

    def _rows(self, role: str, ids: Ids) -> Ints:
        return _rows_of(self.secret.hashes(role, ids.names), self.subjects[role])


def _has_calendar_times(data: Interactions) -> bool:
    """Whether its times can be set against a request's. Line numbers and counters cannot."""
    if data.times is None or not len(data):
        return False
    usual = np.quantile(data.times[:: 1 + len(data) // 1000], 0.5, method="lower")
    return bool(_EARLIEST_DATE <= usual <= time.time() + _DAY)


def _rows_of(hashes: Array, wanted: Array) -> Ints:
    """Where each wanted hash is among `hashes`, or −1."""
    order = np.argsort(hashes)
    rows = order[np.searchsorted(hashes[order], wanted).clip(max=len(order) - 1)]
    return np.where((hashes[rows] == wanted) & (wanted > 0), rows, -1)
