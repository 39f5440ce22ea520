"""From an attack's features to evidence: a log-likelihood ratio for each unit and model.

For each feature, a Gaussian is fitted to the models that unlearned its unit, and one to those that
never saw it. A seed is scored by the Gaussians of all the other seeds. The features are read one
seed at a time, so memory does not grow with the number of seeds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench.core.arrays import Floats, Ints

#: One seed's features, of shape (2, pairs, k): inside, and then outside.
Features = Callable[[int], Floats]
#: Features that differ by less than this share of the largest differ by rounding.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Evidence:
    #: The numbers of the units that were attacked.
    units: Ints
    #: The ratios, of shape (2, seeds, units): inside, and then outside.
    ratios: Floats
    #: How well each seed's calibration expects each unit to be told, of shape (seeds, units).
    exposure: Floats
    #: Ratios for the later half of the seeds, by the Gaussians of the earlier half alone.
    held_out: Floats


@dataclass(frozen=True)
class _Gaussians:
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, moments: Floats, count: int, two_variances: bool) -> "_Gaussians":
        """From the sums of the features and of their squares."""
        means, squares = moments / count
        floor = _ROUNDING * np.sqrt(squares.max(axis=(0, 1))) + 1e-30
        variances = np.maximum(squares - means**2, 0) * count / max(count - 1, 1)
        variances = variances if two_variances else variances.mean(axis=0, keepdims=True)
        # A few seeds give a poor variance, so it is averaged with that of the other pairs.
        variances = np.maximum((variances + variances.mean(axis=1, keepdims=True)) / 2, floor**2)
        means[0] = np.where(np.abs(means[0] - means[1]) > floor, means[0], means[1])
        if two_variances:
            alike = np.abs(np.diff(np.sqrt(variances), axis=0)[0]) <= floor
            variances[0] = np.where(alike, variances[1], variances[0])
        return cls(means, variances)

    @property
    def shift(self) -> Floats:
        shift: Floats = self.means[0] - self.means[1]
        return shift

    def ratios(self, features: Floats) -> Floats:
        """For features of shape (2, pairs, k), each pair's sum."""
        if len(self.variances) == 1:
            centred = features - self.means.mean(axis=0)
            ratios: Floats = np.einsum("spk,pk->sp", centred, self.shift / self.variances[0])
            return ratios
        costs = np.log(self.variances) + (features[:, None] - self.means) ** 2 / self.variances
        return np.asarray((costs[:, 1] - costs[:, 0]).sum(axis=2) / 2)

    def exposure(self) -> Floats:
        spread = np.log(self.variances[0] / self.variances[-1]) ** 2 / 2
        exposure: Floats = (self.shift**2 / self.variances.mean(axis=0) + spread).sum(axis=1)
        return exposure


def weigh(features: Features, seeds: int, units: Ints, two_variances: bool = False) -> Evidence:
    """`units` has the unit of each pair."""
    distinct, of_pair = np.unique(units, return_inverse=True)

    def by_unit(values: Floats) -> Floats:
        return np.array([np.bincount(of_pair, row) for row in np.atleast_2d(values)])

    earlier = _moments(features, range(seeds // 2))
    moments = earlier + _moments(features, range(seeds // 2, seeds))
    of_earlier = _Gaussians.of(earlier, seeds // 2, two_variances)
    ratios, exposure, held_out = [], [], []
    for number in range(seeds):
        own = np.asarray(features(number), np.float64)
        others = _Gaussians.of(moments - [own, own**2], seeds - 1, two_variances)
        ratios.append(by_unit(others.ratios(own)))
        exposure.append(by_unit(others.exposure())[0])
        if number >= seeds // 2:
            held_out.append(by_unit(of_earlier.ratios(own)))
    return Evidence(distinct, np.stack(ratios, 1), np.array(exposure), np.stack(held_out, 1))


def traces(control: Features, method: Features, seeds: int, state: Floats, pairs: Ints) -> Floats:
    """How much of the control's trace is in each seed's inside models, and last in one more state.

    The share is 0 for models that never saw these `pairs`, and 1 for the control.
    """
    gaussians = _Gaussians.of(_moments(control, range(seeds)), seeds, False)
    weights, shift = (gaussians.shift / gaussians.variances[0])[pairs], gaussians.shift[pairs]
    sums = np.array([np.einsum("spk,pk->s", method(n)[:, pairs], weights) for n in range(seeds)])
    inside = np.append(sums[:, 0], (state[pairs] * weights).sum())
    shares: Floats = (inside - sums[:, 1].mean()) / ((shift * weights).sum() or np.inf)
    return shares


def _moments(features: Features, seeds: range) -> Floats:
    total = np.zeros(1)
    for number in seeds:
        own = np.asarray(features(number), np.float64)
        total = total + np.array([own, own**2])
    return total
