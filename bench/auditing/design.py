"""The pool's design: which units each of its models is fitted on, and then asked to forget.

A request consists of units, such as pairs or users. Each seed deals them into halves A and B, and
gives two models with the same random draws: unlearn(fit(R ∪ A), A) and unlearn(fit(R ∪ B), B). A
unit is *inside* for one of them, and *outside* for the other, which never saw it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bench.core import hashing
from bench.core.arrays import Ints, Mask
from bench.data.events import Events, joined
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.data.remaining import Remaining
from bench.data.request import Request, Selection
from bench.data.stream import Stream, Turn, turns_of

#: A smaller request is padded to this, for the audit only.
FEWEST_UNITS = 20
_POINTS = 5
_REFERENCE_ITEMS, _REFERENCE_USERS = 128, 512


def points_of(requests: int) -> list[int]:
    """After how many requests a queue is measured."""
    return sorted({-(-requests * point // _POINTS) for point in range(1, _POINTS + 1)})


@dataclass(frozen=True, eq=False)
class Target:
    """What an attacker knows. It is the same for every model of the pool."""

    #: The pairs to attack: those of the request, or a sample of them.
    pairs: Interactions
    #: The number of each pair's unit.
    units: Ints
    #: For each pair, whether its unit is all that its user had, or all that its item had.
    whole_user: Mask
    whole_item: Mask
    #: The data after the request, and before it.
    retained: Interactions
    train: Interactions
    #: The histories for a model that reads one.
    inputs: Inputs

    @cached_property
    def reference(self) -> Ints:
        """A fixed sample of the catalogue, by which a user's scores are put on one scale."""
        return some(np.flatnonzero(self.retained.item_degrees), _REFERENCE_ITEMS)

    @cached_property
    def reference_users(self) -> Ints:
        """A fixed sample of the retained users."""
        return some(np.flatnonzero(self.retained.user_degrees), _REFERENCE_USERS)


def some(rows: Ints, count: int, *purpose: int | str) -> Ints:
    """A fixed sample of these numbers, ascending."""
    return np.sort(rows[np.argsort(hashing.draw(hashing.key("audit", *purpose), rows))[:count]])


@dataclass(frozen=True, eq=False)
class Design:
    train: Interactions
    #: The ascending positions of all audited pairs, and the unit of each.
    positions: Ints
    units: Ints
    #: For each unit, the request of the queue that forgets it, from 1.
    turns: Ints
    #: The units from this number on are padding.
    n_asked: int
    requests: int
    seed: int
    sessions: Interactions | None
    stream: Stream
    #: What has been built from it, for the next model or method that needs it.
    kept: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, selection: Selection, requests: int, seed: int) -> "Design":
        asked, padding = selection.n_units, _padding(selection, seed)
        positions = np.concatenate([selection.positions, *padding])
        added = np.repeat(asked + np.arange(len(padding)), [len(unit) for unit in padding])
        units, order = np.append(selection.units, added), np.argsort(positions)
        later = 1 + np.arange(len(padding)) * requests // max(len(padding), 1)
        turns = np.append(turns_of(asked, requests), later)
        train, sessions, events = selection.split.train, selection.split.sessions, selection.events
        if events is not None and padding:
            events = joined(events, train.take(np.sort(np.concatenate(padding))))[0]
        positions, units = positions[order], units[order]
        stream = Stream(train, positions, turns[units], requests, events, selection.arrivals)
        return cls(train, positions, units, turns, asked, requests, seed, sessions, stream)

    @cached_property
    def digest(self) -> str:
        arrays = (np.asarray(a, np.int64) for a in (self.positions, self.units, self.turns))
        sessions = self.sessions and self.sessions.digest
        return hashing.digest(self.stream.name_of(self.positions, 0), sessions, self.seed, *arrays)

    def model_seed(self, number: int) -> int:
        return hashing.other_seed(self.seed, "audit", number)

    def couples(self, number: int) -> Ints:
        """This seed's halves, as two rows. A coin has decided which of a column's units is where.

        If the number of units is odd, one entry is −1.
        """
        key, count = hashing.key(self.seed, "halves", number), len(self.turns)
        stages = np.searchsorted(points_of(self.requests), self.turns)
        order = np.lexsort((hashing.draw(key, np.arange(count)), stages))
        couples = np.append(order, [-1] * (count % 2)).astype(np.int64).reshape(-1, 2).T
        return np.where(
            hashing.integers(~key, 2, np.arange(couples.shape[1])), couples[::-1], couples
        )

    def sides(self, number: int) -> Ints:
        """Each unit's half under this seed: 0 or 1."""
        return np.isin(np.arange(len(self.turns)), self.couples(number)[1]).astype(np.int64)

    def absent(self, number: int, side: int, served: int) -> Ints:
        """The positions that one of the pool's models lacks, once so many requests are served."""
        gone = (self.sides(number) != side) | (self.turns <= served)
        absent: Ints = self.positions[gone[self.units]]
        return absent

    def data(self, absent: Ints, served: int) -> Interactions:
        """What has arrived by then, without these positions. The last two answers are kept."""
        recent: dict[str, Interactions] = self.kept.setdefault("data", {})
        name = self.stream.name_of(absent, served)
        data = recent.pop(name, None) or self.stream.data(absent, served).unindexed()
        vars(data)["digest"], recent[name] = name, data
        for older in list(recent)[:-2]:
            del recent[older]
        return data

    @property
    def retained(self) -> Interactions:
        """The data at the end of the queue, which is the same for every model."""
        return self.data(self.positions, self.requests)

    def queue(self, number: int, side: int, merged: bool) -> Iterator[Turn]:
        """One model's turns. A request is empty if all its units are in the other half.

        If `merged`, the turns between two points of the queue are served as one.
        """
        absent, stream = self.absent(number, side, 0), self.stream
        data = self.data(absent, 0)
        if self.requests == 1 and stream.events is None and stream.arrivals is None:
            now = np.setdiff1d(self.positions, absent)
            return iter(
                [Turn(1, None, Request(data, now - absent.searchsorted(now)), self.retained)]
            )
        return stream.queue(
            Remaining.of(data), absent, points_of(self.requests) if merged else None
        )

    def target(self, served: int, most_pairs: int) -> Target:
        """What is attacked after so many requests. Every unit gets an equal share of the pairs."""
        if (key := (served, most_pairs)) not in self.kept:
            train, gone = self.train, self.turns[self.units] <= served
            if served not in self.kept:
                arrived = self.stream.data(self.positions[:0], served)
                retained = self.data(self.positions[gone], served)
                self.kept[served] = Inputs(retained, arrived, self.sessions)
            at = np.flatnonzero(gone)
            if len(at) > most_pairs:
                at = at[np.argsort(hashing.draw(hashing.key(self.seed, "attacked"), at))]
                order = np.argsort(self.units[at], kind="stable")
                units, place = self.units[at][order], np.empty(len(at), np.int64)
                place[order] = np.arange(len(at)) - np.searchsorted(units, units)
                at = np.sort(at[np.argsort(place, kind="stable")[:most_pairs]])
            inputs, pairs = self.kept[served], train.take(self.positions[at])
            user, item = (m[self.units[at]] for m in _whole(train, self.positions, self.units))
            user &= inputs.retained.user_degrees[pairs.users] == 0
            item &= inputs.retained.item_degrees[pairs.items] == 0
            self.kept[key] = Target(
                pairs, self.units[at], user, item, inputs.retained, inputs.before, inputs
            )
        target: Target = self.kept[key]
        return target

    def neighbours(self, count: int) -> tuple[Interactions, Ints]:
        """A sample of retained pairs, each with a unit that it shares its user or its item with."""
        if "neighbours" not in self.kept:
            train = self.train
            of_user, of_item = np.full(train.n_users, -1), np.full(train.n_items, -1)
            of_user[train.users[self.positions]] = of_item[train.items[self.positions]] = self.units
            units = np.where(of_user[train.users] >= 0, of_user[train.users], of_item[train.items])
            units[self.positions] = -1
            near = some(np.flatnonzero(units >= 0), count, self.seed)
            self.kept["neighbours"] = train.take(near), units[near]
        found: tuple[Interactions, Ints] = self.kept["neighbours"]
        return found


def _whole(train: Interactions, positions: Ints, units: Ints) -> list[Mask]:
    """For each unit, whether it is all the pairs of one user, and whether all of one item."""
    sizes, masks = np.bincount(units), []
    for rows, degrees in ((train.users, train.user_degrees), (train.items, train.item_degrees)):
        row = np.zeros(len(sizes), np.int64)
        row[units] = rows[positions]
        masks.append(
            (np.bincount(units, rows[positions] != row[units]) == 0) & (degrees[row] == sizes)
        )
    return masks


def _padding(selection: Selection, seed: int) -> list[Ints]:
    """The positions of further units of the request's own kinds, up to an even number."""
    train, asked = selection.split.train, selection.n_units
    free = np.ones(len(train), bool)
    free[selection.positions] = False
    whole_user, whole_item = _whole(train, selection.positions, selection.units)
    sizes, room, padding = np.bincount(selection.units), int(free.sum()) // 2, list[Ints]()
    late: Ints = np.empty(0, np.int64)  # A further unit must be there from the start.
    if selection.arrivals is not None:
        late = Events.of(train).positions[selection.arrivals > 0]
        free[late] = False
    for number in range(max(FEWEST_UNITS - asked, asked % 2)):
        like, key = number % asked, hashing.key(seed, "padding", number)
        allowed = free
        if selection.targets and not selection.targets.pushed:
            allowed = free & np.isin(train.items, selection.targets.items)
        by_user = whole_user[like] or selection.targets is not None
        rows = (
            train.users
            if by_user
            else train.items
            if whole_item[like] and sizes[like] > 1
            else None
        )
        if rows is not None:
            allowed = allowed & ~np.isin(rows, rows[late])
        if not len(candidates := np.flatnonzero(allowed)):
            break
        if rows is None:
            unit = candidates[hashing.integers(key, len(candidates), 0)]
            if train.baskets is not None and sizes[like] > 1:
                own = candidates[train.users[candidates] == train.users[unit]]
                unit = own[train.baskets[own] == train.baskets[unit]]
        else:
            distinct = np.flatnonzero(np.bincount(rows[candidates]))
            unit = candidates[rows[candidates] == distinct[hashing.integers(key, len(distinct), 0)]]
        if (room := room - len(unit)) < 0:
            break
        free[unit] = False
        padding.append(unit)
    return padding
