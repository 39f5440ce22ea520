"""The ALS and the BPR of implicit. Their states are plain vectors, which our methods can edit."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from bench.core.options import option
from bench.core.plugin import OptionsT
from bench.data.interactions import Interactions
from bench.models.bpr.model import BPR, BprOptions
from bench.models.external.contract import ExternalModel, OnOurLoss
from bench.models.external.forms import Matrices
from bench.models.fitted import Factors, Fitted, require_finite
from bench.models.model import IterativeModel
from bench.models.wmf.model import WMF, WMFOptions


class _Implicit(ExternalModel[OptionsT], OnOurLoss[OptionsT]):
    library = "implicit"

    @abstractmethod
    def made(self, epochs: int) -> Any:
        """The library's model, untrained."""

    def fit_epochs(self, data: Interactions, epochs: int) -> Fitted:
        with threadpool_limits(1, "blas"), warnings.catch_warnings(action="ignore"):
            (own := self.made(epochs)).fit(ones_of(data), show_progress=False)
        require_finite(self.name, own.user_factors, own.item_factors)
        return Factors(own.user_factors, own.item_factors)


@dataclass(frozen=True)
class ImplicitAlsOptions:
    factors: int = option(64, "length of the vectors", at_least=1, at_most=4096)
    iterations: int = option(15, "sweeps over the users and the items", at_least=1)
    regularization: float = option(10.0, "L2 on each row", above=0)
    alpha: float = option(2.0, "the weight of a pair, where any other cell has 1", at_least=1)


class ImplicitALS(_Implicit[ImplicitAlsOptions]):
    """The alternating least squares of the library implicit."""

    name = "implicit_als"
    label = "implicit ALS"
    Options = ImplicitAlsOptions

    @property
    def ours(self) -> IterativeModel[Any]:
        own = self.options
        return WMF(
            WMFOptions(own.factors, own.iterations, own.alpha - 1, 0, own.regularization), self.seed
        )

    def made(self, epochs: int) -> Any:
        own, threads = self.options, numba.get_num_threads()
        return self.imported("cpu.als").AlternatingLeastSquares(
            factors=own.factors, regularization=own.regularization, alpha=own.alpha,
            iterations=epochs, num_threads=threads, random_state=self.small_seed,
        )  # fmt: skip


@dataclass(frozen=True)
class ImplicitBprOptions:
    factors: int = option(63, "length of the vectors, beside an item's bias", at_least=1)
    iterations: int = option(100, "passes over the data", at_least=1)
    learning_rate: float = option(0.01, "the SGD rate", above=0)
    regularization: float = option(0.01, "L2 weight on each vector of a triple", at_least=0)


class ImplicitBPR(_Implicit[ImplicitBprOptions]):
    """The BPR of the library implicit, on one thread, since only there does a seed repeat."""

    name = "implicit_bpr"
    label = "implicit BPR"
    Options = ImplicitBprOptions

    @property
    def ours(self) -> IterativeModel[Any]:
        """It differs in drawing negatives uniformly, where implicit does so by popularity."""
        own = self.options
        options = BprOptions(
            own.factors + 1, own.iterations, own.learning_rate, own.regularization, 1
        )
        return BPR(options, self.seed)

    def made(self, epochs: int) -> Any:
        own = self.options
        return self.imported("cpu.bpr").BayesianPersonalizedRanking(
            factors=own.factors, learning_rate=own.learning_rate, regularization=own.regularization,
            iterations=epochs, num_threads=1, random_state=self.small_seed,
        )  # fmt: skip


def ones_of(data: Interactions) -> Any:
    """The matrix that implicit trains on."""
    matrix = Matrices().data(data)
    matrix.data = np.ones_like(matrix.data)
    return matrix
