"""The base class of models that are an item table and a network, with no user table."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from bench.core import hashing
from bench.core.arrays import Floats, Ints
from bench.core.plugin import OptionsT
from bench.data.compaction import Compaction
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.model import IterativeModel, Schedule
from bench.models.pytorch.devices import computing, download, find_device, gpu_name, seeded
from bench.models.sequence.encoder import Encoder


class NetworkModel(IterativeModel[OptionsT]):
    """θ is the item table and then the network's parameters.

    Its options have `epochs`, `length` and `init_std`.
    """

    options: Any
    supports_id_draws = True
    supports_linear_term = True
    encoder_class: ClassVar[type[Encoder]] = Encoder

    @abstractmethod
    def network(self) -> nn.Module:
        """A new module, which keeps no state beside its parameters."""

    @abstractmethod
    def descend(
        self, encoder: Any, data: Interactions, schedule: Schedule, linear: Floats | None
    ) -> None:
        """Train the encoder's θ in place, on data without idle ids."""

    @property
    def epochs(self) -> int:
        return int(self.options.epochs)

    @property
    def gpu_name(self) -> str | None:
        return gpu_name(find_device(self.device, self.devices))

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
                self.descend(encoder, seen, schedule, linear)
            items[rows] = download(encoder.table)
            network[:] = download(encoder.theta[encoder.table.numel() :])
        return self.with_parameters(theta, data)

    def parameters(self, fitted: Fitted) -> Floats:
        arrays = fitted.arrays()
        return np.append(arrays["items"], arrays["network"])

    def with_parameters(self, theta: Floats, data: Interactions) -> Fitted:
        items = self.tables(theta, data)[1]
        arrays = {"items": items, "network": theta[items.size :]}
        return self.restore(arrays | {"n_users": np.array([data.n_users])})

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
            return self.encoder_class(self._new_network(), theta, self.dim, device)

    def _new_network(self) -> nn.Module:
        with seeded(self.seed, "network"):
            return self.network()

    def _initial_network(self) -> Floats:
        parts = [download(part).ravel() for part in self._new_network().parameters()]
        return np.concatenate([np.empty(0), *parts], dtype=np.float32)

    def _initial_items(self, subjects: Ints) -> Floats:
        purpose = hashing.key(self.seed, "sequence", "items")
        draws = hashing.normal(purpose, subjects[:, None], np.arange(self.dim))
        return np.asarray(self.options.init_std * draws, np.float32)
