"""How many users each two items share."""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Array, Floats, Ints, frozen
from bench.data.interactions import Interactions
from bench.kernels.compiling import inlined, prange, threaded

#: Items are dealt to so many loops in turn, since neighbouring items tend to have like degrees.
HANDS = 16


class Pairs(NamedTuple):
    """Interactions by user and by item, as compiled code reads them."""

    user_starts: Ints
    items: Ints
    item_starts: Ints
    #: Item by item, each pair's user and its position.
    holders: Ints
    positions: Ints

    @classmethod
    def of(cls, data: Interactions) -> "Pairs":
        holders = frozen(data.users[data.item_order])
        return cls(data.user_starts, data.items, data.item_starts, holders, data.item_order)


@inlined
def add_counts(pairs: Pairs, item: int, later_only: bool, counts: Array) -> None:
    """Add to each item's count the users that it shares with `item`, or only from `item` on."""
    for at in range(pairs.item_starts[item], pairs.item_starts[item + 1]):
        user = pairs.holders[at]
        first = pairs.positions[at] if later_only else pairs.user_starts[user]
        for position in range(np.uint64(first), np.uint64(pairs.user_starts[user + 1])):
            counts[np.uint32(pairs.items[position])] += 1


def upper_gram(data: Interactions) -> Floats:
    """XᵀX in float64, with zeros below the diagonal."""
    gram = np.zeros((data.n_items, data.n_items))
    _fill_upper(Pairs.of(data), gram)
    return gram


@threaded
def _fill_upper(pairs: Pairs, gram: Floats) -> None:
    for hand in prange(HANDS):
        counts = np.zeros(len(gram), np.int32)
        for item in range(np.int64(hand), len(gram), HANDS):
            add_counts(pairs, item, True, counts)
            for other in range(item, len(gram)):
                gram[item, other], counts[other] = counts[other], 0
