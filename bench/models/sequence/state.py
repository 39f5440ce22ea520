"""The fitted state of a sequence model: plain arrays, whatever device made them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch

from bench.core.arrays import Arrays, Floats, Ints, frozen
from bench.data.histories import Histories
from bench.models.fitted import SCORES_PER_CHUNK
from bench.models.given import HistoryState
from bench.models.pytorch.devices import computing, download
from bench.models.sequence.encoder import Encoder


class SequenceState(HistoryState):
    """A score is the dot product of an item's vector and the history's encoding.

    An empty history scores every item 0. `encoder` makes the network for a vector θ.
    """

    history = "sequence"

    def __init__(self, arrays: Arrays, length: int, encoder: Callable[[Floats], Encoder]) -> None:
        self._arrays = {name: frozen(array) for name, array in arrays.items()}
        self._items, self._length, self._make_encoder = self._arrays["items"], length, encoder

    @property
    def shape(self) -> tuple[int, int]:
        return int(self._arrays["n_users"][0]), len(self._items)

    def arrays(self) -> Arrays:
        return dict(self._arrays)

    def theta(self) -> Floats:
        return np.append(self._items, self._arrays["network"])

    def scores_given(self, histories: Histories) -> Floats:
        return self._encoded(histories) @ self._items.T

    def candidates_given(self, histories: Histories, items: Ints) -> tuple[Floats, Floats]:
        vectors, scores = self._encoded(histories), np.empty(items.shape)
        step = max(1, SCORES_PER_CHUNK // max(1, items.shape[1] * vectors.shape[1]))
        for at in (slice(start, start + step) for start in range(0, len(items), step)):
            scores[at] = np.einsum("nd,nkd->nk", vectors[at], self._items[items[at]], dtype=float)
        return scores, np.einsum("nd,d->n", vectors, self._items.mean(axis=0, dtype=np.float64))

    def space_given(self, history: Histories) -> tuple[Floats, Floats]:
        return self._encoded(history)[0], self._items

    def _encoded(self, histories: Histories) -> Floats:
        with computing(), torch.no_grad():
            return download(self._encoder.of_histories(histories, self._length))

    @cached_property
    def _encoder(self) -> Encoder:
        return self._make_encoder(self.theta())
