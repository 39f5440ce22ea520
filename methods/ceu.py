"""CEU, certified edge unlearning (Wu et al., KDD 2023).

Training adds b·θ to the summed loss, with one draw b ~ N(0, noise² · I). Unlearning adds no noise:

    θ' = θ + (H + λI)⁻¹ Δ / N,

solved by conjugate gradients, with H the Hessian of the mean loss over N pairs. The paper's
certificate needs a convex loss, which no model here has, so we claim none.
"""

from dataclasses import dataclass

import numpy as np

from bench import EditingMethod, Fitted, Interactions, Look, Range, Request, hashing, option
from bench.unlearning.influence import InfluenceOptions, damped, influence_system
from bench.unlearning.noise import standard_normal
from bench.unlearning.solver import conjugate_gradient


@dataclass(frozen=True)
class CeuOptions(InfluenceOptions):
    noise: float = option(0.1, "standard deviation of b", at_least=0, tune=(0.01, 0.1))
    damping: float = option(1e-5, "λ", above=0, tune=Range(1e-8, 1e-2, log=True))
    iterations: int = option(5, "most CG iterations", at_least=1, tune=Range(1, 8))


class CEU(EditingMethod[CeuOptions]):
    """Trains with a random linear term in the loss, and unlearns by one influence step."""

    name = "ceu"
    label = "CEU"
    look = Look("#004488", "8", "--oo", ":")
    Options = CeuOptions
    fit_options = ("noise",)
    step_advice = "Raise {name}.damping."

    def check(self, train: Interactions) -> None:
        self.iterative.with_linear_term(None)

    def fit(self, train: Interactions) -> Fitted:
        model = self.iterative
        b = standard_normal(sum(model.tensor_sizes(train)), self.seed, "ceu")
        return model.with_linear_term(np.float32(self.options.noise) * b).fit(train)

    def edit(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        model, options, key = self.iterative, self.options, hashing.key(self.seed, "ceu")
        theta, damping = model.parameters(fitted), options.damping * len(request.train)
        # b is in the loss before and after, so it cancels in Δ, and it has no curvature.
        delta, hessian = influence_system(model, theta, request, retained, options, key)
        solution = conjugate_gradient(
            damped(hessian, damping), delta, 1 / (hessian.ridge() + damping), options.iterations
        )
        theta += np.float32(options.step) * solution.step
        return model.with_parameters(theta, retained).noting(**solution.notes)
