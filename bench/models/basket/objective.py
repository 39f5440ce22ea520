"""DNNTSP's loss: each user's last basket, predicted from those before it.

An example's loss is the binary cross-entropy summed over the catalogue. Each of a user's events
has an equal share in it, and a pair's term is the share of its events.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bench.core.arrays import Floats, Ints
from bench.data.interactions import Interactions
from bench.models.basket.contents import Contents
from bench.models.basket.network import BasketEncoder, Graphs
from bench.models.objective import Curvature, Terms
from bench.models.pytorch.devices import download
from bench.models.pytorch.loss import flat, pull
from bench.models.sequence.events import EventObjective, differentiating

_USERS_PER_BLOCK = 128


@dataclass(frozen=True, eq=False)
class Examples:
    """Their loss is Σ counts × softplus(logit) − hits × logit, over `BasketEncoder.logits`."""

    graphs: Graphs
    counts: Tensor
    hits: Tensor

    @classmethod
    def of(
        cls,
        data: Interactions,
        users: Ints,
        catalogue: Floats,
        length: int,
        weights: Floats | None = None,
        lowered: tuple[Terms, float] | None = None,
    ) -> "Examples":
        """Of these ascending users, with `weights`. `lowered` takes so much off some labels."""
        contents, n_items = Contents.of_users(data, users), data.n_items
        graphs, targets = Graphs.of(contents.last(length, skipped=1)), contents.last(1)
        weights = (contents.lengths > 1) * (1.0 if weights is None else weights)
        of_nodes = weights[graphs.queries]
        others = catalogue * weights.sum() - np.bincount(graphs.items, of_nodes, n_items)
        queries, items, labels = targets.queries, targets.items, weights[targets.queries]
        if lowered:
            at = np.isin(lowered[0].users, users)
            own = np.searchsorted(users, lowered[0].users[at])
            queries, items = np.append(queries, own), np.append(items, lowered[0].items[at])
            labels = np.append(labels, -lowered[1] * (contents.lengths[own] > 1))
        nodes = graphs.find(queries, items)
        hits = np.bincount(
            np.where(nodes < 0, items, n_items + nodes), labels, n_items + len(of_nodes)
        )
        columns = np.append(others, of_nodes), hits
        return cls(graphs, *(torch.from_numpy(column.astype(np.float32)) for column in columns))

    def gradient(self, encoder: BasketEncoder) -> Tensor:
        logits = encoder.logits(self.graphs)
        errors = self.counts * logits.detach().sigmoid() - self.hits
        return flat(
            list(torch.autograd.grad(logits, encoder.parameters, errors, materialize_grads=True))
        )

    def bent(self, encoder: BasketEncoder, moves: list[Tensor], gauss_newton: bool) -> Tensor:
        """The Hessian's product with `moves`, or that of its Gauss-Newton part."""
        logits, parameters = encoder.logits(self.graphs), encoder.parameters
        shares = logits.detach().sigmoid()
        errors = (self.counts * shares - self.hits).requires_grad_()
        # Differentiating Jᵀe·v by e gives J·v, and by θ the network's own curvature.
        back = pull([logits], parameters, [errors], again=True)
        change, *own = pull(back, [errors, *parameters * (not gauss_newton)], moves)
        total = flat(pull([logits], parameters, [self.counts * shares * (1 - shares) * change]))
        return total if gauss_newton else total + flat(own)


class BasketObjective(EventObjective):
    def __init__(
        self, data: Interactions, length: int, encoder: Callable[[Floats], BasketEncoder]
    ) -> None:
        super().__init__(data)
        self._length, self._encoder = length, encoder
        self._catalogue = (data.item_degrees > 0).astype(np.float64)

    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        lowered = None if label == 1 else (terms, 1 - label)
        return self._gradient(theta, self._blocks(self.of_users(terms), terms, lowered))

    def removal_gradient(self, theta: Floats, terms: Terms) -> Floats:
        """The users' examples as they were, less their examples without these events."""
        old, new = (self._blocks(data) for data in (self.of_users(terms), self.left_by(terms)))
        return self._gradient(theta, old) - self._gradient(theta, new)

    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        blocks = self._blocks(self.of_users(terms), terms)
        return _Hessian(blocks, self._encoder(theta), weight, gauss_newton)

    def _gradient(self, theta: Floats, blocks: list[Examples]) -> Floats:
        encoder = self._encoder(theta)
        with differentiating():
            return download(sum((one.gradient(encoder) for one in blocks), 0 * encoder.theta))

    def _blocks(
        self,
        data: Interactions,
        terms: Terms | None = None,
        lowered: tuple[Terms, float] | None = None,
    ) -> list[Examples]:
        users, shares = np.flatnonzero(data.user_degrees), np.ones(data.n_users)
        if terms is not None:
            own = terms.events or data.take(data.find(terms.users, terms.items))
            shares = _events_by_user(own) / np.maximum(_events_by_user(data), 1)
        blocks = (
            users[at : at + _USERS_PER_BLOCK] for at in range(0, len(users), _USERS_PER_BLOCK)
        )
        return [
            Examples.of(data, block, self._catalogue, self._length, shares[block], lowered)
            for block in blocks
        ]


class _Hessian(Curvature):
    def __init__(
        self, blocks: list[Examples], encoder: BasketEncoder, weight: float, gauss_newton: bool
    ) -> None:
        self._blocks, self._encoder = blocks, encoder
        self._weight, self._gauss_newton = float(weight), gauss_newton

    def product(self, direction: Floats) -> Floats:
        moves = self._encoder.split(torch.tensor(direction))
        return self._sum(lambda block: block.bent(self._encoder, moves, self._gauss_newton))

    def ridge(self) -> Floats:
        """There is no regulariser, so solvers get the blocks' squared gradients to divide by."""
        return self._sum(lambda block: block.gradient(self._encoder).square())

    def _sum(self, ask: Callable[[Examples], Tensor]) -> Floats:
        with differentiating():
            return download(sum(map(ask, self._blocks), 0 * self._encoder.theta) * self._weight)


def _events_by_user(pairs: Interactions) -> Floats:
    counts = 1 + (pairs.repeats.counts if pairs.repeats else np.zeros(len(pairs)))
    return np.asarray(np.bincount(pairs.users, counts, pairs.n_users), np.float64)
