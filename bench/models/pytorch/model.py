"""The base class of PyTorch recommenders."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor

from bench import hashing
from bench.arrays import Arrays, Floats, Ints, prefixed
from bench.data.interactions import Interactions
from bench.errors import InputError
from bench.models.fitted import Fitted, require_finite
from bench.models.model import IterativeModel, Schedule
from bench.models.objective import Objective
from bench.models.pytorch.devices import computing, download, find_device, upload
from bench.models.pytorch.graph import Graph
from bench.models.pytorch.loss import Loss
from bench.models.pytorch.objective import TorchObjective
from bench.models.pytorch.states import DotState, ScorerState, tables_of
from bench.models.pytorch.training import descend
from bench.options import Range, option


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


class TorchModel(IterativeModel[TorchOptionsT]):
    """A recommender trained by autograd. As it stands, BPR matrix factorisation.

    A subclass replaces any of `weights`, `encode`, `score` and `loss`. They must draw nothing
    at random, and make new tensors on the device of their arguments.
    """

    Options: ClassVar[type[Any]] = TorchOptions
    devices = ("cpu", "cuda", "mps")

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
        return type(self).encode is not TorchModel.encode

    @property
    def torch_device(self) -> torch.device:
        return find_device(self.device, self.devices)

    @property
    def gpu_name(self) -> str | None:
        device = self.torch_device
        return torch.cuda.get_device_name(device) if device.type == "cuda" else super().gpu_name

    def is_plain_bpr(self, data: Interactions) -> bool:
        """Whether the loss is exactly BPR on dot products of the two tables."""
        kind = type(self)
        replaced = kind.score is not TorchModel.score or kind.loss is not TorchModel.loss
        return not (replaced or self.encodes or self.weights(data.n_users, data.n_items))

    def checked_score(self, users: Tensor, items: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
        """`score`, refused if its shape is wrong: that would broadcast into another loss."""
        scores = self.score(users, items, weights)
        if scores.shape != items.shape[:-1]:
            raise InputError(
                f"{self.name}.score must return one score per pair, of shape "
                f"{tuple(items.shape[:-1])}; got {tuple(scores.shape)}."
            )
        return scores

    def check(self, train: Interactions) -> None:
        _ = self.torch_device

    def memory(self, train: Interactions) -> int:
        weights = self.weights(train.n_users, train.n_items).values()
        others = sum(math.prod(weight.shape) for weight in weights)
        return super().memory(train) * (1 + self.encodes) + 4 * others

    def initial_users(self, users: Ints) -> Floats:
        return self._initial_rows("users", users)

    def train(self, data: Interactions, schedule: Schedule, start: Fitted | None = None) -> Fitted:
        values = self._initial(data) if start is None else self.parameters(start)
        with computing():
            loss = Loss(self, data, self.torch_device)
            theta = upload(values, self.torch_device)
            if len(data):
                descend(loss, theta, schedule)
            return self._state(loss, theta)

    def objective(self, data: Interactions) -> Objective:
        return TorchObjective(self, data)

    def parameters(self, fitted: Fitted) -> Floats:
        arrays = fitted.arrays()
        others = (arrays[f"weight.{name}"] for name in self.weights(*fitted.shape))
        return np.concatenate([*tables_of(arrays), *others], axis=None, dtype=np.float32)

    def with_parameters(self, theta: Floats, data: Interactions) -> Fitted:
        with computing():
            device = self.torch_device
            return self._state(Loss(self, data, device), upload(theta, device))

    def restore(self, arrays: Arrays) -> Fitted:
        if type(self).score is TorchModel.score:
            return DotState(arrays)
        return ScorerState(self, arrays)

    def _state(self, loss: Loss, theta: Tensor) -> Fitted:
        users, items, *others = map(download, loss.encode(theta))
        arrays = {"users": users, "items": items}
        arrays |= prefixed("weight", dict(zip(loss.weights, others, strict=True)))
        if self.encodes:
            users, items = map(download, loss.split(theta)[:2])
            arrays |= prefixed("table", {"users": users, "items": items})
        require_finite(self.name, *arrays.values())
        return self.restore(arrays)

    def _initial(self, data: Interactions) -> Floats:
        parts = [
            self._initial_rows("users", np.arange(data.n_users)),
            self._initial_rows("items", np.arange(data.n_items)),
        ]
        for name, weight in self.weights(data.n_users, data.n_items).items():
            purpose = hashing.key(self.seed, "torch weight", name)
            draws = hashing.normal(purpose, np.arange(math.prod(weight.shape)))
            parts.append(weight.mean + weight.std * draws)
        return np.concatenate(parts, axis=None, dtype=np.float32)

    def _initial_rows(self, table: str, rows: Ints) -> Floats:
        purpose = hashing.key(self.seed, "torch table", table)
        draws = hashing.normal(purpose, np.asarray(rows)[:, None], np.arange(self.dim))
        return (self.options.init_std * draws).astype(np.float32)
