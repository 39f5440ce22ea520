"""What a request removes, and the counts of it. They hold no id."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.data.deletions.entries import EVENTS, UNITS, Matches
from bench.data.interactions import Interactions
from bench.data.merge import Filters
from bench.data.request import Request


@dataclass(frozen=True)
class Counts:
    """The dicts count `users`, `items` and `pairs`, and `events` if the request named any."""

    #: The distinct ones that the request named, and those of them that the data had.
    asked: dict[str, int]
    found: dict[str, int]
    #: All pairs that went, and the users and items that lost their last pair.
    removed: dict[str, int]
    #: The users and items whose ids and rows were dropped.
    erased: dict[str, int]
    #: The removed pairs that were not named, but fell out of the k-core.
    outside_core: int
    #: Malformed rows of the list, left out on request.
    bad_rows: int
    #: The ids that stay, although they differ from a listed one only in how they are written.
    lookalikes: int


def count(
    matches: Sequence[Matches], named: Request, request: Request, retained: Interactions
) -> Counts:
    """`request` is what was served for the `named` pairs, and `retained` what is left."""
    entries = {
        entry: (unit, known)
        for each in matches
        for entry, unit, known in zip(
            zip(
                each.entries.users,
                each.entries.items,
                *each.entries.all_marks.T.tolist(),
                strict=True,
            ),
            each.units.tolist(),
            each.known.tolist(),
            strict=True,
        )
    }
    units = UNITS[: EVENTS + any(each.events is not None for each in matches)]
    asked, found = dict.fromkeys(units, 0), dict.fromkeys(units, 0)
    for unit, known in entries.values():
        asked[UNITS[unit]] += 1
        found[UNITS[unit]] += known
    removed = len(request.emptied_users), len(request.emptied_items), _whole(request)
    before = request.train
    return Counts(
        asked,
        found,
        dict(zip(units, (*removed, request.pairs.n_events), strict=False)),
        {"users": before.n_users - retained.n_users, "items": before.n_items - retained.n_items},
        _whole(request) - _whole(named),
        sum(each.entries.skipped for each in matches),
        sum(len(each.lookalikes()) for each in matches),
    )


def with_core_losses(request: Request, filters: Filters) -> Request:
    """The request with the pairs that then fall out of the k-core, as on reading the rest anew."""
    data = request.train
    while filters.has_core:
        users, of_user = np.unique(request.pairs.users[~request.stays], return_counts=True)
        items, of_item = np.unique(request.pairs.items[~request.stays], return_counts=True)
        weak_users = users[data.degrees_of_users(users) - of_user < filters.user_core]
        weak_items = items[data.item_degrees[items] - of_item < filters.item_core]
        lost = (
            request.positions[~request.stays],
            data.of_users(weak_users),
            data.of_items(weak_items),
        )
        earlier, request = request, Request(data, np.concatenate(lost))
        request = request.with_events([earlier.pairs.take(earlier.stays)])
        if _whole(request) == _whole(earlier):
            break
    return request


def _whole(request: Request) -> int:
    return int((~request.stays).sum())
