"""EASE (Steck 2019): with P = (XᵀX + λI)⁻¹, item j scores x_j − (xP)_j / P_jj."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from bench.core.arrays import Floats, Ints
from bench.core.errors import NumericalError
from bench.core.options import Range, option
from bench.data.compaction import Compaction
from bench.data.interactions import Interactions
from bench.kernels.compiling import prange, threaded
from bench.models.fitted import Fitted
from bench.models.itemwise.counting import upper_gram
from bench.models.itemwise.weights import ItemToItemModel, ItemWeights

#: The side of the squares in which a triangle is mirrored, so that both stay in the cache.
_TILE = 32


@dataclass(frozen=True)
class EaseOptions:
    reg: float = option(500.0, "λ, the L2 weight", above=0, tune=Range(10, 1e4, log=True))


class EASE(ItemToItemModel[EaseOptions]):
    """EASE: a linear item-to-item model in closed form. It needs memory for items × items."""

    name = "ease"
    label = "EASE"
    Options = EaseOptions
    supports_id_draws = True
    statistic = "inverse"
    memory_advice = "Its weights are a dense matrix of items × items; item_knn's are sparse."

    def memory(self, train: Interactions) -> int:
        # The state has 4 bytes a cell. Inverting takes 8 more, which three states share.
        return 7 * train.n_items**2

    def fit(self, train: Interactions) -> Fitted:
        inverse, used = self.inverse(train)
        return ItemWeights(weights_of(inverse, used, train.n_items), train.n_users)

    def inverse(self, train: Interactions) -> tuple[Floats, Ints]:
        """P for the items that have pairs, and those items.

        The others have weights of zero, and are left out so that they change no bit.
        """
        kept = Compaction.of(train)
        gram = upper_gram(kept.after)
        gram[np.diag_indices_from(gram)] += self.options.reg
        if len(gram):
            factor, failed = lapack.dpotrf(gram.T, lower=True, clean=False, overwrite_a=True)
            if failed:
                raise NumericalError("XᵀX + λI is singular to rounding. Raise ease.reg.")
            gram = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
            _mirror(gram)
        return gram, kept.items


def weights_of(inverse: Floats, used: Ints, n_items: int) -> Floats:
    """The float32 weights −P_ij / P_jj, from the P of the `used` items."""
    weights = np.zeros((n_items, n_items), np.float32)
    _divide(inverse, -inverse.diagonal(), used, weights)
    return weights


@threaded
def _divide(inverse: Floats, divisors: Floats, used: Ints, weights: Floats) -> None:
    for row in prange(len(used)):
        own = weights[used[row]]
        for column in range(len(used)):
            own[np.uint64(used[column])] = inverse[row, column] / divisors[column]
        own[used[row]] = 0


@threaded
def _mirror(matrix: Floats) -> None:
    """Copy the upper triangle into the lower."""
    for band in prange(-(-len(matrix) // _TILE)):
        first = int(np.int64(band)) * _TILE
        last = min(first + _TILE, len(matrix))
        for column in range(last):
            for row in range(max(first, column + 1), last):
                matrix[row, column] = matrix[column, row]
