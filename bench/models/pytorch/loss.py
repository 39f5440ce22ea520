"""Derivatives of a PyTorch model's loss, on its device and in chunks of bounded memory.

The loss is ℓ(z) plus a ridge, where z = (user vectors, item vectors, other weights) is encoded
from θ. Encoding, which may be a whole graph convolution, is differentiated once per call, and ℓ
chunk by chunk on the rows that the chunk names.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from bench.core.errors import InputError
from bench.data.interactions import Interactions
from bench.models.pytorch.devices import add_rows
from bench.models.pytorch.graph import Graph
from bench.models.pytorch.network import Network
from bench.models.pytorch.sampling import Batch

#: Below 32,768 values PyTorch keeps an operation on one thread. A loss on that few scores is
#: rounded alike whatever the number of threads.
SCORES_PER_CHUNK = 1 << 13
#: A GPU would spend such chunks on starting kernels. It gathers this many values at a time.
_VALUES_ON_A_GPU = 1 << 25


def scores_per_chunk(device: torch.device, dim: int) -> int:
    return SCORES_PER_CHUNK if device.type == "cpu" else _VALUES_ON_A_GPU // dim


class Loss:
    """A model's loss on the graph of `data`. Tensors in, tensors out, all on one device."""

    def __init__(self, model: Network[Any], data: Interactions, device: torch.device) -> None:
        self.model = model
        self.graph = Graph(data, device)
        self.weights = model.weights(data.n_users, data.n_items)
        tables = [(data.n_users, model.dim), (data.n_items, model.dim)]
        self.shapes = [*tables, *(weight.shape for weight in self.weights.values())]
        self._chunk = scores_per_chunk(device, model.dim)

    def split(self, theta: Tensor) -> list[Tensor]:
        """Views of the user table, the item table and each other weight."""
        parts = theta.split([math.prod(shape) for shape in self.shapes])
        return [part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def encode(self, theta: Tensor) -> list[Tensor]:
        """z: like `split`, with the vectors that are scored in place of the tables."""
        users, items, *others = self.split(theta)
        vectors = self.model.encode(users, items, self._named(others), self.graph)
        if [v.shape[:-1] for v in vectors] != [(len(users),), (len(items),)]:
            raise InputError(
                f"{self.model.name}.encode must return one vector per user and one per item; "
                f"got shapes {[tuple(v.shape) for v in vectors]}."
            )
        return [*vectors, *others]

    def ridge(self, batch: Batch) -> Tensor:
        """The diagonal of the regulariser's Hessian: a row pays once per triple that it is in."""
        shares = batch.shares
        of_pair = shares.sum(dim=1)
        of_item = torch.cat([of_pair[:, None], shares], dim=1).flatten()
        users = add_rows(shares.new_zeros(self.shapes[0][0]), batch.users, of_pair)
        items = add_rows(shares.new_zeros(self.shapes[1][0]), batch.items.flatten(), of_item)
        rows = torch.cat([users, items]) * self.model.options.reg
        parts = [rows[:, None].expand(-1, self.model.dim).flatten()]
        for weight in self.weights.values():
            parts.append((weight.reg * of_pair.sum()).expand(math.prod(weight.shape)))
        return torch.cat(parts)

    def gradient(self, theta: Tensor, batch: Batch, label: float = 1.0) -> Tensor:
        theta = theta.detach().requires_grad_()
        encoded = self.encode(theta)
        (gradient,) = pull(encoded, [theta], self._gradients(encoded, batch, label))
        return gradient + self.ridge(batch) * theta.detach()

    def hessian(
        self, theta: Tensor, batch: Batch, gauss_newton: bool
    ) -> Callable[[Tensor], Tensor]:
        """v ↦ H·v, without the ridge."""
        theta = theta.detach().requires_grad_()
        encoded = self.encode(theta)
        # ℓ's gradient meets the encoder's second derivative; without one, any value will do.
        if gauss_newton or not self.model.encodes:
            gradients = _leaves([torch.zeros_like(part) for part in encoded])
        else:
            gradients = _leaves(self._gradients(encoded, batch, 1.0))
        pulled = pull(encoded, [theta], gradients, again=True)

        def product(direction: Tensor) -> Tensor:
            # Differentiating Jᵀs·v by the gradients s gives J·v; by θ, the encoder's own curvature.
            bend, *moves = pull(pulled, [theta, *gradients], [direction])
            total = [torch.zeros_like(part) for part in encoded]
            for chunk in batch.chunks(self._chunk):
                rows, moved = _leaves(_gather(encoded, chunk)), _gather(moves, chunk)
                _scatter(total, chunk, self._chunk_product(rows, moved, chunk, gauss_newton))
            return pull(encoded, [theta], total)[0] + bend

        return product

    def _gradients(self, encoded: list[Tensor], batch: Batch, label: float) -> list[Tensor]:
        """The gradient of ℓ with respect to z."""
        total = [torch.zeros_like(part) for part in encoded]
        for chunk in batch.chunks(self._chunk):
            rows = _leaves(_gather(encoded, chunk))
            _scatter(total, chunk, pull([self._value(self._scores(rows), chunk, label)], rows))
        return total

    def _chunk_product(
        self, rows: list[Tensor], moved: list[Tensor], chunk: Batch, gauss_newton: bool
    ) -> list[Tensor]:
        scores = self._scores(rows)
        if not gauss_newton:
            return pull(pull([self._value(scores, chunk)], rows, again=True), rows, moved)
        free = _leaves([scores])
        changes = pull(pull([scores], rows, free, again=True), free, moved)
        gradients = pull([self._value(free[0], chunk)], free, again=True)
        return pull([scores], rows, pull(gradients, free, changes))

    def _scores(self, rows: list[Tensor]) -> Tensor:
        users, items, *others = rows
        users = users[:, None].expand(-1, items.shape[1], -1)
        return self.model.checked_score(users, items, self._named(others))

    def _value(self, scores: Tensor, chunk: Batch, label: float = 1.0) -> Tensor:
        negative = scores[:, 1:]
        positive = scores[:, :1].expand_as(negative)
        losses = self.model.loss(positive, negative)
        if losses.shape != negative.shape:
            raise InputError(
                f"{self.model.name}.loss must return one value per triple, of shape "
                f"{tuple(negative.shape)}; got {tuple(losses.shape)}. Take no mean or sum."
            )
        if label != 1:
            losses = label * losses + (1 - label) * self.model.loss(negative, positive)
        return (losses * chunk.shares).sum()

    def _named(self, others: Sequence[Tensor]) -> dict[str, Tensor]:
        return dict(zip(self.weights, others, strict=True))


def _leaves(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.detach().requires_grad_() for tensor in tensors]


def _gather(parts: Sequence[Tensor], chunk: Batch) -> list[Tensor]:
    users, items, *others = (part.detach() for part in parts)
    chosen = items.index_select(0, chunk.items.flatten()).view(*chunk.items.shape, -1)
    return [users.index_select(0, chunk.users), chosen, *others]


def _scatter(total: list[Tensor], chunk: Batch, rows: list[Tensor]) -> None:
    # The backward pass of `table[rows]` would sum in no fixed order.
    add_rows(total[0], chunk.users, rows[0])
    add_rows(total[1], chunk.items.flatten(), rows[1].flatten(0, 1))
    for weight, part in zip(total[2:], rows[2:], strict=True):
        weight += part


def flat(parts: Sequence[Tensor]) -> Tensor:
    """The parts as one vector, laid out like θ."""
    return torch.cat([part.flatten() for part in parts])


def pull(
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    gradients: Sequence[Tensor] | None = None,
    again: bool = False,
) -> list[Tensor]:
    """A vector-Jacobian product; zero where an output is constant or an input unused.

    With `again`, the result can be differentiated in turn.
    """
    live = [n for n, output in enumerate(outputs) if output.requires_grad]
    pulled: Sequence[Tensor | None] = [None] * len(inputs)
    if live:
        pulled = torch.autograd.grad(
            [outputs[n] for n in live],
            inputs,
            None if gradients is None else [gradients[n] for n in live],
            retain_graph=True,
            create_graph=again,
            allow_unused=True,
        )
    return [torch.zeros_like(x) if p is None else p for x, p in zip(inputs, pulled, strict=True)]
