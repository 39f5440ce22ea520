"""Basket models to which each user adds a part of their own, so that deletion can be exact."""

from abc import abstractmethod

from bench.core.arrays import Ints
from bench.core.plugin import OptionsT
from bench.data.interactions import Interactions
from bench.models.basket.contents import require_baskets
from bench.models.fitted import Fitted
from bench.models.model import Model


class ByUserModel(Model[OptionsT]):
    """It draws nothing at random."""

    history = "baskets"

    def check(self, train: Interactions) -> None:
        require_baskets(self.name, train)

    @abstractmethod
    def refreshed(
        self, fitted: Fitted, users: Ints, before: Interactions, after: Interactions
    ) -> Fitted:
        """The fit on `after`, from that on `before`, where only these ascending users differ."""
