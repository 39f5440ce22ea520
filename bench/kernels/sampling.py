"""A uniform sample of pairs, in time that follows the sample's size."""

import numpy as np

from bench.core.arrays import Ints
from bench.data.interactions import Interactions
from bench.kernels.compiling import prange, threaded
from bench.kernels.draws import below, mix


def sample_pairs(data: Interactions, count: int, purpose: np.uint64) -> Interactions:
    """One hashed pair from each of `count` equal stretches of the data, without ratings or times.

    The data is sorted by user, so every user is represented in proportion.
    """
    if count >= len(data):
        return data
    users, items = np.empty(count, np.int32), np.empty(count, np.int32)
    _pick(data.users, data.items, purpose, users, items)
    return Interactions(users, items, data.user_ids, data.item_ids)


@threaded
def _pick(all_users: Ints, all_items: Ints, key: np.uint64, users: Ints, items: Ints) -> None:
    stride = len(all_users) / len(users)
    for at in prange(len(users)):
        start, stop = int(at * stride), min(int((at + 1) * stride), len(all_users))
        position = start + below(mix(key, at), stop - start)
        users[at], items[at] = all_users[position], all_items[position]
