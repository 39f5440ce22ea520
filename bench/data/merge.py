"""From rows as they were read to a data set: repeats merged, filters applied, all of it counted."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from bench.core.arrays import Array, Floats, Ints, Mask
from bench.core.errors import InputError
from bench.data.dataset import Data, dropped_ids
from bench.data.events import Events, gathered, joined, starts_run
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.data.repeats import DETAILS


@dataclass(frozen=True, eq=False)
class Rows:
    """Interactions in the order of their source; a pair may repeat."""

    users: Ints
    items: Ints
    user_ids: Ids
    item_ids: Ids
    ratings: Floats | None = None
    times: Floats | None = None
    #: How the source was read, one line each.
    notes: tuple[str, ...] = ()
    #: Bad rows that were left out on request.
    skipped: int = 0
    #: The position and the name of the columns `user` and `item`, if the source was a table.
    columns: dict[str, tuple[int, str]] = field(default_factory=dict)
    other_columns: tuple[str, ...] = ()
    #: What names the columns of its other roles, such as `time`.
    detail_columns: dict[str, str] = field(default_factory=dict)
    #: The `Ids.keys` of each row's basket id. Rows with baskets are a log of events.
    baskets: Array | None = None


@dataclass(frozen=True)
class Filters:
    min_rating: float | None = None
    #: The fewest pairs that a user, and an item, must have.
    user_core: int = 0
    item_core: int = 0

    @property
    def has_core(self) -> bool:
        return max(self.user_core, self.item_core) > 1


NO_FILTERS = Filters()

#: The counts of an `Assembled`, and how a note tells each.
COUNTS = {
    "rows": "",
    "bad_rows": "Dropped: {:,} bad row(s).",
    "merged": "Merged: {:,} repeated row(s); the latest counts, or without times the mean rating.",
    "repeats": "Kept for sequence and basket models: {:,} repeated event(s).",
    "below_min_rating": "Dropped: {:,} pair(s) rated below min_rating.",
    "outside_core": "Dropped: {:,} pair(s) outside the k-core.",
    "test_pairs_in_training": "Dropped from the test set: {:,} pair(s) that are in training too.",
    "cold_test_pairs": "Kept: {:,} test pair(s) whose user or item has no training pair.",
}


@dataclass(frozen=True)
class Assembled:
    data: Data
    counts: dict[str, int]


def assemble(
    train: Rows, test: Rows | None = None, filters: Filters = NO_FILTERS, ordered: bool = False
) -> Assembled:
    """Merge, then drop low ratings, then take the k-core.

    The test rows have no say in which training pairs stay, or in their ratings and times.
    `ordered` rows are a log of events: repeats are kept, and without times the rows' order is time.
    """
    ordered = ordered or train.baskets is not None
    counts = Counter({name: 0 for name in COUNTS if ordered or name != "repeats"})
    notes = [*train.notes, *(test.notes if test else ())]
    columns, others, details = train.columns, train.other_columns, train.detail_columns
    if test is not None:
        _require_shared_ids(train, test, ordered)
        train, test = _on_shared_ids(train, test)
    if ordered:
        train, test = _timed(train, 0), test and _timed(test, len(train.users))
    if filters.min_rating is not None and train.ratings is None:
        raise InputError("file.min_rating needs ratings, and none were read. Set file.rating.")
    every = _counted(train, counts, ordered)
    liked = _liked(every, filters, counts)
    pairs = _core(liked, filters)
    steps = {"file.min_rating": (every, liked), "the k-core": (liked, pairs)}
    dropped = {name: dropped_ids(a, b) for name, (a, b) in steps.items() if len(b) < len(a)}
    counts["outside_core"] = len(liked) - len(pairs)
    if not len(pairs):
        cause = "the k-core is empty" if len(liked) else "every rating is below file.min_rating"
        advice = "file.core, file.user_core or file.item_core" if len(liked) else "it"
        raise InputError(f"No interactions are left: {cause}. Lower {advice}.")
    given = None
    if test is not None:
        held = _test_pairs(
            _liked(_counted(test, counts, ordered), filters, counts), liked, pairs, counts
        )
        notes += [
            f"Only one of the training and test files has {name}, so none are used."
            for name in ("ratings", "times", "baskets")
            if (getattr(pairs, name) is None) != (getattr(held, name) is None)
        ]
        pairs, order = joined(pairs, held)
        given = order >= len(pairs) - len(held)
    if counts["below_min_rating"] or counts["outside_core"]:
        pairs = _without_idle_ids(pairs)
    notes += [text.format(counts[name]) for name, text in COUNTS.items() if text and counts[name]]
    if filters.min_rating is None and pairs.ratings is not None:
        zeros, negatives = (pairs.ratings == 0).sum(), (pairs.ratings < 0).sum()
        if zeros or negatives:
            notes.append(
                f"{zeros:,} zero and {negatives:,} negative rating(s) count as interactions; "
                "for your own files, file.min_rating drops low ratings."
            )
    tested = "" if given is None else f" ({given.sum():,} for testing)"
    notes.append(
        f"{len(pairs):,} interactions{tested}, {pairs.n_users:,} users, {pairs.n_items:,} items."
    )
    data = Data(pairs, given, notes=tuple(notes), columns=columns, dropped=dropped, ordered=ordered)
    return Assembled(replace(data, other_columns=others, detail_columns=details), dict(counts))


def merged(rows: Rows) -> Interactions:
    """One pair per (user, item): its latest row, with the mean rating where several tie."""
    codes = rows.users.astype(np.int64) * len(rows.item_ids) + rows.items
    order = np.argsort(codes)
    codes = codes[order]
    first = np.ones(len(codes), bool)
    first[1:] = codes[1:] != codes[:-1]
    del codes
    ratings = None if rows.ratings is None else rows.ratings[order]
    times = None if rows.times is None else rows.times[order]
    if not first.all():
        starts, pair = np.flatnonzero(first), np.cumsum(first) - 1
        order = order[starts]
        counted: Mask | slice = slice(None)
        if times is not None:
            latest = np.maximum.reduceat(times, starts)
            counted, times = times == latest[pair], latest
        if ratings is not None:
            ratings = _means(ratings[counted], pair[counted])
    users, items = rows.users[order], rows.items[order]
    return Interactions(users, items, rows.user_ids, rows.item_ids, ratings, times)


def _means(values: Floats, groups: Ints) -> Floats:
    sizes = np.bincount(groups)
    if (values * 2 % 1).any():
        # A sum of three or more is rounded by its order, and a file's order must not matter.
        at = np.flatnonzero(sizes[groups] > 2)
        values[at] = values[at[np.lexsort((values[at], groups[at]))]]
    return np.bincount(groups, values) / sizes


def _timed(rows: Rows, first: int) -> Rows:
    if rows.times is not None:
        return rows
    return replace(rows, times=np.arange(first, first + len(rows.users), dtype=np.float64))


def _counted(rows: Rows, counts: Counter[str], ordered: bool) -> Interactions:
    pairs = merged(rows)
    if ordered and (len(pairs) < len(rows.users) or rows.baskets is not None):
        pairs = gathered(pairs, rows.users, rows.items, _event_details(rows))
    counts["rows"] += len(rows.users) + rows.skipped
    counts["bad_rows"] += rows.skipped
    counts["repeats" if ordered else "merged"] += len(rows.users) - len(pairs)
    return pairs


def _event_details(rows: Rows) -> dict[str, Array]:
    """Rows that are one event, but for their rating, all get their mean rating."""
    details = {name: a for name in DETAILS if (a := getattr(rows, name)) is not None}
    if rows.ratings is not None:
        keys = [rows.users, rows.items, *(a for name, a in details.items() if name != "ratings")]
        order, groups = np.lexsort(keys), np.empty(len(rows.users), np.int64)
        groups[order] = np.cumsum(starts_run(*(key[order] for key in keys))) - 1
        details["ratings"] = _means(rows.ratings[order], groups[order])[groups]
    return details


def _liked(pairs: Interactions, filters: Filters, counts: Counter[str]) -> Interactions:
    if filters.min_rating is None or pairs.ratings is None:
        return pairs
    if pairs.repeats:  # Each event counts for itself, so that deleting one changes no other.
        events = Events.of(pairs)
        kept = events.take(np.asarray(events.ratings) >= filters.min_rating)
    else:
        kept = pairs.take(pairs.ratings >= filters.min_rating)
    counts["below_min_rating"] += len(pairs) - len(kept)
    return kept


def _core(pairs: Interactions, filters: Filters) -> Interactions:
    """Peel outside in. A round touches only the pairs it removes, so long chains stay cheap."""
    if not filters.has_core:
        return pairs
    alive = np.ones(len(pairs), bool)
    of_user, of_item = pairs.user_degrees, pairs.item_degrees
    users: Ints = np.flatnonzero(of_user)
    items: Ints = np.flatnonzero(of_item)
    while len(users) or len(items):
        lost = np.union1d(
            pairs.of_users(users[of_user[users] < filters.user_core]),
            pairs.of_items(items[of_item[items] < filters.item_core]),
        )
        lost = lost[alive[lost]]
        alive[lost] = False
        users, items = _lowered(of_user, pairs.users[lost]), _lowered(of_item, pairs.items[lost])
    return pairs.take(alive)


def _lowered(degrees: Ints, lost: Ints) -> Ints:
    """Subtract the lost pairs, and return the touched rows that still have some."""
    rows, counts = np.unique(lost, return_counts=True)
    degrees[rows] -= counts
    left: Ints = rows[degrees[rows] > 0]
    return left


def _test_pairs(
    held: Interactions,
    before_core: Interactions,
    train: Interactions,
    counts: Counter[str],
) -> Interactions:
    def unseen(among: Interactions) -> Mask:
        users, items = among.user_degrees == 0, among.item_degrees == 0
        return np.stack([users[held.users], items[held.items]])

    cold = unseen(train)
    peeled = (cold & ~unseen(before_core)).any(axis=0)
    repeated = train.find(held.users, held.items) >= 0
    kept = ~peeled & ~repeated
    counts["outside_core"] += int(peeled.sum())
    counts["test_pairs_in_training"] = int(repeated.sum())
    counts["cold_test_pairs"] = int((cold.any(axis=0) & kept).sum())
    if not kept.any():
        raise InputError(
            f"No test pairs are left: {repeated.sum():,} are in the training file too, and the "
            "filters dropped any others."
        )
    return held.take(kept)


def _require_shared_ids(train: Rows, test: Rows, ordered: bool) -> None:
    """A log of events may be tested on new sessions, which need only its items."""
    role, ours, theirs = "user", train.user_ids, test.user_ids
    if ordered:
        role, ours, theirs = "item", train.item_ids, test.item_ids
    if len(theirs) > 1 and (ours.find(theirs.names) < 0).all():
        sessions = " If they are new sessions, set file.ordered=true." * (not ordered)
        raise InputError(
            f"No test {role} is in the training file; the first is {theirs[0]!r}. Both files must "
            f"spell their ids alike.{sessions}"
        )


def _on_shared_ids(*parts: Rows) -> list[Rows]:
    def union(each: list[Ids]) -> Ids:
        return Ids.sorting(list(dict.fromkeys(name for ids in each for name in ids.names)))[0]

    user_ids, item_ids = union([p.user_ids for p in parts]), union([p.item_ids for p in parts])
    return [
        replace(
            part,
            users=user_ids.find(part.user_ids.names)[part.users],
            items=item_ids.find(part.item_ids.names)[part.items],
            user_ids=user_ids,
            item_ids=item_ids,
        )
        for part in parts
    ]


def _without_idle_ids(pairs: Interactions) -> Interactions:
    users, user_ids = compacted(pairs.users, pairs.user_ids)
    items, item_ids = compacted(pairs.items, pairs.item_ids)
    return replace(pairs, users=users, items=items, user_ids=user_ids, item_ids=item_ids)


def compacted(rows: Ints, ids: Ids) -> tuple[Ints, Ids]:
    """The same column, renumbered over the ids that occur in it."""
    used = np.bincount(rows, minlength=len(ids)) > 0
    if used.all():
        return rows, ids
    numbers = (np.cumsum(used) - 1).astype(np.int32)
    return numbers[rows], Ids(ids[row] for row in np.flatnonzero(used).tolist())
