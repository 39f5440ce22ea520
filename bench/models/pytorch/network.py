"""What defines a PyTorch recommender: its weights, encoder, score and loss."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor

from bench.core.errors import InputError
from bench.core.options import Range, option
from bench.data.interactions import Interactions
from bench.models.model import IterativeModel
from bench.models.pytorch.devices import find_device, gpu_name
from bench.models.pytorch.graph import Graph


@dataclass(frozen=True)
class TorchOptions:
    """The options of every PyTorch model. A subclass adds its own, or changes defaults."""

    dim: int = option(
        64, "width of the user and item tables", at_least=1, at_most=4096, tune=(32, 64, 128)
    )
    epochs: int = option(20, "passes over the data", at_least=1)
    batches: int = option(
        16, "steps in an epoch, whatever the size of the data", at_least=1, at_most=65536
    )
    negatives: int = option(4, "negatives per pair, redrawn each epoch", at_least=1, at_most=1024)
    reg: float = option(
        0.01, "L2 on the rows of each triple", at_least=0, tune=Range(1e-4, 0.1, log=True)
    )
    learning_rate: float = option(
        0.03, "Adam's rate, falling to zero", above=0, tune=Range(0.003, 0.2, log=True)
    )
    epsilon: float = option(0.01, "added to Adam's divisor, for a loss that is a sum", above=0)
    init_std: float = option(0.05, "standard deviation of the initial tables", above=0)


@dataclass(frozen=True)
class Weight:
    """A parameter beside the two tables, with normal initial values."""

    shape: tuple[int, ...]
    std: float = 0.1
    mean: float = 0.0
    #: Each pair's term gains reg/2 · ‖weight‖².
    reg: float = 0.0


TorchOptionsT = TypeVar("TorchOptionsT", bound=TorchOptions)


class Network(IterativeModel[TorchOptionsT]):
    """The part of `TorchModel` that a subclass replaces, and that the loss and the states call."""

    Options: ClassVar[type[Any]] = TorchOptions
    devices = ("cpu", "cuda", "mps")
    #: Whether it keeps the `encode`, the `score` and the `loss` below, which have faster paths.
    scores_its_tables: ClassVar[bool] = True
    dot_scores: ClassVar[bool] = True
    bpr_loss: ClassVar[bool] = True
    #: Set by a model that has compiled code for the CPU.
    has_kernels: ClassVar[bool] = False
    promises: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **IterativeModel.promises,
        "scores_its_tables": ("encode",),
        "dot_scores": ("score",),
        "bpr_loss": ("loss",),
        "has_kernels": ("weights", "encode", "score", "loss"),
    }

    def weights(self, n_users: int, n_items: int) -> Mapping[str, Weight]:
        """The parameters beside the tables. Keep what belongs to one user in the user table."""
        return {}

    def encode(
        self, users: Tensor, items: Tensor, weights: Mapping[str, Tensor], graph: Graph
    ) -> tuple[Tensor, Tensor]:
        """The vectors that are scored, one per user and one per item, from the whole tables."""
        return users, items

    def score(self, users: Tensor, items: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
        """Scores of shape (...) from user and item vectors, each of shape (..., width)."""
        return (users * items).sum(dim=-1)

    def loss(self, positive: Tensor, negative: Tensor) -> Tensor:
        """One loss per triple, without the regulariser, from two tensors of scores."""
        return torch.nn.functional.softplus(negative - positive)

    @property
    def dim(self) -> int:
        return self.options.dim

    @property
    def epochs(self) -> int:
        return self.options.epochs

    @property
    def encodes(self) -> bool:
        """Whether the scored vectors differ from the tables."""
        return not self.scores_its_tables

    @property
    def torch_device(self) -> torch.device:
        return find_device(self.device, self.devices)

    @property
    def gpu_name(self) -> str | None:
        return gpu_name(self.torch_device)

    def is_plain_bpr(self, data: Interactions) -> bool:
        """Whether the loss is exactly BPR on dot products of the two tables."""
        plain = self.scores_its_tables and self.dot_scores and self.bpr_loss
        return bool(plain) and not self.weights(data.n_users, data.n_items)

    def checked_score(self, users: Tensor, items: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
        """`score`, refused if its shape is wrong: that would broadcast into another loss."""
        scores = self.score(users, items, weights)
        if scores.shape != items.shape[:-1]:
            raise InputError(
                f"{self.name}.score must return one score per pair, of shape "
                f"{tuple(items.shape[:-1])}; got {tuple(scores.shape)}."
            )
        return scores
