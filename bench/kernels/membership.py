"""Whether a user has an item, in constant time and in memory that grows with the pairs."""

from typing import NamedTuple

import numpy as np

from bench.arrays import Array, Ints
from bench.data.interactions import Interactions
from bench.kernels.compiling import inlined, kernel

_BITS_PER_PAIR = 32


class Owned(NamedTuple):
    """A bit table per user, indexed by the item's low bits.

    A table as long as the catalogue is exact. In a shorter one a set bit is only a hint, which
    a search of the user's items confirms.
    """

    #: For each user: the table's first word, and its length in bits less one.
    tables: Ints
    words: Array
    starts: Ints
    items: Ints
    n_items: int

    @classmethod
    def of(cls, data: Interactions) -> "Owned":
        wanted = np.clip(data.user_degrees * _BITS_PER_PAIR, 64, max(64, data.n_items))
        bits = np.int64(1) << np.ceil(np.log2(wanted)).astype(np.int64)
        ends = np.cumsum(bits // 64)
        tables = np.stack([ends - bits // 64, bits - 1], axis=1)
        words = np.zeros(ends[-1], np.uint64)
        _fill(tables, words, data.users, data.items)
        return cls(tables, words, data.user_starts, data.items, data.n_items)


@kernel
def _fill(tables: Ints, words: Array, users: Ints, items: Ints) -> None:
    for at in range(len(users)):
        bit = items[at] & tables[users[at], 1]
        words[tables[users[at], 0] + (bit >> 6)] |= np.uint64(1) << np.uint64(bit & 63)


@inlined
def may_have(owned: Owned, user: int, item: int) -> bool:
    """False only if the user lacks the item. It has no branch to mispredict."""
    row = np.uint64(user)
    bit = np.uint64(item & owned.tables[row, 1])
    word = owned.words[np.uint64(owned.tables[row, 0]) + (bit >> np.uint64(6))]
    return bool((word >> (bit & np.uint64(63))) & np.uint64(1))


@inlined
def has(owned: Owned, user: int, item: int) -> bool:
    if not may_have(owned, user, item):
        return False
    if owned.tables[user, 1] + 1 >= owned.n_items:
        return True
    return contains(owned.items, owned.starts[user], owned.starts[user + 1], item)


@inlined
def contains(ascending: Ints, start: int, stop: int, value: int) -> bool:
    """A binary search of `ascending[start:stop]`."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (ascending[np.uint64(start + half)] <= value)
        size -= half
    return bool(size == 1 and ascending[start] == value)
