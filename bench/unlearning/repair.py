"""What the methods share that damage a model on purpose, and then repair it on retained data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats
from bench.core.options import Range, option
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.kernels.adam import Adam
from bench.kernels.sampling import sample_pairs
from bench.models.fitted import Fitted
from bench.models.model import IterativeModel
from bench.unlearning.method import EditOptions


@dataclass(frozen=True)
class RepairOptions(EditOptions):
    sample: int = option(
        2000, "retained pairs in a repair pass", at_least=1, tune=Range(100, 30_000, log=True)
    )
    own_share: float = option(
        0.5,
        "share of them from the requesting users",
        at_least=0,
        at_most=1,
        tune=(0.0, 0.5, 1.0),
    )
    batches: int = option(1, "steps in a repair pass", at_least=1)
    learning_rate: float = option(0.003, "Adam's rate", above=0, tune=Range(3e-4, 0.1, log=True))
    epsilon: float = option(
        0.1, "added to Adam's divisor, for a loss that is a sum", above=0, tune=Range(1e-3, 3, True)
    )
    negatives: int = option(8, "negatives per pair", at_least=1)


class Repair:
    """A copy of a model's parameters, `theta`, with Adam and samples of the retained data.

    All gradients are those of a sum over pairs.
    """

    def __init__(
        self,
        model: IterativeModel[Any],
        fitted: Fitted,
        request: Request,
        retained: Interactions,
        options: RepairOptions,
        key: np.uint64,
    ) -> None:
        self.theta = model.parameters(fitted)
        self._model, self._request, self._retained = model, request, retained
        self._options, self._key, self._passes = options, key, 0
        self._adam, self._objective = Adam(self.theta, options.epsilon), model.objective(retained)
        self._own = retained.take(retained.of_users(np.unique(request.pairs.users)))

    def batches(self) -> Iterator[Interactions]:
        """One pass: a new sample of the retained pairs, in batches."""
        options, retained = self._options, self._retained
        self._passes += 1
        own = min(round(options.own_share * options.sample), len(self._own))
        parts = [
            sample_pairs(pairs, count, hashing.key(int(self._key), self._passes, side))
            for side, (pairs, count) in enumerate(
                [(self._own, own), (retained, options.sample - own)]
            )
            if count
        ]
        codes = np.unique(np.concatenate([part.codes for part in parts]))
        for start in range(min(options.batches, len(codes))):
            users, items = np.divmod(codes[start :: options.batches], retained.n_items)
            yield Interactions(users, items, retained.user_ids, retained.item_ids)

    def retained_gradient(self, batch: Interactions) -> Floats:
        """The gradient of the model's own loss on retained pairs."""
        objective = self._objective
        key = hashing.key(int(self._key), self._passes, "negatives")
        gradient = objective.gradient(
            self.theta, objective.terms(batch, self._options.negatives, key)
        )
        if (shared := objective.shared_gradient(self.theta)) is not None:
            gradient += np.float32(len(batch) / len(self._retained)) * shared
        return gradient

    def forgotten_gradient(self) -> Floats:
        """The gradient of the model's own loss on the forgotten pairs, as they were trained on."""
        before = self._model.objective(self._request.train)
        terms = before.terms(self._request.pairs, self._options.negatives, self._key)
        return before.gradient(self.theta, terms)

    def descend(self, gradient: Floats) -> None:
        """One step of Adam."""
        self._adam.step(gradient, self._options.learning_rate)

    def fitted(self) -> Fitted:
        return self._model.with_parameters(self.theta, self._retained)
