"""The BPR loss as the methods see it."""

from collections.abc import Callable

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.data.interactions import Interactions
from bench.kernels import simd
from bench.models.bpr.derivatives import GAUSS_NEWTON, GRADIENT, HESSIAN, accumulate, count_triples
from bench.models.objective import Curvature, Objective, Terms

_MOST_BLOCKS = 8


class BprObjective(Objective):
    """`replay(data, pairs)` gives the negatives that training on `data` drew for `pairs`."""

    def __init__(
        self,
        data: Interactions,
        dim: int,
        reg: float,
        replay: Callable[[Interactions, Interactions], Ints],
    ) -> None:
        super().__init__(data)
        self._dim, self._reg, self._replay = dim, reg, replay
        self.triple_reg = reg

    def trained_terms(self, pairs: Interactions) -> Terms:
        return Terms(pairs.users, pairs.items, self._replay(self.data, pairs))

    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        triples = _Triples(self._dim, self._reg, self.data, theta, terms, 1.0, GRADIENT)
        return triples.accumulate(triples.rows, label)

    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        mode = GAUSS_NEWTON if gauss_newton else HESSIAN
        return _Triples(self._dim, self._reg, self.data, theta, terms, weight, mode)


class _Triples(Curvature):
    """Sums over triples in blocks of whole users, each with an item table of its own.

    The blocks follow from the number of triples alone, and are added up in order, so threads
    change no bit. Memory beyond the triples is at most eight item tables, and 10 MB a thread.
    """

    def __init__(
        self,
        dim: int,
        reg: float,
        data: Interactions,
        theta: Floats,
        terms: Terms,
        weight: float,
        mode: int,
    ) -> None:
        self._dim, self._n_users, self._terms, self._mode = dim, data.n_users, terms, mode
        self.rows = simd.padded(theta.reshape(-1, dim))
        self._scale = weight / max(1, terms.negatives.shape[1])
        counts = count_triples(
            terms.users, terms.items, terms.negatives, data.n_users, len(self.rows)
        )
        self._ridge = (counts * (reg * self._scale)).astype(np.float32)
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
