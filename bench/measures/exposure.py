"""Whether what was forgotten is still recommended. Only retained pairs are masked."""

import numpy as np

from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.request import Request, Targets
from bench.measures.family import Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings, MeasureOptions
from bench.measures.ranks import affordable, rank
from bench.models.fitted import Fitted

_TOP = 10


class StillRecommended(MeasureFamily[NoOptions]):
    """Whether the forgotten pairs, or a request's target items, reach the top 10."""

    name = "exposure"
    position = 90
    measures = (
        Measure(
            "forgotten_in_top10",
            "Forgotten in top 10",
            "forgetting",
            "twin",
            "Share of the forgotten pairs in their user's top 10, with only retained pairs masked.",
            counted_over="n_forget",
        ),
        Measure(
            "target_rank",
            "Target rank",
            "forgetting",
            "twin",
            "Median rank of the pushed items over real users.",
            least_tolerance=4,
        ),
        Measure(
            "target_exposure",
            "Target exposure",
            "forgetting",
            "twin",
            "Share of users with a pushed or sensitive item in their top 10.",
            counted_over="n_test",
        ),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        exposure = Exposure(run.request, run.retained, run.selection.targets, run.seed, run.options)
        exposure.measure(run.unlearned, found)


class Exposure:
    """The pairs whose ranks are taken for one request: the same for every method."""

    def __init__(
        self,
        request: Request,
        retained: Interactions,
        targets: Targets | None,
        seed: int,
        options: MeasureOptions,
    ) -> None:
        self._retained, self._targets = retained, targets
        pairs, limit = request.pairs, (retained.n_items, options.max_scores, seed)
        requesters = affordable(np.flatnonzero(pairs.user_degrees), *limit)
        self._forgotten = pairs.take(pairs.of_users(requesters))
        stay = pairs.take(request.stays)  # These lost single events, and must be ranked too.
        self._masked = retained.without(retained.find(stay.users, stay.items)) if stay else retained
        if targets is not None:
            self._audience = affordable(targets.users, *limit)
            users = np.repeat(self._audience, len(targets.items))
            items = np.tile(np.sort(targets.items), len(self._audience))
            offered = Interactions(users, items, retained.user_ids, retained.item_ids)
            self._offered = offered.take(retained.find(users, items) < 0)

    def measure(self, fitted: Fitted, found: Findings) -> None:
        ranks, _ = rank(fitted, self._forgotten, self._masked)
        found.set("forgotten_in_top10", ranks.within(_TOP).mean())
        if self._targets is None or not len(self._offered):
            found.leave_empty(["target_rank", "target_exposure"], "the request has no target items")
            return
        ranks, _ = rank(fitted, self._offered, self._retained)
        found.set("target_exposure", ranks.any_within(_TOP).sum() / len(self._audience))
        median = float(np.median(ranks.mean)) if self._targets.pushed else None
        found.set("target_rank", median, "the request has no pushed items")
