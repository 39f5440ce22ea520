"""Ranking quality on the test pairs."""

import numpy as np

from bench.core.arrays import Floats, Mask
from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.measures.family import Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings, MeasureOptions
from bench.measures.ranks import Ranks, affordable, distinct_negatives, ideal_gains, rank
from bench.models.fitted import Fitted

KS = (1, 5, 10, 20, 25, 30, 40, 50, 60, 80, 100)
SAMPLED_NEGATIVES = 99
_MOST_ACTIVE = 0.05
_AT_K = {
    "hr": ("HR", "Share of users with a test item in their top K of the whole catalogue."),
    "recall": ("Recall", "Share of a user's test items in their top K of the whole catalogue."),
    "ndcg": ("NDCG", "Discounted gain of the test items in the top K, over the best possible."),
    "sampled_hr": ("Sampled HR", "HR of a test item among 99 items the user never touched."),
    "sampled_ndcg": ("Sampled NDCG", "NDCG of a test item among 99 items the user never touched."),
    "mrr": ("MRR", "One over the place of a user's first test item, or 0 beyond the top K."),
    "map": ("MAP", "Mean, over a user's test items, of the precision at each one in the top K."),
}


class Ranking(MeasureFamily[NoOptions]):
    """Ranking quality over the whole catalogue, and among sampled negatives."""

    name = "ranking"
    position = 10
    along_queue = ("ndcg@10",)
    measures = (
        *(
            Measure(
                f"{name}@{k}", f"{label}@{k}", "utility", "higher", meaning,
                in_tables=k == 10, counted_over="n_test",
            )
            for name, (label, meaning) in _AT_K.items()
            for k in KS
        ),
        # Its first term is a mean over a twentieth of the users, so each case weighs more.
        Measure(
            "activity_gap", "Activity gap", "utility", "twin",
            "NDCG@10 of the most active 5% of users minus that of the rest.",
            counted_over="n_test", weight=5,
        ),
    )  # fmt: skip

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        utility = Utility(run.request, run.test, run.seed, run.options, run.seen, run.masked)
        utility.measure(run.unlearned, found)
        found.counts |= utility.counts


def testable(
    request: Request, test: Interactions, seen: Interactions, masked: Interactions
) -> Interactions:
    """The test pairs whose user is known, that are not masked, and not of a forgotten id."""
    known = (seen.user_degrees[test.users] > 0) & (masked.find(test.users, test.items) < 0)
    return test.take(known & ~_forgotten(request, test))


def _forgotten(request: Request, test: Interactions) -> Mask:
    return np.isin(test.users, request.emptied_users) | np.isin(test.items, request.emptied_items)


def _ndcg(ranks: Ranks, k: int) -> Floats:
    ndcg: Floats = ranks.by_user(ranks.gain(k)) / ideal_gains(k)[np.minimum(ranks.sizes, k)]
    return ndcg


class Utility:
    """The candidates, masks and negatives of one request: the same for every method.

    By default all of D is masked. Test pairs are left out, and counted, if their user or item was
    forgotten whole, or their user has no training pairs. A test item without training pairs stays.
    Means are over users; with several test items, a user's sampled measures are the mean over
    them, each ranked against the same 99 negatives.
    """

    def __init__(
        self,
        request: Request,
        test: Interactions,
        seed: int,
        options: MeasureOptions,
        seen: Interactions | None = None,
        masked: Interactions | None = None,
        sampled: bool = True,
    ) -> None:
        train = self._train = request.train
        seen = train if seen is None else seen
        self._masked = seen if masked is None else masked
        gone = _forgotten(request, test)
        cold = seen.user_degrees[test.users] == 0
        self.test = testable(request, test, seen, self._masked)
        eligible = np.flatnonzero(self.test.user_degrees)
        self._users = affordable(eligible, train.n_items, options.max_scores, seed)
        self._ranked = self.test.take(self.test.of_users(self._users))
        self.counts = {
            "n_test": len(self.test),
            "test_forgotten": int(gone.sum()),
            "test_cold_users": int((cold & ~gone).sum()),
            "test_cold_items": int((train.item_degrees[self.test.items] == 0).sum()),
        }
        if repeated := int((~gone & ~cold).sum()) - len(self.test):
            self.counts["test_masked"] = repeated
        if len(self._users) < len(eligible):
            self.counts["users_sampled"] = len(self._users)
        free = train.n_items - (seen.user_degrees + test.user_degrees)[self._users]
        self._short = int((free < SAMPLED_NEGATIVES).sum())
        self._negatives = (
            None
            if self._short or not sampled
            else distinct_negatives(self._users, seen, test, SAMPLED_NEGATIVES, seed)
        )

    def measure(self, fitted: Fitted, found: Findings) -> None:
        if not len(self._users):
            found.leave_empty((one.name for one in Ranking.measures), "no test pairs are left")
            return
        full, sampled = rank(fitted, self._ranked, self._masked, self._negatives)
        sizes = full.sizes
        for k in KS:
            ndcg = _ndcg(full, k)
            found.set(f"ndcg@{k}", ndcg.mean())
            found.set(f"hr@{k}", full.any_within(k).mean())
            found.set(f"recall@{k}", (full.by_user(full.within(k)) / sizes).mean())
            found.set(f"mrr@{k}", full.reciprocal_rank(k).mean())
            found.set(f"map@{k}", (full.by_user(full.precision(k)) / sizes).mean())
            if k == 10:
                found.set("activity_gap", self._activity_gap(ndcg), "needs two test users")
            for name, values in (("hr", sampled.within(k)), ("ndcg", sampled.gain(k))):
                found.set(
                    f"sampled_{name}@{k}",
                    None if self._short else (sampled.by_user(values) / sizes).mean(),
                    f"{self._short} users have fewer than {SAMPLED_NEGATIVES} items left to sample",
                )

    def ndcg_by_user(self, fitted: Fitted) -> Floats:
        """Each test user's NDCG@10."""
        if not len(self._users):
            return np.empty(0)
        return _ndcg(rank(fitted, self._ranked, self._masked)[0], 10)

    def _activity_gap(self, ndcg: Floats) -> float | None:
        if len(ndcg) < 2:
            return None
        ordered = ndcg[np.argsort(-self._train.user_degrees[self._users], kind="stable")]
        active = max(1, round(_MOST_ACTIVE * len(ndcg)))
        return float(ordered[:active].mean() - ordered[active:].mean())
