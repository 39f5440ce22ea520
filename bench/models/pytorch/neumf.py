"""NeuMF (He et al. 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import linear, relu, softplus

from bench.core.options import Range, option
from bench.models.pytorch.model import TorchModel, TorchOptions, Weight


@dataclass(frozen=True)
class NeuMFOptions(TorchOptions):
    dim: int = option(64, "width of the product's and the MLP's tables together", at_least=2)
    hidden: int = option(32, "width of the MLP's first layer; the second has half", at_least=2)
    batches: int = option(64, "steps in an epoch", at_least=1, at_most=65536)
    epochs: int = option(10, "passes over the data", at_least=1)
    learning_rate: float = option(
        0.02, "Adam's rate, falling to zero", above=0, tune=Range(0.003, 0.1, log=True)
    )


class NeuMF(TorchModel[NeuMFOptions]):
    """NeuMF: an entry-wise product beside an MLP, under one linear layer (PyTorch).

    The first half of a row is the product's table, and the second half the MLP's.
    """

    name = "neumf"
    label = "NeuMF"
    Options = NeuMFOptions

    def weights(self, n_users: int, n_items: int) -> Mapping[str, Weight]:
        half, hidden = self.dim // 2, self.options.hidden
        inputs = 2 * (self.dim - half)
        return {
            "first": Weight((hidden, inputs), (2 / inputs) ** 0.5),
            "first_bias": Weight((hidden,), 0.01),
            "second": Weight((hidden // 2, hidden), (2 / hidden) ** 0.5),
            "second_bias": Weight((hidden // 2,), 0.01),
            "of_product": Weight((half,), 0.01, mean=1.0),
            "of_mlp": Weight((hidden // 2,), (2 / hidden) ** 0.5),
            "bias": Weight((1,), 0.01),
        }

    def score(self, users: Tensor, items: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
        half = self.dim // 2
        (p, mlp_user), (q, mlp_item) = (
            v.split([half, self.dim - half], -1) for v in (users, items)
        )
        layer = torch.cat([mlp_user, mlp_item], dim=-1)
        for name in ("first", "second"):
            layer = relu(linear(layer, weights[name], weights[f"{name}_bias"]))
        scores: Tensor = (p * q) @ weights["of_product"] + layer @ weights["of_mlp"]
        return scores + weights["bias"]

    def loss(self, positive: Tensor, negative: Tensor) -> Tensor:
        # A pair's term is the mean over its negatives, and binary cross-entropy wants their sum.
        return softplus(-positive) + self.options.negatives * softplus(negative)
