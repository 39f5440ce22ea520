"""A method."""

from dataclasses import dataclass

import numpy as np

import bench

from .counts import Counts


@dataclass(frozen=True)
class UncountOptions:
    share: float = bench.option(1.0, "how much of a pair is taken off", above=0, at_most=1)


class Uncount(bench.Method[UncountOptions]):
    """Takes the forgotten pairs off their items' counts."""

    name = "uncount"
    label = "Uncount"
    Options = UncountOptions

    def check(self, train: bench.Interactions) -> None:
        if not isinstance(self.model, Counts):
            raise bench.Unsupported(f"{self.model.name} keeps no counts")

    def unlearn(
        self, fitted: bench.Fitted, request: bench.Request, retained: bench.Interactions
    ) -> bench.Fitted:
        users, counts = fitted.vectors()
        lost = self.options.share * request.pairs.item_degrees[:, None]
        return bench.Factors(users, counts - lost.astype(np.float32))
