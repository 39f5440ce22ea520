"""From what a request names to the pairs that it removes."""

import time
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.arrays import Floats
from bench.core.errors import InputError
from bench.data.deletions.counts import Counts, count, with_core_losses
from bench.data.deletions.entries import Entries, Matches, Reading
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.serving.subjects import Deleted

#: A warning names at most so many ids.
_SHOWN = 10


@dataclass(frozen=True)
class Resolved:
    matches: list[Matches]
    #: The pairs that were named or had been deleted before, and those with the k-core's losses.
    named: Request
    request: Request
    #: How many entries an earlier request had deleted, and how many of its pairs were still there.
    repeated: int
    reapplied: int

    def counts(self, retained: Interactions) -> Counts:
        return count(self.matches, self.named, self.request, retained)

    def subjects(self) -> tuple[Entries, Floats]:
        """All entries, known or not, and the time up to which the events of each are deleted.

        That is now, unless a removed event is dated later, as by a clock in another time zone.
        """
        entries = Entries.joined([each.entries for each in self.matches])
        users, items = entries.users, entries.items
        until, removed = np.full(len(users), time.time()), self.named.pairs
        if removed.times is not None and (late := removed.take(removed.times > time.time())):
            latest: dict[tuple[str, str], float] = defaultdict(float)
            names = late.user_ids.take(late.users).names, late.item_ids.take(late.items).names
            for user, item, moment in zip(*names, np.asarray(late.times).tolist(), strict=True):
                for entry in ((user, item), (user, ""), ("", item)):
                    latest[entry] = max(latest[entry], moment)
            until = np.maximum(until, [latest[entry] for entry in zip(users, items, strict=True)])
        return entries, until


def resolve(
    lists: Sequence[Entries],
    data: Interactions,
    log: Reading,
    skip_unknown: bool,
    option: str,
    deleted: Sequence[Deleted] = (),
) -> Resolved:
    """`option` is how the caller spells `skip_unknown`. What is `deleted` need not be known."""
    matches, repeated = [Matches(entries, data) for entries in lists if len(entries)], 0
    for each in matches:
        earlier = np.zeros(len(each.entries), bool)
        for ledger in () if each.known.all() else deleted:
            earlier |= ledger.covers(each.entries) & ~each.known
        each.require_known(log, skip_unknown, option, earlier)
        repeated += int(earlier.sum())
    if matches and not (repeated or any(each.known.any() for each in matches)):
        warnings.warn("Nothing was forgotten: the data has none of these ids.", stacklevel=3)
    warn_of_lookalikes([(role, other) for each in matches for role, _, other in each.lookalikes()])
    listed = np.unique(np.concatenate([np.empty(0, int), *(each.positions() for each in matches)]))
    asked = Request(data, listed).with_events([each.events for each in matches])
    named = asked.with_events([one.held_in(data) for one in deleted])
    request = with_core_losses(named, log.filters)
    if len(request) == len(data) and not request.stays.any():
        cause = " in the k-core" * (len(request) > len(named))
        raise InputError(f"The request leaves no training data{cause}.")
    return Resolved(matches, named, request, repeated, len(named) - len(asked))


def warn_of_lookalikes(found: Sequence[tuple[str, str]]) -> None:
    if found:
        names = ", ".join(f"the {role} {name!r}" for role, name in found[:_SHOWN])
        more = f" and {len(found) - _SHOWN:,} more" * (len(found) > _SHOWN)
        warnings.warn(
            f"The model keeps {names}{more}. Each differs from a deleted id only in case, width, "
            "spaces or a trailing .0. If it is the same, forget it too.",
            stacklevel=4,
        )
