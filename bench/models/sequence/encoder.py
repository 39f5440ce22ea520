"""A sequence network with its item table, whose parameters are views of one flat vector."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.arrays import Array, Floats, Ints, spans
from bench.core.errors import InputError
from bench.data.histories import Histories
from bench.models.pytorch.devices import upload
from bench.models.sequence.dropout import EventKeys, hash_dropout
from bench.models.sequence.windows import Windows, query_windows

#: The most events that are encoded at once.
EVENTS_PER_BLOCK = 1 << 12


class Encoder:
    """θ is the item table, `dim` wide, and then the parameters of `network`, which it owns."""

    def __init__(self, network: nn.Module, theta: Floats, dim: int, device: torch.device) -> None:
        self._keys, self._network = EventKeys(), network.to(device)
        hash_dropout(network, self._keys)
        self.theta, self.device = upload(theta, device), device
        own = list(network.parameters())
        n_items = (len(theta) - sum(part.numel() for part in own)) // dim
        self.table = nn.Parameter(torch.empty(n_items, dim, device=device))
        self.parameters = [self.table, *own]
        for parameter, view in zip(self.parameters, self.split(self.theta), strict=True):
            parameter.data = view

    @property
    def weights(self) -> dict[str, Tensor]:
        """The network's parameters by name."""
        return dict(self._network.named_parameters())

    def split(self, flat: Tensor) -> list[Tensor]:
        """Views of a vector that is laid out like θ, one for each of `parameters`."""
        parts = flat.split([parameter.numel() for parameter in self.parameters])
        return [part.view_as(like) for part, like in zip(parts, self.parameters, strict=True)]

    def encode(self, items: Ints, bits: Array | None = None) -> Tensor:
        """A vector for each event of a block of shape (windows, events). `bits` turn dropout on."""
        self._keys.start(bits)
        if self._network.training != (bits is not None):
            self._network.train(bits is not None)
        embedded = nn.functional.embedding(upload(items, self.device), self.table)
        encoded = self._network(embedded)
        if not isinstance(encoded, Tensor) or encoded.shape != embedded.shape:
            raise InputError(
                "A sequence network must return one tensor of its input's shape, "
                f"{tuple(embedded.shape)}; got {getattr(encoded, 'shape', type(encoded).__name__)}."
            )
        return encoded

    def each_event(
        self, items: Ints, windows: Windows, bits: Array | None = None, most: int = EVENTS_PER_BLOCK
    ) -> Iterator[tuple[Ints, Tensor]]:
        """Block by block, the events of a log that these windows hold, and their vectors."""
        for _, events, real in windows.blocks(most):
            encoded = self.encode(items[events], None if bits is None else bits[events])
            kept = upload(np.flatnonzero(real), self.device)
            yield events[real], encoded.flatten(0, 1).index_select(0, kept)

    def rival_scores(self, histories: Histories, items: Ints, length: int) -> Tensor:
        """Each history's scores of its row of `items`."""
        rivals = nn.functional.embedding(upload(items, self.device), self.table)
        return (self.of_histories(histories, length)[:, None] * rivals).sum(dim=2)

    def of_histories(self, histories: Histories, length: int) -> Tensor:
        """A vector for each history, from at most its last `length` events; zero if it is empty."""
        windows, window = query_windows(histories, length)
        result = self.table.new_zeros(len(histories), self.table.shape[1])
        order = np.argsort(window)
        bounds = np.searchsorted(window[order], np.arange(len(windows.starts) + 1))
        for chosen, events, _ in windows.blocks(EVENTS_PER_BLOCK):
            encoded = self.encode(histories.items[events]).flatten(0, 1)
            queries = order[spans(bounds, chosen)]
            rows = np.repeat(np.arange(len(chosen)), np.diff(bounds)[chosen])
            lasts = rows * events.shape[1] + histories.stops[queries] - 1 - events[rows, 0]
            found = encoded.index_select(0, upload(lasts, self.device))
            result.index_copy_(0, upload(queries, self.device), found)
        return result
