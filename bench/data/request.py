"""A forget request, and the contract of the plugins that choose one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from bench.core.arrays import Ints, frozen
from bench.core.plugin import OptionsT, Plugin
from bench.data.dataset import Data
from bench.data.interactions import Interactions
from bench.data.splits import Split


class Request:
    """What a method is asked to forget.

    `pairs` are the forgotten pairs, F. `train` is the data before this request, D, with its
    indexes built, and `positions` says where F lies in it.
    """

    def __init__(self, train: Interactions, positions: Ints) -> None:
        self.train = train.indexed()
        self.positions = frozen(np.unique(positions), np.int64)
        self.pairs = train.take(self.positions)

    def __len__(self) -> int:
        return len(self.positions)

    def retained(self) -> Interactions:
        """R = D − F. Methods are handed this, and need not build it."""
        return self.train.without(self.positions)

    @property
    def emptied_users(self) -> Ints:
        """The users who lose all their pairs."""
        users, lost = np.unique(self.pairs.users, return_counts=True)
        emptied: Ints = users[lost == self.train.degrees_of_users(users)]
        return emptied

    @property
    def emptied_items(self) -> Ints:
        """The items that lose all their pairs."""
        items, lost = np.unique(self.pairs.items, return_counts=True)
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

    @property
    def n_units(self) -> int:
        return int(self.units.max(initial=-1)) + 1

    def served(self, done: int, requests: int) -> Ints:
        """The positions forgotten once `done` requests of a queue of `requests` are served."""
        return self.positions[self.units < done * self.n_units // requests]

    def queue(self, requests: int) -> Iterator[tuple[Request, Interactions]]:
        """Each request with the data that it retains."""
        whole = train = self.split.train
        for done in range(requests):
            now = np.setdiff1d(self.served(done + 1, requests), self.served(done, requests))
            request = Request(train, train.find(whole.users[now], whole.items[now]))
            train = request.retained()
            yield request, train


class RequestKind(Plugin[OptionsT], ABC):
    """Chooses what is forgotten, from the data and the seed alone."""

    #: False where `forget_ratio` has no say.
    uses_ratio: ClassVar[bool] = True

    @abstractmethod
    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        """The harness checks that something is forgotten, and something retained."""
