"""The fitted states of PyTorch models: plain arrays, whatever device made them.

`users` and `items` are the vectors that are scored. A model that encodes keeps its tables too,
under `table.`; any other weights are under `weight.`.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.arrays import Arrays, Floats, Ints, frozen, under
from bench.models.fitted import Factors, Fitted, require_finite
from bench.models.pytorch.devices import computing, download, upload
from bench.models.pytorch.loss import scores_per_chunk
from bench.models.pytorch.network import Network


def tables_of(arrays: Arrays) -> tuple[Floats, Floats]:
    tables = under("table", arrays) or arrays
    return tables["users"], tables["items"]


class DotState(Factors):
    """Scores are dot products, so serving needs no PyTorch."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays["users"], arrays["items"])
        self._arrays = {name: frozen(array) for name, array in arrays.items()}

    def arrays(self) -> Arrays:
        return dict(self._arrays)


class ScorerState(Fitted):
    """Scores come from the model's own `score`, on its device."""

    def __init__(self, model: Network[Any], arrays: Arrays) -> None:
        self._model = model
        self._arrays = {name: frozen(array) for name, array in arrays.items()}

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._arrays["users"]), len(self._arrays["items"])

    def arrays(self) -> Arrays:
        return dict(self._arrays)

    def vectors(self) -> tuple[Floats, Floats]:
        users, items = self._arrays["users"], self._arrays["items"]
        return (users, items) if users.shape[1] == items.shape[1] else tables_of(self._arrays)

    def scores(self, users: Ints) -> Floats:
        # One user at a time: BLAS rounds a row by its place in a batch, and a user's scores
        # must not depend on who else was asked for.
        result = np.empty((len(users), self.shape[1]), np.float32)
        with computing(), torch.no_grad():
            user_vectors, item_vectors, _ = self._resident
            for row, user in enumerate(users):
                parts = [
                    self._score(user_vectors[int(user)].expand(len(items), -1), items)
                    for items in item_vectors.split(self._chunk)
                ]
                result[row] = np.concatenate(parts)
        return result

    def pair_scores(self, users: Ints, items: Ints) -> Floats:
        result = np.empty(len(users))
        with computing(), torch.no_grad():
            p, q, _ = self._resident
            for start in range(0, len(users), self._chunk):
                at = slice(start, start + self._chunk)
                rows = upload(users[at], p.device), upload(items[at], p.device)
                result[at] = self._score(p[rows[0]], q[rows[1]])
        return result

    def _score(self, users: Tensor, items: Tensor) -> Floats:
        scores = download(self._model.checked_score(users, items, self._resident[2]))
        require_finite(f"{self._model.name}.score", scores)
        return scores

    @cached_property
    def _chunk(self) -> int:
        return scores_per_chunk(self._model.torch_device, self._model.dim)

    @cached_property
    def _resident(self) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        device, arrays = self._model.torch_device, self._arrays
        declared = self._model.weights(*self.shape)
        weights = {
            name: upload(array, device).view(declared[name].shape)
            for name, array in under("weight", arrays).items()
        }
        return upload(arrays["users"], device), upload(arrays["items"], device), weights
