"""Where given items stand in a user's ranking, with ties counted as their expected value."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from bench.core import hashing
from bench.core.arrays import Floats, Ints, frozen
from bench.core.errors import NumericalError
from bench.data.interactions import Interactions
from bench.kernels.compiling import kernel
from bench.kernels.draws import below, mix
from bench.models.fitted import Fitted


@dataclass(frozen=True)
class Ranks:
    """Each pair's place is uniform over `above` + 1 to `above` + `tied`; `tied` counts itself."""

    users: Ints
    above: Ints
    tied: Ints

    @property
    def mean(self) -> Floats:
        return self.above + (self.tied + 1) / 2

    def within(self, k: int) -> Floats:
        """Each pair's chance to be in the top k."""
        return np.clip((k - self.above) / self.tied, 0, 1)

    def gain(self, k: int) -> Floats:
        """Each pair's expected discounted gain in the top k."""
        gains = ideal_gains(k)
        first, last = np.minimum(self.above, k), np.minimum(self.above + self.tied, k)
        return np.asarray((gains[last] - gains[first]) / self.tied)

    def any_within(self, k: int) -> Floats:
        """Each user's chance to have one of their pairs in the top k."""
        starts = self._starts
        best = np.minimum.reduceat(self.above, starts)
        leads = self.above == np.repeat(best, self.sizes)
        wanted, tied = self.by_user(leads), np.maximum.reduceat(self.tied * leads, starts)
        places = np.clip(k - best, 0, tied)
        # The places go to tied items at random: a hypergeometric chance that none is wanted.
        others = tied - wanted
        left = np.maximum(others - places, 0)
        miss = np.exp(
            (gammaln(others + 1) - gammaln(left + 1))
            - (gammaln(tied + 1) - gammaln(tied - places + 1))
        )
        return np.where(places > others, 1.0, 1 - miss)

    def by_user(self, values: Floats | Ints) -> Floats:
        """The sums of one value per pair."""
        return np.add.reduceat(np.asarray(values, np.float64), self._starts)

    @property
    def sizes(self) -> Ints:
        return np.diff(self._starts, append=len(self.users))

    @property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.users, prepend=-1))


def ideal_gains(k: int) -> Floats:
    """The discounted gain of hits in the first 0, 1, ..., k places."""
    return np.append(0, np.cumsum(1 / np.log2(np.arange(2, k + 2))))


def rank(
    fitted: Fitted, pairs: Interactions, masked: Interactions, negatives: Ints | None = None
) -> tuple[Ranks, Ranks]:
    """The ranks of `pairs` among all items but the `masked`, and among sampled `negatives`.

    `negatives` has a row for each user who has pairs.
    """
    users = np.flatnonzero(pairs.user_degrees)
    sampled = np.empty((len(users), 0), np.int32) if negatives is None else negatives
    counts = np.empty((4, len(pairs)), np.int64)
    for chunk, scores in fitted.score_chunks(users):
        if scores.shape != (len(users[chunk]), pairs.n_items):
            raise ValueError(
                f"scores() must give users × items, and gave the shape {scores.shape}."
            )
        floats = frozen(scores, np.float32 if scores.dtype == np.float32 else np.float64)
        own, mask = (pairs.user_starts, pairs.items), (masked.user_starts, masked.items)
        if not _count(floats, users[chunk], *own, *mask, frozen(sampled[chunk]), counts):
            raise NumericalError("The model's scores are NaN or infinite.")
    return Ranks(pairs.users, *counts[:2]), Ranks(pairs.users, *counts[2:])


def affordable(users: Ints, n_items: int, max_scores: int, seed: int) -> Ints:
    """These users, or as large a hashed sample of them as can be ranked within `max_scores`."""
    count = max(1, max_scores // n_items)
    if count >= len(users):
        return users
    random_keys = hashing.draw(hashing.key(seed, "ranked users"), users)
    return np.sort(users[np.argsort(random_keys)[:count]])


def distinct_negatives(
    users: Ints, a: Interactions, b: Interactions, count: int, seed: int
) -> Ints:
    """For each user, `count` distinct items that are in neither `a` nor `b`. They must exist."""
    drawn = np.empty((len(users), count), np.int32)
    key = hashing.key(seed, "sampled negatives")
    _draw_distinct(users, a.user_starts, a.items, b.user_starts, b.items, a.n_items, key, drawn)
    return drawn


@kernel
def _count(
    scores: Floats,
    users: Ints,
    starts: Ints,
    items: Ints,
    masked_starts: Ints,
    masked: Ints,
    negatives: Ints,
    counts: Ints,
) -> bool:
    for row in range(len(users)):
        user, own = users[row], scores[row]
        finite = np.int32(0)
        for item in range(len(own)):
            finite = np.int32(finite + (abs(own[item]) < np.inf))
        if finite < len(own):
            return False
        hidden = own[masked[masked_starts[user] : masked_starts[user + 1]]]
        sampled = own[negatives[row]]
        for pair in range(starts[user], starts[user + 1]):
            score = own[items[pair]]
            above, tied = _compare(own, score)
            hidden_above, hidden_tied = _compare(hidden, score)
            counts[0, pair], counts[1, pair] = above - hidden_above, tied - hidden_tied
            above, tied = _compare(sampled, score)
            counts[2, pair], counts[3, pair] = above, tied + 1
    return True


@kernel
def _compare(scores: Floats, score: float) -> tuple[np.int32, np.int32]:
    above = tied = np.int32(0)
    for at in range(len(scores)):
        above = np.int32(above + (scores[at] > score))
        tied = np.int32(tied + (scores[at] == score))
    return above, tied


@kernel
def _draw_distinct(
    users: Ints,
    a_starts: Ints,
    a: Ints,
    b_starts: Ints,
    b: Ints,
    n_items: int,
    key: np.uint64,
    drawn: Ints,
) -> None:
    taken_by = np.full(n_items, -1, np.int64)
    for row in range(len(users)):
        user = users[row]
        for item in a[a_starts[user] : a_starts[user + 1]]:
            taken_by[item] = user
        for item in b[b_starts[user] : b_starts[user + 1]]:
            taken_by[item] = user
        found = attempt = 0
        while found < drawn.shape[1]:
            item = below(mix(mix(key, user), attempt), n_items)
            attempt += 1
            if taken_by[item] != user:
                taken_by[item], drawn[row, found] = user, item
                found += 1
