"""The baselines that train again from scratch."""

from bench import hashing
from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.unlearning.look import Look
from bench.unlearning.method import Method


class Retrain(Method[NoOptions]):
    """Trains on the retained data with the same random draws: the twin."""

    name = "retrain"
    label = "Retrain"
    look = Look("#009E73", "s", "////")
    role = "twin"
    exact = True
    supports_id_draws = True
    retrains = True

    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        return self.model.fit(retained)


class Reseed(Method[NoOptions]):
    """Trains on the retained data with other draws: forgets perfectly, yet is not the twin."""

    name = "reseed"
    label = "Reseed"
    look = Look("#117733", "+", "//", "--")
    role = "reseed"

    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        if not len(request):
            return fitted
        return self.model.reseeded(hashing.other_seed(self.seed, "reseed")).fit(retained)
