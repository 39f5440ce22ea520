"""How much of the catalogue is recommended at all."""

import numpy as np

from bench.core.arrays import Ints, frozen
from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.measures.family import Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings
from bench.measures.ranks import affordable
from bench.measures.utility import KS, testable
from bench.models.fitted import Fitted

_MEANING = "Share of the catalogue that is in the top K of at least one test user."


class Coverage(MeasureFamily[NoOptions]):
    """Catalogue coverage (Ge, Delgado-Battenfeld and Jannach 2010)."""

    name = "coverage"
    position = 20
    measures = tuple(
        Measure(
            f"coverage@{k}", f"Coverage@{k}", "utility", "higher", _MEANING,
            in_tables=k == 10, counted_over="n_test",
        )
        for k in KS
    )  # fmt: skip

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        train = run.request.train
        tested = np.flatnonzero(testable(run.request, run.test, run.seen, run.masked).user_degrees)
        users = affordable(tested, train.n_items, run.options.max_scores, run.seed)
        best = best_places(run.unlearned, users, run.masked, KS[-1])
        for k in KS:
            share = float(np.mean(best < k)) if len(users) else None
            found.set(f"coverage@{k}", share, "no test pairs are left")


def best_places(fitted: Fitted, users: Ints, masked: Interactions, depth: int) -> Ints:
    """Each item's best place, from 0, in these users' rankings; `depth` if it is in no top list.

    As in `Recommender.recommend`, a tie goes to the earlier item.
    """
    from bench.measures.kernels import lower_places

    best = np.full(masked.n_items, depth, np.int32)
    for chunk, scores in fitted.score_chunks(users):
        floats = frozen(scores, np.float32 if scores.dtype == np.float32 else np.float64)
        lower_places(floats, users[chunk], masked.user_starts, masked.items, depth, best)
    return best
