"""A deleted user's row may be gone, while the items that they trained still fit their history."""

import numpy as np

from bench.auditing.attack import Attack
from bench.auditing.probe import Probe, standardised
from bench.core.arrays import Floats
from bench.core.errors import Unsupported
from bench.core.options import NoOptions


class Newcomer(Attack[NoOptions]):
    """Opens a new account with a forgotten user's history, or a new item with an item's users."""

    name = "newcomer"

    def features(self, probe: Probe) -> Floats:
        target, pairs = probe.target, probe.target.pairs
        several = np.bincount(target.units)[target.units] > 1
        of_item = target.whole_item & several & ~target.whole_user
        of_user = np.flatnonzero(target.whole_user | (several & ~of_item))
        if not (len(of_user) or of_item.any()):
            raise Unsupported("the request has only single pairs")
        found = np.zeros(len(pairs))
        users, row = np.unique(pairs.users[of_user], return_inverse=True)
        for chunk, scores in probe.new_accounts(users):
            inside = (row >= chunk.start) & (row < chunk.stop)
            at, rows = of_user[inside], row[inside] - chunk.start
            found[at] = standardised(scores[rows, pairs.items[at]][:, None], scores, rows)[:, 0]
        if of_item.any():
            found[of_item] = probe.new_items(pairs.users[of_item], pairs.items[of_item])
        return found
