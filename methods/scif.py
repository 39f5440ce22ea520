"""SCIF, the selective and collaborative influence function (Li et al., arXiv 2304.10199).

Only the requesting users' vectors move, and a forgotten label is replaced, not dropped. Implicit
feedback has no average label, so the replacement is a soft target:

    p_u' = p_u + (H_u + λI)⁻¹ (∇ loss(F) − ∇ loss(F with the soft target)).

A model without a user table has the vectors of the forgotten items take the users' place.
"""

from dataclasses import dataclass

import numpy as np

from bench import hashing
from bench.core.arrays import Floats, Ints
from bench.core.options import Range, option
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.objective import Curvature, Objective
from bench.unlearning.influence import clipped
from bench.unlearning.look import Look
from bench.unlearning.method import EditingMethod, EditOptions


@dataclass(frozen=True)
class ScifOptions(EditOptions):
    label: float = option(0.5, "the forgotten pairs' soft target", at_least=0, at_most=1)
    damping: float = option(1.65, "λ, per user", above=0, tune=Range(0.1, 100, log=True))
    step: float = option(0.114, "multiplies the step", tune=Range(0.1, 2, log=True))
    iterations: int = option(4, "CG iterations for each user", at_least=1, tune=Range(1, 8))
    negatives: int = option(64, "negatives per forgotten pair", at_least=1)
    hessian_negatives: int = option(1, "negatives per pair in H", at_least=1, tune=(1, 2, 4))


class SCIF(EditingMethod[ScifOptions]):
    """An influence step on the requesting users' vectors alone, towards a neutral label."""

    name = "scif"
    label = "SCIF"
    look = Look("#AA4499", "P", "||", "-.")
    Options = ScifOptions
    step_advice = "Raise {name}.damping."

    def edit(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        model, options, train = self.iterative, self.options, request.train
        theta, objective = model.parameters(fitted), model.objective(train)
        key, users = hashing.key(self.seed, "scif"), np.unique(request.pairs.users)
        terms = objective.terms(request.pairs, options.negatives, key)
        gradient = objective.gradient(theta, terms) - objective.gradient(
            theta, terms, options.label
        )
        own = objective.terms(train.take(train.of_users(users)), options.hessian_negatives, ~key)
        # With the items fixed, a factorisation's block is its Gauss-Newton form already.
        hessian = objective.curvature(theta, own, gauss_newton=True)
        table, rows = (1, np.unique(request.pairs.items)) if model.history else (0, users)
        # A neutral user is at most their own length away; the linear step can go far beyond.
        lengths = np.linalg.norm(model.tables(theta, train)[table][rows], axis=1)
        step = self._solve(hessian, gradient, table, rows, objective)
        model.tables(theta, train)[table][rows] += options.step * clipped(step, lengths)
        return model.with_parameters(theta, retained)

    def _solve(
        self, hessian: Curvature, gradient: Floats, table: int, chosen: Ints, objective: Objective
    ) -> Floats:
        """Every row's d × d system at once: conjugate gradients with a step size for each.

        Items meet in histories and in the softmax, and users meet through a graph. Such rows are
        one system with one step size.
        """

        def rows(flat: Floats) -> Floats:
            return self.iterative.tables(flat, objective.data)[table]

        def dots(a: Floats, b: Floats) -> Floats:
            sums: Floats = np.einsum("nd,nd->n", a, b)
            if self.iterative.history or objective.coupled:
                sums = sums.sum(keepdims=True)
            return np.maximum(sums, 1e-30)[:, None]

        residual = rows(gradient)[chosen]
        step, direction, whole = np.zeros_like(residual), residual.copy(), np.zeros_like(gradient)
        for _ in range(self.options.iterations):
            rows(whole)[chosen] = direction
            bent = rows(hessian.product(whole))[chosen] + self.options.damping * direction
            size = dots(residual, residual)
            rate = size / dots(direction, bent)
            step += rate * direction
            residual -= rate * bent
            direction = residual + dots(residual, residual) / size * direction
        return step
