"""ROC curves and their areas, with ties counted half."""

import numpy as np

from bench.core.arrays import Floats

#: The false-positive rates at which a curve is stored.
RATES = np.unique(np.concatenate([np.geomspace(1e-3, 1, 31), np.linspace(0, 1, 51)]).round(5))


class Roc:
    """An attack's curve, from (0, 0) to (1, 1). A tie is a straight stretch."""

    def __init__(self, members: Floats, others: Floats) -> None:
        values, level = np.unique(-np.append(members, others), return_inverse=True)
        self._false, self._true = (
            np.append(0, np.cumsum(np.bincount(side, minlength=len(values)))) / len(side)
            for side in (level[members.size :], level[: members.size])
        )

    def auc(self) -> float:
        # As the area over the diagonal, so that equal sides give exactly one half.
        return float(0.5 + np.trapezoid(self._true - self._false, self._false))

    def tpr(self, at: Floats | float) -> Floats:
        return np.asarray(np.interp(at, self._false, self._true))
