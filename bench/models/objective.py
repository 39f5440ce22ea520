"""A model's training loss, as the methods that edit parameters need it.

The loss is a sum of one term per training pair. A pairwise model's term is the mean, over the
pair's negatives, of the triple's loss with its regulariser. Everything here is a **sum** of
terms; a method divides by the number of pairs where it wants the mean.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bench.core.arrays import Floats, Ints, frozen
from bench.core.errors import Unsupported
from bench.data.interactions import Interactions


@dataclass(frozen=True)
class Terms:
    """Pairs, ascending by user, with negatives of shape (pairs, k).

    A negative of −1 is a triple that does not exist: it adds nothing, and the mean still
    divides by k.
    """

    users: Ints
    items: Ints
    negatives: Ints
    #: For a model that reads single events: the pairs with those of their events that are meant.
    events: Interactions | None = None

    def __post_init__(self) -> None:
        for name in ("users", "items", "negatives"):
            object.__setattr__(self, name, frozen(getattr(self, name), np.int32))

    def __len__(self) -> int:
        return len(self.users)


class Curvature(ABC):
    """The Hessian of a sum of terms at fixed parameters, or its Gauss-Newton part."""

    @abstractmethod
    def product(self, direction: Floats) -> Floats:
        """H·v, laid out like θ, computed in chunks of bounded memory."""

    @abstractmethod
    def ridge(self) -> Floats:
        """The regulariser's part of H's diagonal, laid out like θ, for use as a preconditioner.

        A weight that every pair shares may add a rough figure for the loss's own curvature.
        """


class Objective(ABC):
    """The loss on `data`, which decides what can be a negative, and any graph."""

    #: Whether a term depends on the other pairs in `data`, as on a graph. If so, removing pairs
    #: changes the remaining terms too.
    coupled = False
    #: Set to its L2 weight by a model whose loss is exactly BPR on dot products of its two
    #: tables. A method with kernels of its own for that loss asks for it.
    triple_reg: float | None = None
    #: Set by a model with that loss on vectors that are linear in its tables: its L2 weight on the
    #: tables, and the share that a row of a table has in its own vector.
    linear_encoder: tuple[float, float] | None = None

    def __init__(self, data: Interactions) -> None:
        self.data = data

    def terms(self, pairs: Interactions, negatives: int, purpose: np.uint64) -> Terms:
        """The terms of `pairs`, with hashed negatives from outside each user's `data`."""
        from bench.kernels.negatives import draw_negatives

        drawn = draw_negatives(self.data, pairs.users, pairs.items, negatives, purpose)
        return Terms(pairs.users, pairs.items, drawn)

    def trained_terms(self, pairs: Interactions) -> Terms:
        """The terms of `pairs` with exactly the negatives that training drew, in all epochs."""
        raise Unsupported("the model cannot replay the negatives that it trained on")

    @abstractmethod
    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        """The gradient of the sum of `terms`, laid out like θ.

        `label` softens what the pairs say: at 0.5 a positive and its negative are equally good.
        """

    def removal_gradient(self, theta: Floats, terms: Terms) -> Floats:
        """The gradient that the loss loses when these terms' pairs are deleted.

        That is their own gradient, unless the user's other terms change too, as in a sequence.
        """
        return self.gradient(theta, terms)

    def shared_gradient(self, theta: Floats) -> Floats | None:
        """The gradient of any part of the loss that belongs to no pair, such as WMF's zeros."""
        return None

    @abstractmethod
    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        """The Hessian of `weight` × the sum of `terms`, plus that of the shared part.

        With a sample of the pairs, `weight` is one over their share. The Gauss-Newton form
        drops the second derivatives of the scores, and is never indefinite.
        """
