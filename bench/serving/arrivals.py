"""New events for a recommender: read as its log was, and joined with its data."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.addition import Addition
from bench.data.compaction import Compaction
from bench.data.dataset import Data, Folders
from bench.data.deletions.entries import Reading
from bench.data.events import Events, among, joined, with_events, without_events
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.data.merge import Rows, merged
from bench.data.repeats import Repeats
from bench.data.request import Request
from bench.plugins.registry import Registry
from bench.runs.sources import read
from bench.serving.resolving import warn_of_lookalikes
from bench.serving.subjects import Deleted

_DETAIL_ROLES = ("rating", "time", "clock", "basket")


@dataclass(frozen=True)
class Arrival:
    #: The pairs that go first, since their new rating is below `file.min_rating`.
    dropped: Request
    addition: Addition | None
    #: How many events are `learned`, `known` already, and `left_out` as deleted.
    counts: dict[str, int]


def read_events(source: Any, data: Interactions, log: Reading, asked: Mapping[str, Any]) -> Data:
    """With the options and the columns of the log. `asked` replaces some of those options."""
    if log.filters.has_core:
        raise InputError(
            "The model was fitted with file.core, and has not kept the pairs that new events could "
            "bring back into the k-core. Fit it again on the whole log."
        )
    if isinstance(source, Data | Interactions):
        return read(source, None, dict(asked), Registry(), Folders.choose())
    if log.withheld and "where" not in asked:
        raise InputError(
            "The fit had a file.where on ids, which is not stored. Give it again, or give an empty "
            "one: file.where=[]."
        )
    if isinstance(source, list | tuple | dict):
        import pandas as pd

        source = pd.DataFrame(source)
    options = log.file_options | {"where_strict": False, "ordered": log.ordered, "min_rating": None}
    options |= {"basket": "none"} if data.baskets is None else {}
    columns = {role: name or at for role, (at, name) in log.columns.items()}
    columns |= {role: log.detail_columns.get(role, "none") for role in _DETAIL_ROLES}
    folders = replace(Folders.choose(), keeps_parsed=False)
    # A few rows could be guessed otherwise than the log was. But they may have other names.
    with suppress(InputError):
        if log.columns and log.other_columns is not None:
            return read(source, None, options | columns | dict(asked), Registry(), folders)
    return read(source, None, options | dict(asked), Registry(), folders)


def arrival_of(
    events: Data, data: Interactions, log: Reading, deleted: Sequence[Deleted]
) -> Arrival:
    new, by_lines = events.training_part, events.ordered and "time" not in events.detail_columns
    by_lines = by_lines and bool(events.file_options)
    lacking = [name for name in data.details() if name not in new.details()]
    if lacking or (by_lines and "time" in log.detail_columns):
        name = (lacking or ["times"])[0]
        raise InputError(
            f"The model has {name}, and the new events have none. Name their column with "
            f"file.{name[:-1]}."
        )
    whole = new.n_events
    for one in deleted:
        new = without_events(new, one.held_in(new))
    counts, new = {"left_out": whole - new.n_events}, Compaction.of(new).after
    warn_of_lookalikes([found for one in deleted for found in one.lookalikes_in(new)])
    ids = [_union(getattr(data, name), getattr(new, name)) for name in ("user_ids", "item_ids")]
    old, new = _on(data, ids, data), _on(new, ids, data)
    if log.ordered and old.times is not None:
        after, new = _with_later_events(old, new, by_lines, log.filters.min_rating)
    else:
        after, new = _with_latest_rows(old, new)
    disliked = after.take(np.arange(0))
    if log.filters.min_rating is not None and after.ratings is not None:
        disliked = after.take(after.ratings < log.filters.min_rating)
        after, new = without_events(after, disliked), without_events(new, disliked)
    counts |= {"learned": new.n_events, "known": whole - counts["left_out"] - new.n_events}
    lost = disliked.take(old.find(disliked.users, disliked.items) >= 0)
    names = lost.user_ids.take(lost.users).names, lost.item_ids.take(lost.items).names
    dropped = Request(data, data.find(data.user_ids.rows(names[0]), data.item_ids.rows(names[1])))
    if not len(new):
        return Arrival(dropped, None, counts)
    before = dropped.retained() if len(dropped) else data
    return Arrival(dropped, Addition.between(before, after, new), counts)


def _with_later_events(
    old: Interactions, new: Interactions, by_lines: bool, min_rating: float | None
) -> tuple[Interactions, Interactions]:
    """For a log of events. Those that it has already are skipped, as where two exports overlap."""
    if by_lines:
        start, earlier = np.max(np.asarray(old.times)) + 1, new.repeats
        earlier = earlier and replace(earlier, times=earlier.times + start)
        new = replace(new, times=np.asarray(new.times) + start, repeats=earlier)
    events, at = Events.of(new), old.find(new.users, new.items)
    kept = np.ones(len(events), bool) if by_lines else ~among(events, old.take(at[at >= 0]))
    if min_rating is not None and events.ratings is not None:
        kept &= events.ratings >= min_rating
    new = events.take(kept)
    return with_events(old, new), new


def _with_latest_rows(old: Interactions, new: Interactions) -> tuple[Interactions, Interactions]:
    """For a log of pairs, merged as its rows were. The second result is what has changed."""
    at = old.find(new.users, new.items)
    met = old.take(at[at >= 0])
    columns = {n: np.append(a, new.columns()[n]) for n, a in met.columns().items()}
    new = merged(Rows(user_ids=old.user_ids, item_ids=old.item_ids, **columns))  # type: ignore[arg-type]
    changed = at < 0
    for name, own in met.details().items():
        changed[at >= 0] |= getattr(new, name)[at >= 0] != own
    return joined(old.without(at[at >= 0]), new)[0], new.take(changed)


def _union(old: Ids, new: Ids) -> Ids:
    added = [name for name in new.names if name not in old]
    return Ids.sorting([*old.names, *added])[0] if added else old


def _on(pairs: Interactions, ids: list[Ids], like: Interactions) -> Interactions:
    """The same pairs in the rows of these ids, with only the columns that `like` has."""
    users, items = ids[0].rows(pairs.user_ids.names), ids[1].rows(pairs.item_ids.names)
    details = {name: getattr(pairs, name) for name in like.details()}
    repeats = pairs.repeats if like.times is not None else None
    if repeats:
        repeats = Repeats.of(
            repeats.counts, **{n: a for n, a in repeats.details().items() if n in details}
        )
    rows = users[pairs.users], items[pairs.items]
    return Interactions.from_rows(*rows, ids[0], ids[1], repeats=repeats, **details)
