"""A forget request, and the contract of the plugins that choose one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from bench.core.arrays import Ints, frozen
from bench.core.plugin import OptionsT, Plugin
from bench.data.dataset import Data
from bench.data.events import Events, among, without_events
from bench.data.histories import IN_ORDER, HistoryKind
from bench.data.interactions import Interactions
from bench.data.splits import Split


class Request:
    """What a method is asked to forget.

    `pairs` are the forgotten pairs, F. `train` is the data before this request, D, with its
    indexes built, and `positions` says where F lies in it.

    A request for single events, made by `of_events`, may leave a pair its other events. `pairs`
    then holds only the events that go, and `stays` flags such pairs. Only a model that reads events
    in order is given such a request: see `for_model`.
    """

    def __init__(self, train: Interactions, positions: Ints) -> None:
        self.train = train.indexed()
        self.positions = frozen(np.unique(positions), np.int64)
        self.pairs = train.take(self.positions)
        self.stays = np.zeros(len(self.positions), bool)

    @classmethod
    def of_events(cls, train: Interactions, gone: Interactions) -> "Request":
        """The request for the events that `gone` holds, all of which `train` has."""
        request = cls(train, train.find(gone.users, gone.items))
        left = without_events(request.pairs, gone)
        request.pairs, request.stays = gone, left.find(gone.users, gone.items) >= 0
        return request

    def with_events(self, more: Sequence[Interactions | None]) -> "Request":
        """This request, and these events of `train` too."""
        if not (more := [one for one in more if one]):
            return self
        touched = [self.train.find(one.users, one.items) for one in (self.pairs, *more) if one]
        events = Events.of(self.train.take(np.unique(np.concatenate(touched))))
        named = np.any([among(events, one) for one in (self.pairs, *more) if one], axis=0)
        return Request.of_events(self.train, events.take(named))

    def for_model(self, history: HistoryKind) -> "Request":
        """As a model with this kind of history sees it: a model of pairs, only those that go."""
        if history in IN_ORDER or not self.stays.any():
            return self
        return Request(self.train, self.positions[~self.stays])

    def __len__(self) -> int:
        return len(self.positions)

    def retained(self) -> Interactions:
        """R = D − F. Methods are handed this, and need not build it."""
        if self.stays.any():
            return without_events(self.train, self.pairs)
        return self.train.without(self.positions)

    @property
    def emptied_users(self) -> Ints:
        """The users who lose all their pairs."""
        users, lost = np.unique(self.pairs.users[~self.stays], return_counts=True)
        emptied: Ints = users[lost == self.train.degrees_of_users(users)]
        return emptied

    @property
    def emptied_items(self) -> Ints:
        """The items that lose all their pairs."""
        items, lost = np.unique(self.pairs.items[~self.stays], return_counts=True)
        emptied: Ints = items[lost == self.train.item_degrees[items]]
        return emptied


@dataclass(frozen=True)
class Targets:
    """Items that should stop being shown, and the users to look at."""

    items: Ints
    users: Ints
    #: Pushed by an attack, so that their rank is a measure too.
    pushed: bool = False


@dataclass(frozen=True)
class Selection:
    """Everything that is to be forgotten, in the order in which a queue serves it."""

    #: The split to run on: the one given, unless pairs were injected or dropped from the test.
    split: Split
    #: Positions in `split.train`.
    positions: Ints
    #: For each position, the number of its unit (pair, user or item), from 0 without gaps.
    units: Ints
    targets: Targets | None = None
    #: Stored with the run, and printed if named after the request, as in `listed_unknown`.
    counts: dict[str, int] = field(default_factory=dict)
    #: The events that go, where a pair may keep others: one pair for each of the sorted positions.
    events: Interactions | None = None
    #: Set by the harness where data arrives: for each of the training `Events`, the request before
    #: which it does, or 0.
    arrivals: Ints | None = None

    @property
    def n_units(self) -> int:
        return int(self.units.max(initial=-1)) + 1


class RequestKind(Plugin[OptionsT], ABC):
    """Chooses what is forgotten, from the data and the seed alone."""

    #: False where `forget_ratio` has no say.
    uses_ratio: ClassVar[bool] = True

    @abstractmethod
    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        """The harness checks that something is forgotten, and something retained."""
