"""A run's input: steps that add events and steps that forget, in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.core import hashing
from bench.core.arrays import Ints
from bench.data.addition import Addition
from bench.data.events import Events, among, without_events
from bench.data.interactions import Interactions
from bench.data.request import Request, Selection

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Turn:
    """One request, from 1, and any events that arrive just before it."""

    number: int
    addition: Addition | None
    request: Request
    retained: Interactions


@dataclass(frozen=True, eq=False)
class Stream:
    #: All that ever arrives.
    train: Interactions
    #: The ascending positions of the pairs that lose events, and the turn in which each does.
    positions: Ints
    turns: Ints
    requests: int
    #: As `Selection.events` and `Selection.arrivals`.
    events: Interactions | None = None
    arrivals: Ints | None = None

    @classmethod
    def of(cls, selection: Selection, requests: int) -> "Stream":
        order = np.argsort(selection.positions)
        turns = turns_of(selection.n_units, requests)[selection.units[order]]
        more = selection.events, selection.arrivals
        return cls(selection.split.train, selection.positions[order], turns, requests, *more)

    def name_of(self, absent: Ints, turn: int) -> str:
        """Stands for the digest of `data(absent, turn)`, and needs no pass over the data."""
        late = self.arrivals is not None and turn < self.requests
        more = [self._arrivals_digest, turn] if late else []
        more += [self.events.digest] if self.events else []
        return hashing.digest(self.train.digest, np.asarray(absent, np.int64), *more)

    def data(self, absent: Ints, turn: int) -> Interactions:
        """What has arrived by this turn, less what goes of the pairs at the `absent` positions."""
        if self.arrivals is None or turn == self.requests:
            return self._less(self.train, absent)
        return self._less(self._table.take(self.arrivals <= turn), absent)

    def request(self, data: Interactions, positions: Ints) -> Request:
        """The request to `data` for what goes of the pairs at these positions of `train`."""
        if self.events is not None:
            return Request.of_events(data, self._going(positions))
        if data is not self.train:
            positions = data.find(self.train.users[positions], self.train.items[positions])
        return Request(data, positions)

    def queue(
        self, start: Interactions, absent: Ints = _NONE, stops: Sequence[int] | None = None
    ) -> Iterator[Turn]:
        """The turns from `start`, which is `data(absent, 0)`. Those between `stops` are merged."""
        data, done, present = start, 0, ~np.isin(self.positions, absent)
        for turn in stops or range(1, self.requests + 1):
            addition = None
            if self.arrivals is not None:
                arriving = (self.arrivals > done) & (self.arrivals <= turn)
                if len(new := self._less(self._table.take(arriving), absent)):
                    data = (addition := Addition.of(data, new)).after
            now = present & (self.turns > done) & (self.turns <= turn)
            request = self.request(data, self.positions[now])
            data, done = request.retained(), turn
            yield Turn(turn, addition, request, data)

    def _going(self, positions: Ints) -> Interactions:
        assert self.events is not None
        return self.events.take(np.searchsorted(self.positions, np.sort(positions)))

    def _less(self, data: Interactions, absent: Ints) -> Interactions:
        if not len(absent):
            return data
        if self.events is not None:
            return without_events(data, self._going(absent))
        if data is not self.train:
            found = data.find(self.train.users[absent], self.train.items[absent])
            absent = found[found >= 0]
        return data.without(absent)

    @cached_property
    def _table(self) -> Events:
        return Events.of(self.train)

    @cached_property
    def _arrivals_digest(self) -> str:
        return hashing.digest(self.arrivals)


def turns_of(units: int, requests: int) -> Ints:
    """For each unit, the request that forgets it, from 1."""
    ends = np.arange(1, requests + 1) * units // requests
    return 1 + np.searchsorted(ends, np.arange(units), "right")


def with_arrivals(selection: Selection, share: float, requests: int) -> Selection:
    """Hold back the latest `share` of the events, and let an equal part arrive before each request.

    Units are forgotten in the order of their arrival. One that is due before it has arrived comes
    early. Whatever a forgotten unit would bring later is dropped.
    """
    train, n_units = selection.split.train, selection.n_units
    events = Events.of(train)
    arrivals: Ints = np.zeros(len(events), np.int64)
    late = events.in_time[len(events) - round(share * len(events)) :]
    arrivals[late] = 1 + np.arange(len(late)) * requests // max(len(late), 1)
    if events.baskets is not None:
        arrivals = _least(events.basket_numbers, arrivals)[events.basket_numbers]
    of_pair = np.full(len(train), -1)
    of_pair[selection.positions] = selection.units
    named = np.flatnonzero(of_pair[events.positions] >= 0)
    if selection.events is not None:
        named = named[among(Events.of(train.take(np.sort(selection.positions))), selection.events)]
    units: Ints = of_pair[events.positions[named]]
    first = _least(units, arrivals[named])
    if selection.events is not None:  # Single events are all named, so their unit waits for all.
        first = -_least(units, -arrivals[named])
    places = np.argsort(np.argsort(first, kind="stable"))
    due, kept = turns_of(n_units, requests)[places], np.ones(len(events), bool)
    kept[named] = arrivals[named] <= np.maximum(due, first)[units]
    arrivals[named] = np.minimum(arrivals[named], due[units])
    arrived, gone = events.take(kept), events.take(named[kept[named]])
    units = places[of_pair[train.find(gone.users, gone.items)]]
    order = np.argsort(units, kind="stable")
    return replace(
        selection,
        split=replace(selection.split, train=arrived),
        positions=arrived.find(gone.users, gone.items)[order],
        units=units[order],
        events=None if selection.events is None else gone,
        arrivals=arrivals[kept],
    )


def _least(groups: Ints, values: Ints) -> Ints:
    least = np.full(groups.max() + 1, values.max())
    np.minimum.at(least, groups, values)
    return least
