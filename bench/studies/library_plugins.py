"""What people do today to delete a user from implicit's ALS, with the library's own calls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bench.core.errors import Unsupported
from bench.core.options import option
from bench.core.plugin import OptionsT
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.external.implicit_models import ImplicitALS, ones_of
from bench.models.fitted import Factors, Fitted
from bench.unlearning.method import Method


class _Practice(Method[OptionsT]):
    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        if not isinstance(self.model, ImplicitALS):
            raise Unsupported(f"{self.name} needs the model implicit_als")
        with threadpool_limits(1, "blas"):
            als = self.model.made(self.model.epochs)
            als.user_factors, als.item_factors = map(np.array, fitted.vectors())
            als.user_factors[request.emptied_users] = 0
            self.mend(als, request, retained)
        return Factors(als.user_factors, als.item_factors)

    def mend(self, als: Any, request: Request, retained: Interactions) -> None:
        """What follows once the users' rows are dropped."""


class DropRow(_Practice[Any]):
    """Sets the user's vector to zero."""

    name = "drop_row"
    label = "Drop the row"


class RefitItems(_Practice[Any]):
    """Also solves the user's items again, with `partial_fit_items`."""

    name = "refit_items"
    label = "Drop, refit the items"

    def mend(self, als: Any, request: Request, retained: Interactions) -> None:
        items = np.unique(request.pairs.items)
        als.partial_fit_items(items, ones_of(retained).T.tocsr()[items])


@dataclass(frozen=True)
class PassesOptions:
    passes: int = option(3, "further sweeps of ALS on the retained data", at_least=1)


class MorePasses(_Practice[PassesOptions]):
    """Goes on training for a few sweeps, without the user."""

    name = "more_passes"
    label = "Drop, train on"
    Options = PassesOptions

    def mend(self, als: Any, request: Request, retained: Interactions) -> None:
        als.iterations = self.options.passes
        als.fit(ones_of(retained), show_progress=False)
