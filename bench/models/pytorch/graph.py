"""The bipartite graph of the training pairs, and differentiable propagation over it."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.data.interactions import Interactions
from bench.models.pytorch.devices import upload

_EDGES_PER_CHUNK = 1 << 18


class Graph:
    """Nodes are the users, then the items. The edges go to the device once, when first used."""

    def __init__(self, data: Interactions, device: torch.device) -> None:
        self.data = data
        self.device = device

    def propagate(self, nodes: Tensor) -> Tensor:
        """D^(−1/2) A D^(−1/2) times a (users + items, width) tensor; 0 for a node with no edge."""
        spread: Tensor = _Symmetric.apply(nodes, self)  # type: ignore[no-untyped-call]
        return spread

    @cached_property
    def _edges(self) -> tuple[Tensor, Tensor, Tensor]:
        """Compressed rows: where each node's edges start, their other ends, and their weights."""
        data = self.data
        starts = np.concatenate([data.user_starts[:-1], len(data) + data.item_starts])
        ends = np.concatenate([data.n_users + data.items, data.users[data.item_order]])
        degrees = np.diff(starts)
        weights = 1 / np.sqrt(np.repeat(degrees, degrees) * degrees[ends])
        return upload(starts, self.device), upload(ends, self.device), upload(weights, self.device)

    @cached_property
    def _origins(self) -> Tensor:
        degrees = np.concatenate([self.data.user_degrees, self.data.item_degrees])
        return upload(np.repeat(np.arange(len(degrees)), degrees), self.device)

    def _sum_by_node(self, nodes: Tensor) -> Tensor:
        # A weighted bag is a sparse product that sums each row in one fixed order.
        starts, ends, weights = self._edges
        return torch.nn.functional.embedding_bag(
            ends, nodes, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
        )

    def _sum_by_edge(self, nodes: Tensor) -> Tensor:
        _, ends, weights = self._edges
        total = torch.zeros_like(nodes)
        for start in range(0, len(ends), _EDGES_PER_CHUNK):
            at = slice(start, start + _EDGES_PER_CHUNK)
            messages = nodes.index_select(0, ends[at]) * weights[at, None]
            total.index_add_(0, self._origins[at], messages)
        return total


class _Symmetric(torch.autograd.Function):
    """A symmetric matrix is its own adjoint, so derivatives of any order are the same product."""

    @staticmethod
    def forward(ctx: Any, nodes: Tensor, graph: Graph) -> Tensor:
        ctx.graph = graph
        # On MPS, the oldest PyTorch that we support has neither bags nor sparse tensors.
        product = graph._sum_by_edge if graph.device.type == "mps" else graph._sum_by_node
        return product(nodes.detach().contiguous())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.graph.propagate(gradients[0]), None
