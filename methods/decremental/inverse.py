"""EASE's inverse P = (XᵀX + λI)⁻¹, updated by Woodbury's identity.

With the requesters' old and new rows in U, their signs in S and V = P Uᵀ,

    P' = P − V (S + U V)⁻¹ Vᵀ.

Items J that lose all their pairs leave by the Schur complement, P − P[:, J] P[J, J]⁻¹ P[J, :].
"""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas, solve
from scipy.sparse import csr_array

from bench import Compaction, Histories, Interactions, Request
from bench.core.arrays import Arrays, Floats, Ints, frozen
from bench.models.itemwise.ease import EASE, weights_of

from .state import Updatable, changed_rows

#: Pending updates of a higher rank are applied, as they would slow every later one.
_MOST_PENDING = 256


class Inverse(Updatable):
    """P is `base` − `left`ᵀ `right`. It covers the items `used`; those in `gone` have left."""

    same_bits = False

    def __init__(self, model: EASE, shape: tuple[int, int], base: Floats, used: Ints) -> None:
        super().__init__(model, shape)
        self._base, self._used = frozen(base), used
        self._left = self._right = np.empty((0, len(used)))
        self._gone: Ints = np.empty(0, np.int64)

    @classmethod
    def fit(cls, model: EASE, train: Interactions) -> Self:
        return cls(model, (train.n_users, train.n_items), *model.inverse(train))

    @classmethod
    def restore_for(cls, model: EASE, arrays: Arrays) -> Self:
        n_users, n_items = map(int, arrays["shape"])
        return cls(model, (n_users, n_items), arrays["inverse"], arrays["used"])

    @classmethod
    def memory(cls, train: Interactions) -> int:
        return 8 * train.n_items**2

    def arrays(self) -> Arrays:
        inverse, used = self._applied
        return {"inverse": inverse, "used": used, "shape": np.array(self.shape)}

    def weights(self) -> Floats:
        return weights_of(*self._applied, self.shape[1])

    def scores_given(self, histories: Histories) -> Floats:
        if len(histories) > 1 or not len(self._left):
            return super().scores_given(histories)
        # One recommendation does not wait for the updates to be applied.
        items = histories.items[histories.starts[0] : histories.stops[0]]
        own = np.isin(self._used, items[items != histories.left_out[0]])
        own[self._gone] = False
        diagonal = self._base.diagonal() - np.einsum("rn,rn->n", self._left, self._right)
        diagonal[self._gone] = np.inf
        scores = np.zeros((1, self.shape[1]), np.float32)
        scores[0, self._used] = own - self._times(csr_array(own[None] * 1.0))[0] / diagonal
        return scores

    def without(self, request: Request) -> Self | None:
        emptied = request.emptied_items
        rows, signs = changed_rows(request, emptied)
        if len(emptied) + len(signs) > len(self._used) / 3:
            return None
        state = self.noting()
        if len(self._left) > _MOST_PENDING:
            state = type(self)(self._model, self.shape, *self._applied)  # type: ignore[arg-type]
        for name in ("_applied", "_plain"):
            vars(state).pop(name, None)
        gone = np.searchsorted(state._used, emptied)
        picks = np.ones(len(gone)), gone, np.arange(len(gone) + 1)
        state._update(csr_array(picks, (len(gone), len(state._used))), np.zeros(len(gone)))
        state._update(rows[:, state._used], signs)
        state._gone = np.append(state._gone, gone)
        return state

    def select_rows(self, kept: Compaction) -> Self:
        inverse, used = self._applied
        shape = len(kept.users), len(kept.items)
        return type(self)(self._model, shape, inverse, np.searchsorted(kept.items, used))  # type: ignore[arg-type]

    def _update(self, rows: csr_array, signs: Floats) -> None:
        """Woodbury's identity. With signs of zero, it is the Schur complement."""
        if len(signs):
            v = self._times(rows)
            solved = solve(np.diag(signs) + rows @ v.T, v, assume_a="sym")
            self._left, self._right = np.vstack([self._left, v]), np.vstack([self._right, solved])

    def _times(self, rows: csr_array) -> Floats:
        product: Floats = rows @ self._base - (rows @ self._left.T) @ self._right
        return product

    @cached_property
    def _applied(self) -> tuple[Floats, Ints]:
        inverse, used = self._base, self._used
        if len(self._left):
            inverse = blas.dgemm(-1.0, self._right.T, self._left.T, 1.0, inverse.T, trans_b=True).T
        if len(self._gone):
            stay = np.delete(np.arange(len(used)), self._gone)
            inverse, used = inverse[np.ix_(stay, stay)], used[stay]
        return frozen(inverse), used
