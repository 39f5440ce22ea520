"""Ranking quality on the test pairs."""

import numpy as np

from bench.core.arrays import Floats
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.measures.catalogue import KS, MEASURES, SAMPLED_NEGATIVES
from bench.measures.findings import Findings, MeasureOptions
from bench.measures.ranks import affordable, distinct_negatives, ideal_gains, rank
from bench.models.fitted import Fitted

_RANKING = [name for name in MEASURES if "@" in name]
_MOST_ACTIVE = 0.05


class Utility:
    """The candidates, masks and negatives of one request: the same for every method.

    All of D is masked. Test pairs are left out, and counted, if their user or item was forgotten
    whole, or their user has no training pairs. A test item without training pairs stays in.
    Means are over users; with several test items, a user's sampled measures are the mean over
    them, each ranked against the same 99 negatives.
    """

    def __init__(
        self, request: Request, test: Interactions, seed: int, options: MeasureOptions
    ) -> None:
        train = self._train = request.train
        gone = np.isin(test.users, request.emptied_users) | np.isin(
            test.items, request.emptied_items
        )
        cold = train.user_degrees[test.users] == 0
        self.test = test.take(~gone & ~cold)
        eligible = np.flatnonzero(self.test.user_degrees)
        self._users = affordable(eligible, train.n_items, options.max_scores, seed)
        self._ranked = self.test.take(self.test.of_users(self._users))
        self.counts = {
            "n_test": len(self.test),
            "test_forgotten": int(gone.sum()),
            "test_cold_users": int((cold & ~gone).sum()),
            "test_cold_items": int((train.item_degrees[self.test.items] == 0).sum()),
        }
        if len(self._users) < len(eligible):
            self.counts["users_sampled"] = len(self._users)
        free = train.n_items - (train.user_degrees + test.user_degrees)[self._users]
        self._short = int((free < SAMPLED_NEGATIVES).sum())
        self._negatives = (
            None
            if self._short
            else distinct_negatives(self._users, train, test, SAMPLED_NEGATIVES, seed)
        )

    def measure(self, fitted: Fitted, found: Findings) -> None:
        if not len(self._users):
            found.leave_empty([*_RANKING, "activity_gap"], "no test pairs are left")
            return
        full, sampled = rank(fitted, self._ranked, self._train, self._negatives)
        sizes = full.sizes
        for k in KS:
            ndcg = full.by_user(full.gain(k)) / ideal_gains(k)[np.minimum(sizes, k)]
            found.set(f"ndcg@{k}", ndcg.mean())
            found.set(f"hr@{k}", full.any_within(k).mean())
            found.set(f"recall@{k}", (full.by_user(full.within(k)) / sizes).mean())
            if k == 10:
                found.set("activity_gap", self._activity_gap(ndcg), "needs two test users")
            for name, values in (("hr", sampled.within(k)), ("ndcg", sampled.gain(k))):
                found.set(
                    f"sampled_{name}@{k}",
                    None if self._short else (sampled.by_user(values) / sizes).mean(),
                    f"{self._short} users have fewer than {SAMPLED_NEGATIVES} items left to sample",
                )

    def _activity_gap(self, ndcg: Floats) -> float | None:
        if len(ndcg) < 2:
            return None
        ordered = ndcg[np.argsort(-self._train.user_degrees[self._users], kind="stable")]
        active = max(1, round(_MOST_ACTIVE * len(ndcg)))
        return float(ordered[:active].mean() - ordered[active:].mean())
