"""The baselines that train again from scratch."""

from typing import ClassVar

from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.unlearning.look import Look
from bench.unlearning.method import Method
from bench.unlearning.roles import RoleName


class Retrain(Method[NoOptions]):
    """Trains on the retained data from scratch. With `draws=ids` that is the twin."""

    name = "retrain"
    label = "Retrain"
    look = Look("#009E73", "s", "////")
    role: ClassVar[RoleName] = "twin"
    exact = True
    supports_id_draws = True
    retrains = True

    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        return self.model.fit(retained)


class Reseed(Retrain):
    """Retrain with fresh draws, so that the model from before does not show what was deleted."""

    name = "reseed"
    label = "Reseed"
    look = Look("#117733", "+", "//", "--")
    role = "reseed"
    own_draws = "fresh"
