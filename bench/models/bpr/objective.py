"""The BPR loss as the methods see it."""

from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Floats
from bench.data.interactions import Interactions
from bench.kernels import simd
from bench.models.bpr.derivatives import GAUSS_NEWTON, GRADIENT, HESSIAN, accumulate, count_triples
from bench.models.bpr.ordering import Epoch
from bench.models.objective import Curvature, Objective, Terms

if TYPE_CHECKING:
    from bench.models.bpr.model import BPR

_MOST_BLOCKS = 8


class BprObjective(Objective):
    def __init__(self, model: "BPR", data: Interactions) -> None:
        super().__init__(data)
        self._model = model
        self.triple_reg = model.options.reg

    def trained_terms(self, pairs: Interactions) -> Terms:
        # A pair's draws depend on its user's items alone.
        model, own = self._model, self.data.take(self.data.of_users(np.unique(pairs.users)))
        plan, drawn = Epoch(own, model.groups(own), model.options.negatives), []
        at = own.find(pairs.users, pairs.items)
        for epoch in range(model.epochs):
            plan.arrange(*model.keys(epoch))
            drawn.append(plan.negatives_by_pair()[at])
        return Terms(pairs.users, pairs.items, np.hstack(drawn))

    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        triples = _Triples(self._model, self.data, theta, terms, 1.0, GRADIENT)
        return triples.accumulate(triples.rows, label)

    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        mode = GAUSS_NEWTON if gauss_newton else HESSIAN
        return _Triples(self._model, self.data, theta, terms, weight, mode)


class _Triples(Curvature):
    """Sums over triples in blocks of whole users, each with an item table of its own.

    The blocks follow from the number of triples alone, and are added up in order, so threads
    change no bit. Memory beyond the triples is at most eight item tables, and 10 MB a thread.
    """

    def __init__(
        self,
        model: "BPR",
        data: Interactions,
        theta: Floats,
        terms: Terms,
        weight: float,
        mode: int,
    ) -> None:
        self._dim, self._n_users, self._terms, self._mode = model.dim, data.n_users, terms, mode
        self.rows = simd.padded(theta.reshape(-1, model.dim))
        self._scale = weight / max(1, terms.negatives.shape[1])
        counts = count_triples(
            terms.users, terms.items, terms.negatives, data.n_users, len(self.rows)
        )
        self._ridge = (counts * (model.options.reg * self._scale)).astype(np.float32)
        # A block pays for its item table only if it has many triples per item.
        worth = max(1, terms.negatives.size // (32 * data.n_items))
        blocks = min(_MOST_BLOCKS, 1 << (worth.bit_length() - 1))
        firsts = terms.users[np.arange(1, blocks) * len(terms) // blocks]
        self._bounds = np.concatenate([[0], np.searchsorted(terms.users, firsts), [len(terms)]])
        self._partial = simd.aligned(blocks, data.n_items, self.rows.shape[1])

    def product(self, direction: Floats) -> Floats:
        return self.accumulate(simd.as_padded(direction.reshape(-1, self._dim)), 1.0)

    def ridge(self) -> Floats:
        return np.repeat(self._ridge, self._dim)

    def accumulate(self, direction: Floats, label: float) -> Floats:
        terms, result = self._terms, simd.aligned(*self.rows.shape)
        accumulate(
            self.rows, direction, self._n_users, terms.users, terms.items, terms.negatives,
            self._bounds, self._mode, label, self._scale, self._ridge, self._partial, result,
        )  # fmt: skip
        return result[:, : self._dim].reshape(-1)
