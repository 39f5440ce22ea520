"""Ways to hold out test pairs. None depends on a table's row order."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Ints, Mask
from bench.core.errors import InputError
from bench.core.options import NoOptions, option
from bench.core.plugin import OptionsT, Plugin
from bench.data.dataset import Data
from bench.data.events import tie_breaks, without_events
from bench.data.interactions import Interactions


@dataclass(frozen=True)
class Split:
    """What models learn from, and what they are scored on."""

    train: Interactions
    test: Interactions
    #: Of each session that is new at test time, the events before the one that is predicted.
    sessions: Interactions | None = None


class Splitter(Plugin[OptionsT], ABC):
    """Chooses the test pairs."""

    @abstractmethod
    def held_out(self, data: Data, seed: int) -> Mask:
        """One flag per pair."""

    def validation(self, train: Interactions, seed: int) -> Mask:
        """The training pairs to score on when tuning: by default, the same rule again."""
        return self.held_out(Data(train), int(hashing.key(seed, "validation")))

    def split(self, data: Data, seed: int, validate: bool = False) -> Split:
        """With `validate`, the test pairs are set aside unseen, and others held out instead."""
        pairs, held = data.interactions, self.held_out(data, seed)
        if validate:
            pairs = self._rest(pairs, held)
            held = self.validation(pairs, seed)
        if held.all() or not held.any():
            missing = "training" if held.any() else "validation" if validate else "test"
            raise InputError(
                f"split={self.name} leaves no {missing} pairs of these {len(pairs)} interactions. "
                "Choose another split; those by user need users with at least two interactions."
            )
        split = Split(self._rest(pairs, held), pairs.take(held))
        return _with_new_sessions(split) if data.ordered else split

    def _rest(self, pairs: Interactions, held: Mask) -> Interactions:
        return pairs.take(~held)


@dataclass(frozen=True)
class ShareOptions:
    share: float = option(0.2, "share of the pairs that is held out", above=0, below=1)


class LeaveLast(Splitter[NoOptions]):
    """Each user's latest pair; in a log of events, their latest event."""

    name = "leave_last"

    def held_out(self, data: Data, seed: int) -> Mask:
        pairs = data.interactions
        times = _times(pairs, self.name)
        at = np.flatnonzero(times == _largest_of_user(pairs, times))
        latest = pairs.take(at)
        ties = tie_breaks(latest)
        held = np.zeros(len(pairs), bool)
        held[at[ties == _largest_of_user(latest, ties)]] = True
        return held & ((pairs.user_degrees[pairs.users] > 1) | _repeated(pairs))

    def _rest(self, pairs: Interactions, held: Mask) -> Interactions:
        return without_events(pairs, np.flatnonzero(held))


class LeaveOne(Splitter[NoOptions]):
    """One random pair of each user."""

    name = "leave_one"

    def held_out(self, data: Data, seed: int) -> Mask:
        pairs = data.interactions
        random_keys = _random_keys(pairs, hashing.key(seed, "split"))
        held: Mask = random_keys == _largest_of_user(pairs, random_keys)
        return held & (pairs.user_degrees[pairs.users] > 1)


class Holdout(Splitter[ShareOptions]):
    """A random share of each user's pairs."""

    name = "holdout"
    Options = ShareOptions

    def held_out(self, data: Data, seed: int) -> Mask:
        pairs = data.interactions
        order = np.lexsort((_random_keys(pairs, hashing.key(seed, "split")), pairs.users))
        degrees = pairs.user_degrees
        quota = np.minimum(np.maximum(np.rint(degrees * self.options.share), 1), degrees - 1)
        held = np.zeros(len(pairs), bool)
        held[order] = np.arange(len(pairs)) - pairs.user_starts[pairs.users] < quota[pairs.users]
        return held


class Temporal(Splitter[ShareOptions]):
    """The latest share of all pairs: one cut in time."""

    name = "temporal"
    Options = ShareOptions

    def held_out(self, data: Data, seed: int) -> Mask:
        pairs = data.interactions
        order = np.lexsort((tie_breaks(pairs), _times(pairs, self.name)))
        held = np.zeros(len(pairs), bool)
        held[order[-max(1, round(len(pairs) * self.options.share)) :]] = True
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


def _with_new_sessions(split: Split) -> Split:
    """A test user without training pairs is asked for their last event, given those before it."""
    train, test = split.train, split.test
    if not (new := train.user_degrees[test.users] == 0).any():
        return split
    sessions = test.take(new)
    last = LeaveLast().held_out(Data(sessions), 0)
    asked = ~new
    asked[new] = last
    return Split(train, test.take(asked), without_events(sessions, np.flatnonzero(last)))


def _repeated(pairs: Interactions) -> Mask | bool:
    return pairs.repeats is not None and pairs.repeats.counts > 0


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
