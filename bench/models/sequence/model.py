"""The base class of sequence models."""

from abc import abstractmethod
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import nn

from bench.core import hashing
from bench.core.arrays import Arrays, Floats, Ints
from bench.core.errors import InputError
from bench.data.compaction import Compaction
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.model import IterativeModel, Schedule
from bench.models.objective import Objective
from bench.models.pytorch.devices import (
    computing,
    download,
    draws_from_torch,
    find_device,
    gpu_name,
    seeded,
)
from bench.models.sequence.encoder import Encoder
from bench.models.sequence.objective import SequenceObjective
from bench.models.sequence.options import SequenceOptions
from bench.models.sequence.state import SequenceState
from bench.models.sequence.training import descend

SequenceOptionsT = TypeVar("SequenceOptionsT", bound=SequenceOptions)


class SequenceModel(IterativeModel[SequenceOptionsT]):
    """Predicts the next item from the items so far. A subclass writes `network`.

    The harness embeds the items, ties the output to the same table, and trains on softmax
    cross-entropy. θ is the item table and then the network's parameters; there is no user table.
    """

    Options: ClassVar[type[Any]] = SequenceOptions
    devices = ("cpu", "cuda", "mps")
    history = "sequence"
    supports_id_draws = True
    supports_linear_term = True

    @abstractmethod
    def network(self) -> nn.Module:
        """A new module from item vectors of shape (windows, events, dim) to the same shape.

        The output at an event must depend on no later event, and there are at most
        `options.length` events. Its `nn.Dropout` layers are given hashed masks. It must keep no
        state beside its parameters.
        """

    @property
    def dim(self) -> int:
        return self.options.dim

    @property
    def epochs(self) -> int:
        return self.options.epochs

    @property
    def gpu_name(self) -> str | None:
        return gpu_name(find_device(self.device, self.devices))

    def check(self, train: Interactions) -> None:
        if train.times is None:
            raise InputError(
                f"{self.name} is a sequence model, and this data has no order. For your own file, "
                "name its time column with file.time, or set file.ordered=true if the items are "
                "in the order in which they happened."
            )
        length = min(self.options.length, 4)
        with computing(), torch.no_grad():
            encoded = self._probe().encode(np.array([[0] * length, [0] * (length - 1) + [1]]))
        if not torch.allclose(encoded[0, :-1], encoded[1, :-1], atol=1e-4):
            raise InputError(
                f"The network of {self.name} sees later events, so it could read off the item "
                "that it must predict. Give its attention a causal mask."
            )

    def has_twin(self, train: Interactions) -> bool:
        items = np.zeros((2, min(self.options.length, 3)), np.int64)
        encoder = self._probe(torch.device("cpu"))
        return not draws_from_torch(lambda: encoder.encode(items, items.astype(np.uint64)))

    def memory(self, train: Interactions) -> int:
        return 4 * (self.dim * train.n_items + len(self._initial_network()))

    def initial_users(self, users: Ints) -> Floats:
        return np.zeros((len(users), self.dim), np.float32)

    def train(self, data: Interactions, schedule: Schedule, start: Fitted | None = None) -> Fitted:
        initial = self._initial_items(self.subjects(data.item_ids))
        theta = (
            np.append(initial, self._initial_network()) if start is None else self.parameters(start)
        )
        items, network = self.tables(theta, data)[1], theta[initial.size :]
        # Items without pairs are outside the catalogue, and keep their start.
        kept = Compaction.of(data)
        rows, seen = kept.items, kept.after
        items[data.item_degrees == 0] = initial[data.item_degrees == 0]
        if (linear := self.linear_term) is not None:
            linear = np.append(self.tables(linear, data)[1][rows], linear[initial.size :])
        if len(data):
            with computing(), seeded(self.seed, "training", schedule.start):
                encoder = self.encoder(np.append(items[rows], network))
                descend(self, encoder, seen, schedule, linear)
            items[rows] = download(encoder.table)
            network[:] = download(encoder.theta[encoder.table.numel() :])
        return self.with_parameters(theta, data)

    def objective(self, data: Interactions) -> Objective:
        return SequenceObjective(data, self.options.length, self.encoder)

    def parameters(self, fitted: Fitted) -> Floats:
        assert isinstance(fitted, SequenceState)
        return fitted.theta()

    def with_parameters(self, theta: Floats, data: Interactions) -> Fitted:
        items = self.tables(theta, data)[1]
        arrays = {"items": items, "network": theta[items.size :]}
        return self.restore(arrays | {"n_users": np.array([data.n_users])})

    def restore(self, arrays: Arrays) -> Fitted:
        return SequenceState(arrays, self.options.length, self.encoder)

    def select_rows(self, fitted: Fitted, users: Ints, items: Ints) -> Fitted:
        arrays = fitted.arrays()
        kept = {"items": arrays["items"][items], "n_users": np.array([len(users)])}
        return self.restore(arrays | kept)

    def tensor_sizes(self, data: Interactions) -> list[int]:
        own = (part.numel() for part in self._new_network().parameters())
        return [0, data.n_items * self.dim, *own]

    def encoder(self, theta: Floats, device: torch.device | None = None) -> Encoder:
        """The network with a copy of these parameters, on the model's device or on `device`."""
        device = device or find_device(self.device, self.devices)
        with computing():
            return Encoder(self._new_network(), theta, self.dim, device)

    def _probe(self, device: torch.device | None = None) -> Encoder:
        """The untrained network, with a catalogue of two items."""
        items = self._initial_items(np.arange(2)) / self.options.init_std
        return self.encoder(np.append(items, self._initial_network()), device)

    def _new_network(self) -> nn.Module:
        with seeded(self.seed, "network"):
            return self.network()

    def _initial_network(self) -> Floats:
        parts = [download(part).ravel() for part in self._new_network().parameters()]
        return np.concatenate([np.empty(0), *parts], dtype=np.float32)

    def _initial_items(self, subjects: Ints) -> Floats:
        purpose = hashing.key(self.seed, "sequence", "items")
        draws = hashing.normal(purpose, subjects[:, None], np.arange(self.dim))
        return (self.options.init_std * draws).astype(np.float32)
