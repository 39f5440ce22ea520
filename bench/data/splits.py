"""Ways to hold out test pairs. None depends on a table's row order."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Ints, Mask
from bench.core.errors import InputError
from bench.core.options import NoOptions, option
from bench.core.plugin import OptionsT, Plugin
from bench.data.dataset import Data
from bench.data.events import Events, joined, starts_run, tie_breaks
from bench.data.interactions import Interactions


@dataclass(frozen=True)
class Split:
    """What models learn from, and what they are scored on."""

    train: Interactions
    test: Interactions
    #: Of each session that is new at test time, the events before the one that is predicted.
    sessions: Interactions | None = None
    #: False if a user's training events may come after their test events.
    keeps_order: bool = True


class Splitter(Plugin[OptionsT], ABC):
    """Chooses the test pairs."""

    #: False where it holds out pairs whatever their times. Models that read an order refuse it.
    keeps_order: ClassVar[bool] = True

    @abstractmethod
    def held_out(self, data: Data, seed: int) -> Mask:
        """One flag per pair."""

    def validation(self, train: Interactions, seed: int) -> Mask:
        """The training pairs to score on when tuning: by default, the same rule again."""
        return self.held_out(Data(train), int(hashing.key(seed, "validation")))

    def split(self, data: Data, seed: int, validate: bool = False) -> Split:
        """With `validate`, the test pairs are set aside unseen, and others held out instead."""
        pairs = data.interactions
        train, test = self._parts(data, seed)
        if validate and len(pairs := train):
            train, test = self._validation_parts(Data(pairs, ordered=data.ordered), seed)
        if not (len(train) and len(test)):
            missing = "training" if len(test) else "validation" if validate else "test"
            raise InputError(
                f"split={self.name} leaves no {missing} pairs of these {len(pairs)} interactions. "
                "Choose another split; those by user need users with at least two interactions."
            )
        split = Split(train, test, keeps_order=self.keeps_order)
        return _with_new_sessions(split) if data.ordered else split

    def _parts(self, data: Data, seed: int) -> tuple[Interactions, Interactions]:
        return _divided(data.interactions, self.held_out(data, seed))

    def _validation_parts(self, data: Data, seed: int) -> tuple[Interactions, Interactions]:
        return _divided(data.interactions, self.validation(data.interactions, seed))


class _ByEvents(Splitter[OptionsT]):
    """Holds out events, so that the earlier ones of the same pairs are still trained on."""

    @abstractmethod
    def _held_events(self, events: Events) -> Mask:
        """One flag per event."""

    def held_out(self, data: Data, seed: int) -> Mask:
        events = self._events(data)
        return np.bincount(events.positions, self._held_events(events)) > 0

    def _parts(self, data: Data, seed: int) -> tuple[Interactions, Interactions]:
        if data.interactions.repeats is None:
            return super()._parts(data, seed)
        held = self._held_events(events := self._events(data))
        return events.take(~held), events.take(held)

    _validation_parts = _parts

    def _events(self, data: Data) -> Events:
        _times(data.interactions, self.name)
        return Events.of(data.interactions)


@dataclass(frozen=True)
class ShareOptions:
    share: float = option(0.2, "share of the pairs that is held out", above=0, below=1)


class LeaveLast(_ByEvents[NoOptions]):
    """Each user's latest pair; in a log of events, their latest event."""

    name = "leave_last"

    def held_out(self, data: Data, seed: int) -> Mask:
        pairs = data.interactions
        if pairs.repeats or pairs.baskets is not None:
            return super().held_out(data, seed)
        times = _times(pairs, self.name)  # The same choice, without sorting the events.
        at = np.flatnonzero(times == _largest_of_user(pairs, times))
        latest = pairs.take(at)
        ties = tie_breaks(latest)
        held = np.zeros(len(pairs), bool)
        held[at[ties == _largest_of_user(latest, ties)]] = True
        return held & (pairs.user_degrees[pairs.users] > 1)

    def _held_events(self, events: Events) -> Mask:
        first = starts_run(events.users)
        return np.roll(first, -1) & ~first


class LastBasket(_ByEvents[NoOptions]):
    """Each user's last basket, if they have an earlier one."""

    name = "last_basket"

    def _held_events(self, events: Events) -> Mask:
        if events.baskets is None:
            raise InputError(
                "split=last_basket needs baskets, and this data has none. For your own file, name "
                "their column with file.basket."
            )
        owners = np.empty(events.basket_numbers.max() + 1, np.int64)
        owners[events.basket_numbers] = events.users
        first = starts_run(owners)
        held: Mask = (np.roll(first, -1) & ~first)[events.basket_numbers]
        return held


class LeaveOne(Splitter[NoOptions]):
    """One random pair of each user."""

    name = "leave_one"
    keeps_order = False

    def held_out(self, data: Data, seed: int) -> Mask:
        pairs = data.interactions
        random_keys = _random_keys(pairs, hashing.key(seed, "split"))
        held: Mask = random_keys == _largest_of_user(pairs, random_keys)
        return held & (pairs.user_degrees[pairs.users] > 1)


class Holdout(Splitter[ShareOptions]):
    """A random share of each user's pairs."""

    name = "holdout"
    keeps_order = False
    Options = ShareOptions

    def held_out(self, data: Data, seed: int) -> Mask:
        pairs = data.interactions
        order = np.lexsort((_random_keys(pairs, hashing.key(seed, "split")), pairs.users))
        degrees = pairs.user_degrees
        quota = np.minimum(np.maximum(np.rint(degrees * self.options.share), 1), degrees - 1)
        held = np.zeros(len(pairs), bool)
        held[order] = np.arange(len(pairs)) - pairs.user_starts[pairs.users] < quota[pairs.users]
        return held


class Temporal(_ByEvents[ShareOptions]):
    """The latest share of all events: one cut in time."""

    name = "temporal"
    Options = ShareOptions

    def _held_events(self, events: Events) -> Mask:
        order, held = events.in_time, np.zeros(len(events), bool)
        held[order[-max(1, round(len(events) * self.options.share)) :]] = True
        if events.baskets is not None:  # A basket is never cut in two.
            held = (np.bincount(events.basket_numbers, held) > 0)[events.basket_numbers]
        return held


class Given(Splitter[NoOptions]):
    """The test pairs that come with the data set."""

    name = "given"

    def held_out(self, data: Data, seed: int) -> Mask:
        if data.given_test is None:
            raise InputError(
                "split=given needs a data set that has its own test pairs; for your own files, "
                "set file.test_path."
            )
        return data.given_test

    def validation(self, train: Interactions, seed: int) -> Mask:
        return Holdout(ShareOptions(0.1)).validation(train, seed)

    def _validation_parts(self, data: Data, seed: int) -> tuple[Interactions, Interactions]:
        if not data.ordered:
            return super()._validation_parts(data, seed)
        return (LeaveLast() if data.interactions.baskets is None else LastBasket())._parts(data, 0)


def _divided(pairs: Interactions, held: Mask) -> tuple[Interactions, Interactions]:
    return pairs.take(~held), pairs.take(held)


def _with_new_sessions(split: Split) -> Split:
    """A test user without training pairs is asked for their last event or basket."""
    train, test = split.train, split.test
    if not (new := train.user_degrees[test.users] == 0).any():
        return split
    last = LeaveLast() if test.baskets is None else LastBasket()
    sessions, asked = last._parts(Data(test.take(new)), 0)
    return replace(split, test=joined(test.take(~new), asked)[0], sessions=sessions)


def _times(pairs: Interactions, split: str) -> Array:
    if pairs.times is None:
        raise InputError(f"split={split} needs times, and this data has none. Try split=leave_one.")
    return pairs.times


def _random_keys(pairs: Interactions, purpose: np.uint64) -> Ints:
    return hashing.draw(purpose, pairs.user_ids.keys[pairs.users], pairs.item_ids.keys[pairs.items])


def _largest_of_user(pairs: Interactions, values: Array) -> Array:
    active = pairs.user_degrees > 0
    largest = np.maximum.reduceat(values, pairs.user_starts[:-1][active])
    return np.repeat(largest, pairs.user_degrees[active])
