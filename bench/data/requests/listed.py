"""The request that the user wrote down."""

from dataclasses import replace

import numpy as np

from bench.core import hashing
from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.dataset import Data
from bench.data.deletions.entries import EVENTS, UNITS, Matches, Reading
from bench.data.deletions.options import ListedOptions as ListedOptions
from bench.data.events import Events, among, without_events
from bench.data.interactions import Interactions
from bench.data.request import RequestKind, Selection
from bench.data.splits import Split


class Listed(RequestKind[ListedOptions]):
    """The users, items, pairs and events in listed.path, by raw id."""

    name = "listed"
    Options = ListedOptions
    uses_ratio = False

    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        from bench.data.deletions.reader import read_file

        whole, log = data.interactions, Reading.of(data)
        matches = Matches(read_file(self.options, whole, log), whole)
        known = matches.known
        matches.require_known(log, self.options.skip_unknown, "listed.skip_unknown=true")
        if not known.any():
            raise InputError(f"No row of {self.options.path} is in the data.")
        listed = {unit: found for unit in UNITS[:EVENTS] if len(found := matches.distinct(unit))}
        counts = {f"listed_{unit}": len(found) for unit, found in listed.items()}
        if "pairs" in listed:
            listed["pairs"] = whole.codes[listed["pairs"]]
        trained, tested = _subjects(split.train, listed), _subjects(split.test, listed) >= 0
        gone, test = None, split.test.take(~tested)
        if matches.events is not None:
            counts["listed_events"] = int((known & (matches.units == EVENTS)).sum())
            events, test = Events.of(split.train), without_events(test, matches.events)
            gone = events.take(among(events, matches.events) | (trained >= 0)[events.positions])
            at = split.train.find(gone.users, gone.items)
            # All of a user's single events are one unit.
            trained[at] = np.where(trained[at] >= 0, trained[at], gone.users + np.int64(3 << 61))
        positions = np.flatnonzero(trained >= 0)
        if not len(positions) or not len(test):
            problem = "every test pair" if len(positions) else "only pairs held out of training"
            raise InputError(f"{self.options.path} lists {problem}. Try another split or seed.")
        # A queue serves the units in a seeded order, as the order of rows changes nothing.
        random_keys = hashing.draw(hashing.key(seed, "listed"), trained[positions])
        units = np.unique(random_keys, return_inverse=True)[1]
        order = np.argsort(units, kind="stable")
        others = {
            "listed_repeats": int(known.sum()) - sum(counts.values()),
            "listed_unknown": int((~known).sum()),
            "listed_bad_rows": matches.entries.skipped,
            "listed_in_test": len(split.test) - len(test),
        }
        counts |= {name: count for name, count in others.items() if count}
        kept = replace(split, test=test)
        return Selection(kept, positions[order], units[order], counts=counts, events=gone)


def _subjects(pairs: Interactions, listed: dict[str, Ints]) -> Ints:
    """For each pair, a number for the user, else the item, else the pair that is listed; or −1."""
    own = {"users": pairs.users, "items": pairs.items, "pairs": pairs.codes}
    subjects = np.full(len(pairs), -1, np.int64)
    for number, (unit, named) in enumerate(listed.items()):
        covered = (subjects < 0) & np.isin(own[unit], named)
        subjects[covered] = own[unit][covered].astype(np.int64) + (number << 61)
    return subjects
