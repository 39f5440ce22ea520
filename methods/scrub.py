"""SCRUB (Kurmanji et al., NeurIPS 2023): a student leaves its teacher on F, and follows it on R.

The teacher is the original model. With softmaxes of scores / T over a pair's item and its
negatives, d = T² · KL(teacher ‖ student). The first epochs ascend d on F, and all epochs descend
γ · loss + α · d on retained pairs.
"""

from dataclasses import dataclass

import numpy as np
import torch

from bench import (
    EditingMethod,
    Fitted,
    Inputs,
    Interactions,
    Look,
    Range,
    Request,
    differentiable,
    given,
    hashing,
    option,
)
from bench.core.arrays import Floats
from bench.kernels.negatives import with_negatives
from bench.unlearning.repair import Repair, RepairOptions


@dataclass(frozen=True)
class ScrubOptions(RepairOptions):
    epochs: int = option(5, "repair passes", at_least=1, tune=Range(3, 10))
    ascents: int = option(2, "first epochs, which also ascend on F", at_least=0, tune=(2, 3))
    gamma: float = option(1.0, "γ, the weight of the model's own loss", at_least=0)
    alpha: float = option(0.5, "α, the weight of d on R", at_least=0, tune=Range(0.001, 10, True))
    temperature: float = option(2.0, "T", above=0, tune=(2.0, 4.0))


class SCRUB(EditingMethod[ScrubOptions]):
    """Distillation: away from the original on the forgotten pairs, towards it on retained ones."""

    name = "scrub"
    label = "SCRUB"
    look = Look("#EE7733", "$S$", "xx..", "--")
    Options = ScrubOptions
    step_advice = "Lower {name}.learning_rate."

    def edit(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        options, key = self.options, hashing.key(self.seed, "scrub")
        repair = Repair(self.iterative, fitted, request, retained, options, key)
        teacher = given(fitted, Inputs(retained, request.train))
        student = differentiable(self.model, fitted, retained, request.train)

        def gradient_of_d(pairs: Interactions, epoch: int) -> Floats:
            purpose = hashing.key(int(key), epoch)
            items = with_negatives(request.train, pairs, options.negatives, purpose)
            student.load(repair.theta)
            own = student.rival_scores(pairs.users, items)
            taught = own.new_tensor(teacher.rival_scores(pairs.users, items))
            q, p = ((scores / options.temperature).log_softmax(dim=1) for scores in (own, taught))
            d = torch.nn.functional.kl_div(q, p, reduction="sum", log_target=True)
            return student.gradient(options.temperature**2 * d)

        # The gradient of d is zero while the student equals its teacher.
        repair.descend(-repair.forgotten_gradient())
        for epoch in range(options.epochs):
            if epoch < options.ascents:
                repair.descend(-gradient_of_d(request.pairs, epoch))
            for batch in repair.batches():
                gradient = np.float32(options.gamma) * repair.retained_gradient(batch)
                repair.descend(gradient + np.float32(options.alpha) * gradient_of_d(batch, epoch))
        return repair.fitted()
