"""A sequence model's loss as the methods see it, without dropout and over the whole catalogue.

A pair's term is the cross-entropy of each event in which its item is the one predicted.
"""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from bench.core.arrays import Floats
from bench.data.events import Events, among
from bench.data.interactions import Interactions
from bench.models.objective import Curvature, Terms
from bench.models.pytorch.devices import download, upload
from bench.models.pytorch.loss import flat, pull
from bench.models.sequence.encoder import EVENTS_PER_BLOCK, Encoder
from bench.models.sequence.events import EventObjective, differentiating
from bench.models.sequence.windows import training_windows

#: The most logits that are held at once.
_LOGITS = 1 << 22


class SequenceObjective(EventObjective):
    """`encoder` makes the network for a vector θ, which looks back on `length` events."""

    def __init__(self, data: Interactions, length: int, encoder: Callable[[Floats], Encoder]):
        super().__init__(data)
        self._length, self._encoder = length, encoder

    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        return self._examples(terms).gradient(self._encoder(theta), label)

    def removal_gradient(self, theta: Floats, terms: Terms) -> Floats:
        """The users' examples as they were, less their examples once the gaps have closed."""
        before, after = self.of_users(terms), self.left_by(terms)
        old, new = (_Examples(data, self._length) for data in (before, after))
        encoder = self._encoder(theta)
        return old.gradient(encoder) - new.gradient(encoder)

    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        return _Hessian(self._examples(terms), self._encoder(theta), weight, gauss_newton)

    def _examples(self, terms: Terms) -> "_Examples":
        return _Examples(self.of_users(terms), self._length, terms)


class _Examples:
    """The next-item predictions in `data`: all, or those of the items of `terms`."""

    def __init__(self, data: Interactions, length: int, terms: Terms | None = None) -> None:
        self._events = events = Events.of(data)
        counted = np.full(len(data), terms is None)
        if terms is not None:
            counted[data.find(terms.users, terms.items)] = True
        counted = counted[events.positions]
        if terms is not None and terms.events is not None:
            counted = among(events, terms.events)
        self._predicts = np.append(counted[1:], False)
        windows, so_far = training_windows(events.users, length), np.cumsum([0, *self._predicts])
        self._windows = windows.take(so_far[np.add(*windows)] > so_far[windows.starts])

    def vectors(
        self, encoder: Encoder, most: int = EVENTS_PER_BLOCK
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Block by block, the network's output for each example, and its target."""
        items, most = self._events.items, min(most, _LOGITS // len(encoder.table))
        for at, vectors in encoder.each_event(items, self._windows, most=most):
            kept = np.flatnonzero(self._predicts[at])
            chosen = vectors.index_select(0, upload(kept, encoder.device))
            yield chosen, upload(items[at[kept] + 1], encoder.device)

    def logits(
        self, encoder: Encoder, most: int = EVENTS_PER_BLOCK
    ) -> Iterator[tuple[Tensor, Tensor]]:
        for vectors, targets in self.vectors(encoder, most):
            yield vectors @ encoder.table.T, targets

    def gradient(self, encoder: Encoder, label: float = 1.0) -> Floats:
        total = torch.zeros_like(encoder.theta)
        with differentiating():
            for logits, targets in self.logits(encoder):
                total += flat(pull([_loss(logits, targets, label)], encoder.parameters))
        return download(total)


class _Hessian(Curvature):
    def __init__(
        self, examples: _Examples, encoder: Encoder, weight: float, gauss_newton: bool
    ) -> None:
        self._examples, self._encoder = examples, encoder
        self._weight, self._gauss_newton = float(weight), gauss_newton

    def product(self, direction: Floats) -> Floats:
        encoder = self._encoder
        moves, total = encoder.split(upload(direction, encoder.device)), 0 * encoder.theta
        with differentiating():
            for vectors, targets in self._examples.vectors(encoder):
                total += self._block(vectors, targets, moves)
        return download(total * self._weight)

    def _block(self, vectors: Tensor, targets: Tensor, moves: list[Tensor]) -> Tensor:
        """Autograd differentiates only the network.

        The softmax over the catalogue costs most, and takes fewer passes when derived by hand.
        """
        parameters, exact = self._encoder.parameters, not self._gauss_newton
        outputs, table, table_move = vectors.detach(), self._encoder.table.detach(), moves[0]
        shares = (outputs @ table.T).softmax(dim=1)
        slope = (shares @ table - table[targets] if exact else 0 * outputs).requires_grad_()
        # Differentiating Jᵀs·v by s gives J·v, and by θ the network's own curvature.
        back = pull([vectors], parameters, [slope], again=True)
        change, *own = pull(back, [slope, *parameters * exact], moves)
        bent = (change @ table.T).addmm_(outputs, table_move.T).mul_(shares)
        bent.addcmul_(shares, bent.sum(dim=1, keepdim=True), value=-1)
        by_outputs, by_table = bent @ table, bent.T @ outputs
        if exact:
            errors = shares.scatter_add_(1, targets[:, None], -shares.new_ones(len(targets), 1))
            by_outputs.addmm_(errors, table_move)
            by_table.addmm_(errors.T, change)
        pulled = pull([vectors], parameters, [by_outputs])
        total = flat([pulled[0] + by_table, *pulled[1:]])
        return total + flat(own) if exact else total

    def ridge(self) -> Floats:
        """There is no regulariser, so solvers get the empirical Fisher diagonal to divide by.

        The gradients of different examples nearly cancel in a block's square, which therefore
        stands for the sum of their squares.
        """
        total = torch.zeros_like(self._encoder.theta)
        with differentiating():
            for logits, targets in self._examples.logits(self._encoder, EVENTS_PER_BLOCK // 4):
                total += flat(pull([_loss(logits, targets)], self._encoder.parameters)).square()
        return download(total * self._weight)


def _loss(logits: Tensor, targets: Tensor, label: float = 1.0) -> Tensor:
    """At a label of 0.5 the target is as good as any other item, and the aim is uniform."""
    sure, right = 2 * label - 1, logits.gather(1, targets[:, None])[:, 0]
    return (logits.logsumexp(dim=1) - sure * right - (1 - sure) * logits.mean(dim=1)).sum()
