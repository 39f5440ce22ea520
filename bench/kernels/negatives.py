"""Hashed uniform negatives: items that a user does not have."""

import numpy as np

from bench.core.arrays import Ints, frozen
from bench.data.interactions import Interactions
from bench.kernels.compiling import kernel, prange, threaded
from bench.kernels.draws import below, mix

_BLOCKS = 16
#: How often a draw that hits one of the user's items is made again.
ATTEMPTS = 32


def draw_negatives(
    data: Interactions, users: Ints, items: Ints, count: int, purpose: np.uint64
) -> Ints:
    """`count` negatives for each pair, as (pairs, count); −1 where the user has every item.

    A draw depends on `data` only by being redrawn when it hits one of the user's items. It is
    fastest when equal users are adjacent.
    """
    drawn = np.empty((len(users), count), np.int32)
    pairs = frozen(users, np.int32), frozen(items, np.int32)
    _draw(data.user_starts, data.items, data.n_items, *pairs, purpose, drawn)
    return drawn


def with_negatives(data: Interactions, pairs: Interactions, count: int, purpose: np.uint64) -> Ints:
    """Each pair's item and then its negatives, as (pairs, 1 + count).

    For a user who has every item, the pair's own item stands in for them.
    """
    drawn, own = (
        draw_negatives(data, pairs.users, pairs.items, count, purpose),
        pairs.items[:, None],
    )
    return np.hstack([own, np.where(drawn >= 0, drawn, own)])


@threaded
def _draw(
    starts: Ints, owned: Ints, n_items: int, users: Ints, items: Ints, key: np.uint64, drawn: Ints
) -> None:
    for block in prange(_BLOCKS):
        at = slice(len(users) * block // _BLOCKS, len(users) * (block + 1) // _BLOCKS)
        _draw_block(starts, owned, n_items, users[at], items[at], key, drawn[at])


@kernel
def _draw_block(
    starts: Ints, owned: Ints, n_items: int, users: Ints, items: Ints, key: np.uint64, drawn: Ints
) -> None:
    owner = np.full(n_items if len(users) else 0, -1, np.int32)
    user, degree, user_key = -1, 0, key
    for pair in range(len(users)):
        if users[pair] != user:
            user = users[pair]
            user_key, degree = mix(key, user), starts[user + 1] - starts[user]
            for at in range(starts[user], starts[user + 1]):
                owner[owned[at]] = user
        pair_key = mix(user_key, items[pair])
        for slot in range(drawn.shape[1]):
            bits = mix(pair_key, slot)
            item = below(bits, n_items)
            attempt = 0
            while owner[item] == user and attempt < ATTEMPTS:
                attempt += 1
                item = below(mix(bits, attempt), n_items)
            if degree == n_items:
                item = -1
            elif owner[item] == user:
                # Nearly everything is taken: count up to a uniformly chosen free item.
                item = below(mix(bits, 0), n_items - degree)
                for at in range(starts[user], starts[user + 1]):
                    item += owned[at] <= item
            drawn[pair, slot] = item
