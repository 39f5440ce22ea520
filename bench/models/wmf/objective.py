"""WMF's loss, with s = p·q, split into what all cells share and a term per pair.

    shared: ½ Σ s² over all cells + ridge/2 · (‖P‖² + ‖Q‖²), without the users who have no data
    a pair: ½ (1 + α)(1 − s)² − ½ s² + reg/2 · (‖p‖² + ‖q‖²)

A pair's term swaps its cell's zero for a weighted one. The shared part is ½ tr(PᵀP QᵀQ), so no
users × items matrix is ever formed.
"""

import numpy as np

from bench.core.arrays import Floats
from bench.data.interactions import Interactions
from bench.kernels import simd
from bench.models.objective import Curvature, Objective, Terms
from bench.models.wmf import kernels
from bench.models.wmf.options import WMFOptions


class WMFObjective(Objective):
    def __init__(self, data: Interactions, options: WMFOptions) -> None:
        super().__init__(data)
        self.options = options

    def terms(self, pairs: Interactions, negatives: int, purpose: np.uint64) -> Terms:
        return self.trained_terms(pairs)

    def trained_terms(self, pairs: Interactions) -> Terms:
        return Terms(pairs.users, pairs.items, np.empty((len(pairs), 0), np.int32))

    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        rows, alpha = self.rows(theta), self.options.alpha
        out = np.zeros_like(rows)
        # At a label of 0.5 the pair is as good as an unseen cell, whose target is 0.
        target = (1 + alpha) * (2 * label - 1)
        kernels.add_gradient(*self.halves(rows), terms.users, terms.items, alpha, target, out)
        return self.flat(out + self.pair_ridge(terms) * rows)

    def shared_gradient(self, theta: Floats) -> Floats:
        rows = self.rows(theta) * self.counted()
        p, q = self.halves(rows)
        return self.flat(np.concatenate([p @ (q.T @ q), q @ (p.T @ p)]) + self.options.ridge * rows)

    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        return _WMFCurvature(self, theta, terms, float(weight), gauss_newton)

    def rows(self, theta: Floats) -> Floats:
        """θ as one padded table: the users, then the items."""
        return simd.padded(theta.reshape(self.data.n_users + self.data.n_items, self.options.dim))

    def halves(self, rows: Floats) -> tuple[Floats, Floats]:
        return rows[: self.data.n_users], rows[self.data.n_users :]

    def flat(self, rows: Floats) -> Floats:
        return rows[:, : self.options.dim].ravel()

    def counted(self) -> Floats:
        """A column with 1 for each row that the shared part covers."""
        flags = [self.data.user_degrees > 0, np.ones(self.data.n_items, bool)]
        return np.concatenate(flags).astype(np.float32)[:, None]

    def pair_ridge(self, terms: Terms) -> Floats:
        """A column with the L2 that `terms` put on each row."""
        users = np.bincount(terms.users, minlength=self.data.n_users)
        items = np.bincount(terms.items, minlength=self.data.n_items)
        return (self.options.reg * np.concatenate([users, items])).astype(np.float32)[:, None]


class _WMFCurvature(Curvature):
    def __init__(
        self, loss: WMFObjective, theta: Floats, terms: Terms, weight: float, gauss_newton: bool
    ) -> None:
        self._loss, self._terms, self._gauss_newton = loss, terms, gauss_newton
        self._alpha = weight * loss.options.alpha
        self._target = weight * (1 + loss.options.alpha)
        self._rows, self._counted = loss.rows(theta), loss.counted()
        self._ridge = weight * loss.pair_ridge(terms) + loss.options.ridge * self._counted
        self._p, self._q = loss.halves(self._rows * self._counted)
        self._pp, self._qq = self._p.T @ self._p, self._q.T @ self._q

    def product(self, direction: Floats) -> Floats:
        loss, terms, p, q = self._loss, self._terms, self._p, self._q
        v = loss.rows(direction)
        dp, dq = loss.halves(v * self._counted)
        of_users, of_items = dp.T @ p, dq.T @ q
        if not self._gauss_newton:
            of_users, of_items = of_users + of_users.T, of_items + of_items.T
        out = np.concatenate([dp @ self._qq + p @ of_items, dq @ self._pp + q @ of_users])
        pairs = terms.users, terms.items
        kernels.add_product(
            *loss.halves(self._rows), v, *pairs, self._alpha, self._target, self._gauss_newton, out
        )
        return loss.flat(out + self._ridge * v)

    def ridge(self) -> Floats:
        return np.repeat(self._ridge, self._loss.options.dim)
