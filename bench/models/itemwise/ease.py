"""EASE (Steck 2019): with P = (XᵀX + λI)⁻¹, item j scores x_j − (xP)_j / P_jj."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from bench.core.errors import NumericalError
from bench.core.options import Range, option
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.itemwise.weights import ItemToItemModel, ItemWeights

#: Rows that are worked on at once, so that no second matrix of float64 is needed.
_BLOCK = 512


@dataclass(frozen=True)
class EaseOptions:
    reg: float = option(500.0, "λ, the L2 weight", above=0, tune=Range(10, 1e4, log=True))


class EASE(ItemToItemModel[EaseOptions]):
    """EASE: a linear item-to-item model in closed form. It needs memory for items × items."""

    name = "ease"
    label = "EASE"
    Options = EaseOptions
    supports_id_draws = True
    memory_advice = "Its weights are a dense matrix of items × items; item_knn's are sparse."

    def memory(self, train: Interactions) -> int:
        # The state has 4 bytes a cell. Inverting takes 8 more, which three states share.
        return 7 * train.n_items**2

    def fit(self, train: Interactions) -> Fitted:
        # An item without pairs has weights of zero, and is left out so that it changes no bit.
        used = np.flatnonzero(train.item_degrees)
        weights = np.zeros((train.n_items, train.n_items), np.float32)
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(used), _BLOCK)]
        x = train.matrix()[:, used].astype(np.float64)
        gram, by_item = np.empty((len(used), len(used))), x.T.tocsr()
        for block in blocks:
            gram[block] = (by_item[block] @ x).toarray()
        gram[np.diag_indices_from(gram)] += self.options.reg
        if not len(used):
            return ItemWeights(weights, train.n_users)
        factor, failed = lapack.dpotrf(gram.T, overwrite_a=True)
        if failed:
            raise NumericalError("XᵀX + λI is singular to rounding. Raise ease.reg.")
        upper = lapack.dpotri(factor, overwrite_c=True)[0]
        diagonal = upper.diagonal().copy()
        for block in blocks:
            weights[used[block, None], used] = (upper[block] + upper[:, block].T) / -diagonal
        weights[np.diag_indices_from(weights)] = 0
        return ItemWeights(weights, train.n_users)
