"""An attacker who sees no scores, but only what is recommended."""

import numpy as np

from bench.auditing.attack import Attack
from bench.auditing.probe import Probe
from bench.core.arrays import Floats
from bench.core.options import NoOptions

_LENGTH = 100


class Lists(Attack[NoOptions]):
    """Looks at the places of the forgotten items in a top-100 list.

    It is the user's own list or, if the user is gone, that of a new account with their history.
    """

    name = "lists"
    most_pairs = 5000
    needs_scores = False

    def features(self, probe: Probe) -> Floats:
        pairs, retained = probe.target.pairs, probe.target.retained
        ranks, gone = np.empty(len(pairs)), retained.user_degrees[pairs.users] == 0
        for own, lists in ((~gone, probe.scorer.score_chunks), (gone, probe.new_accounts)):
            users, row = np.unique(pairs.users[own], return_inverse=True)
            for chunk, scores in lists(users) if len(users) else ():
                seen, shown = retained.of_users(users[chunk]), np.array(scores)
                shown[
                    np.searchsorted(users[chunk], retained.users[seen]), retained.items[seen]
                ] = -np.inf
                length = min(_LENGTH + 1, shown.shape[1])
                top = np.partition(shown, -length, axis=1)[:, -length:]
                inside = (row >= chunk.start) & (row < chunk.stop)
                at, rows = np.flatnonzero(own)[inside], row[inside] - chunk.start
                ranks[at] = (top[rows] >= shown[rows, pairs.items[at]][:, None]).sum(axis=1)
        return np.log(ranks)
