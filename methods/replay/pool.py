"""Draws from the retained data that all rows of a request share."""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.kernels.compiling import kernel
from bench.kernels.draws import below, mix
from bench.kernels.graph import PairIndex, nth_kept

SIZE = 4096


class Pool(NamedTuple):
    """A *free* item of a user is one that they do not have, so that it can be their negative."""

    #: Uniform pairs, each with the triples of an epoch that it stands for against one free item.
    users: Ints
    items: Ints
    meetings: Floats
    #: Candidate negatives, half of them drawn by popularity, and one over each one's probability.
    negatives: Ints
    weights: Floats
    #: For each user: their pairs, and how often in an epoch each pair draws a given free item.
    degrees: Ints
    chances: Floats
    #: How often in an epoch an item that is free for everyone is drawn.
    draws: float
    #: The negatives of a pair, and where each item's retained pairs start.
    per_pair: int
    item_starts: Ints


@kernel
def draw_pool(graph: PairIndex, item_starts: Ints, negatives: int, key: np.uint64) -> Pool:
    """`item_starts` are those of the retained pairs, and `negatives` is their number per pair."""
    n_items, n_pairs, starts = len(item_starts) - 1, item_starts[-1], graph.user_starts
    degrees, chances = np.empty(len(starts) - 1, np.int32), np.zeros(len(starts) - 1, np.float32)
    for user in range(len(degrees)):
        degrees[user] = starts[user + 1] - starts[user]
    for position in graph.removed:
        degrees[graph.users[position]] -= 1
    draws = 0.0
    for user, degree in enumerate(degrees):
        if degree < n_items:
            chances[user] = negatives / (n_items - degree)
        draws += chances[user] * degree
    rows, values = np.zeros((3, SIZE), np.int32), np.zeros((2, SIZE), np.float32)
    for at in range(SIZE if n_pairs else 0):
        position = nth_kept(graph.removed, below(mix(key, at), n_pairs))
        rows[0, at], rows[1, at] = graph.users[position], graph.items[position]
    for at in range(SIZE if n_pairs else 0):
        item = rows[1, SIZE - at] if at % 2 else below(mix(~key, at), n_items)
        popularity = (item_starts[item + 1] - item_starts[item]) / n_pairs
        values[0, at] = chances[rows[0, at]] * n_pairs
        rows[2, at], values[1, at] = item, 2 / (1 / n_items + popularity)
    return Pool(
        rows[0],
        rows[1],
        values[0],
        rows[2],
        values[1],
        degrees,
        chances,
        draws,
        negatives,
        item_starts,
    )


@kernel
def count_triples(row: int, is_user: bool, partners: Ints, pool: Pool) -> float:
    """How many triples of an epoch a row is in. `partners` are its items, or its users."""
    if is_user:
        return float(pool.per_pair * len(partners) * (pool.chances[row] > 0))
    count = pool.draws
    for user in partners:
        # The user's pair with the item has its negatives, and their other pairs cannot draw it.
        count += pool.per_pair * (pool.chances[user] > 0) - pool.chances[user] * pool.degrees[user]
    return max(count, 0.0)


@kernel
def softness(is_user: bool, partners: Ints, pool: Pool, reg: float, floor: float) -> float:
    """The mean over a row's partners of 1 / (their regulariser's pull + `floor`)."""
    whole, starts = 0.0, pool.item_starts
    for other in partners:
        pairs = starts[other + 1] - starts[other] if is_user else pool.degrees[other]
        whole += 1 / (reg * (pool.per_pair * pairs + pool.draws * is_user) + floor)
    return whole / max(len(partners), 1)
