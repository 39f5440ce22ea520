"""LightGCN's loss as the methods see it: BPR's on the encoded vectors, and L2 on the tables."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.data.interactions import Interactions
from bench.models.bpr.derivatives import count_triples
from bench.models.bpr.objective import BprObjective
from bench.models.lightgcn.propagation import Propagation
from bench.models.objective import Curvature, Objective, Terms


class LightGCNObjective(Objective):
    """`replay(data, pairs)` gives the negatives that training on `data` drew for `pairs`."""

    coupled = True

    def __init__(
        self,
        data: Interactions,
        dim: int,
        layers: int,
        reg: float,
        replay: Callable[[Interactions, Interactions], Ints],
    ) -> None:
        super().__init__(data)
        self._dim, self._layers, self._reg = dim, layers, reg
        self._encoded = BprObjective(data, dim, 0.0, replay)
        self.linear_encoder = reg, 1 / (layers + 1)

    def trained_terms(self, pairs: Interactions) -> Terms:
        return self._encoded.trained_terms(pairs)

    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        encode = self._propagation.of_flat
        gradient = encode(self._encoded.gradient(encode(theta), terms, label))
        gradient += self._ridge(terms, 1.0) * theta
        return gradient

    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        encode = self._propagation.of_flat
        inner = self._encoded.curvature(encode(theta), terms, weight, gauss_newton)
        return _Propagated(inner, encode, self._ridge(terms, weight))

    @cached_property
    def _propagation(self) -> Propagation:
        return Propagation(self.data, self._layers, self._dim)

    def _ridge(self, terms: Terms, weight: float) -> Floats:
        n_users, n_items = self.data.n_users, self.data.n_items
        counts = count_triples(
            terms.users, terms.items, terms.negatives, n_users, n_users + n_items
        )
        scale = self._reg * weight / max(1, terms.negatives.shape[1])
        return np.repeat((counts * scale).astype(np.float32), self._dim)


class _Propagated(Curvature):
    """The encoder is linear, so it adds no curvature of its own."""

    def __init__(self, inner: Curvature, encode: Callable[[Floats], Floats], ridge: Floats) -> None:
        self._inner, self._encode, self._ridge = inner, encode, ridge

    def product(self, direction: Floats) -> Floats:
        bent = self._encode(self._inner.product(self._encode(direction)))
        bent += self._ridge * direction
        return bent

    def ridge(self) -> Floats:
        return self._ridge.copy()
