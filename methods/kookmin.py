"""Kookmin's entry to the NeurIPS 2023 unlearning competition.

In each tensor, the entries whose mean gradients on F and on a retained sample differ least are
drawn again. Repair passes follow, in which those entries learn ten times as fast.
"""

import math
from dataclasses import dataclass

import numpy as np

from bench import EditingMethod, Fitted, Interactions, Look, Range, Request, hashing, option
from bench.core.arrays import Floats, Ints
from bench.unlearning.repair import Repair, RepairOptions


@dataclass(frozen=True)
class KookminOptions(RepairOptions):
    share: float = option(
        0.01,
        "share of the touched entries that are drawn again",
        above=0,
        at_most=1,
        tune=Range(1e-4, 0.3, log=True),
    )
    passes: int = option(4, "repair passes", at_least=0, tune=Range(1, 12))
    boost: float = option(10.0, "multiplies the rate of the entries drawn again", above=0)


class Kookmin(EditingMethod[KookminOptions]):
    """Draws some parameters again, chosen by their gradients, and repairs the model."""

    name = "kookmin"
    label = "Kookmin"
    look = Look("#DDAA33", "$K$", "\\\\||", "--")
    Options = KookminOptions
    step_advice = "Lower {name}.learning_rate."

    def edit(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        model, options, key = self.iterative, self.options, hashing.key(self.seed, "kookmin")
        repair = Repair(model, fitted, request, retained, options, key)
        theta, sample = repair.theta, next(repair.batches())
        forgotten = repair.forgotten_gradient() / len(request)
        kept = repair.retained_gradient(sample) / len(sample)
        chosen = least_different(forgotten, kept, model.tensor_sizes(retained), options.share)
        theta[chosen] = model.reseeded(int(key)).initial_parameters(retained)[chosen]
        for _ in range(options.passes):
            for batch in repair.batches():
                before = theta[chosen]
                repair.descend(repair.retained_gradient(batch))
                theta[chosen] += np.float32(options.boost - 1) * (theta[chosen] - before)
        return repair.fitted().noting(entries_redrawn=len(chosen))


def least_different(a: Floats, b: Floats, sizes: list[int], share: float) -> Ints:
    """In each tensor, that share of the entries where two gradients differ least.

    Most rows of a table have no gradient at all, so only entries that have one count.
    """
    touched, chosen = np.flatnonzero((a != 0) | (b != 0)), []
    for own in np.split(touched, np.searchsorted(touched, np.cumsum(sizes)[:-1])):
        if count := math.floor(share * len(own)):
            chosen.append(own[np.argpartition(np.abs(a[own] - b[own]), count - 1)[:count]])
    return np.concatenate([touched[:0], *chosen])
