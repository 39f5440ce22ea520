"""LightGCN (He et al. 2020)."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from bench.core.options import Range, option
from bench.models.pytorch.graph import Graph
from bench.models.pytorch.model import TorchModel, TorchOptions


@dataclass(frozen=True)
class LightGCNOptions(TorchOptions):
    layers: int = option(3, "rounds of propagation", at_least=0, tune=(1, 2, 3, 4))
    epochs: int = option(40, "passes over the data", at_least=1)
    batches: int = option(
        6, "steps in an epoch, each over the whole graph", at_least=1, at_most=65536
    )
    negatives: int = option(1, "negatives per pair, redrawn each epoch", at_least=1, at_most=1024)
    reg: float = option(
        0.0005, "L2 on the rows of each triple", at_least=0, tune=Range(1e-5, 0.01, log=True)
    )
    learning_rate: float = option(
        0.15, "Adam's rate, falling to zero", above=0, tune=Range(0.01, 0.3, log=True)
    )
    init_std: float = option(0.1, "standard deviation of the initial tables", above=0)


class LightGCN(TorchModel[LightGCNOptions]):
    """LightGCN: vectors averaged over rounds of graph propagation, with the BPR loss (PyTorch)."""

    name = "lightgcn"
    label = "LightGCN"
    Options = LightGCNOptions
    supports_id_draws = True

    def encode(
        self, users: Tensor, items: Tensor, weights: Mapping[str, Tensor], graph: Graph
    ) -> tuple[Tensor, Tensor]:
        total = layer = torch.cat([users, items])
        for _ in range(self.options.layers):
            layer = graph.propagate(layer)
            total = total + layer
        mean = total / (self.options.layers + 1)
        return mean[: len(users)], mean[len(users) :]
