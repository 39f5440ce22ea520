"""Hashed batches and negatives, drawn on the device that trains.

The CPU uses the compiled sampler. Other devices use tensor operations that give the same draws,
so that no pair crosses to the device twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core import hashing
from bench.core.arrays import Ints
from bench.data.interactions import Interactions
from bench.kernels.keyed_negatives import RINGS, draw_keyed_negatives, ring_keys
from bench.kernels.ring import POINT_BITS
from bench.models.model import IterativeModel, Model
from bench.models.objective import Terms
from bench.models.pytorch.devices import upload


@dataclass(frozen=True)
class Batch:
    """Terms on a device."""

    users: Tensor
    #: Of shape (pairs, 1 + k): each pair's item, then its negatives.
    items: Tensor
    #: Of shape (pairs, k): each triple's share of its term, 1/k, or 0 if it does not exist.
    shares: Tensor

    @classmethod
    def of(cls, users: Tensor, items: Tensor, negatives: Tensor) -> "Batch":
        shares = (negatives >= 0).to(torch.float32) / max(1, negatives.shape[1])
        return cls(users, torch.cat([items[:, None], negatives.clamp(min=0)], dim=1), shares)

    @classmethod
    def of_terms(cls, terms: Terms, device: torch.device) -> "Batch":
        return cls.of(*(upload(a, device) for a in (terms.users, terms.items, terms.negatives)))

    def chunks(self, scores: int) -> Iterator["Batch"]:
        """Pieces with at most this many scores, or of one pair."""
        step = max(1, scores // self.items.shape[1])
        for start in range(0, len(self.users), step):
            at = slice(start, start + step)
            yield Batch(self.users[at], self.items[at], self.shares[at])


def negatives_key(seed: int, epoch: int) -> np.uint64:
    return hashing.key(seed, "torch negatives", epoch)


def batch_key(seed: int, epoch: int) -> np.uint64:
    return hashing.key(seed, "torch batch", epoch)


def trained_negatives(model: IterativeModel[Any], data: Interactions, pairs: Interactions) -> Ints:
    """The negatives that training on `data` draws for `pairs`, in all epochs."""
    rows, seed = (data, pairs.users, pairs.items), model.settled(data).seed
    keys = (negatives_key(seed, epoch) for epoch in range(model.epochs))
    return np.hstack([draw_keyed_negatives(*rows, model.options.negatives, key) for key in keys])


def batches_on_host(model: Model[Any], data: Interactions, epoch: int) -> Iterator[Terms]:
    """The batches of `Sampler.epoch`, as NumPy arrays."""
    options, rows = model.options, (data.users, data.items)
    key = negatives_key(model.seed, epoch)
    drawn = draw_keyed_negatives(data, *rows, options.negatives, key)
    subjects = data.user_ids.keys[data.users], data.item_ids.keys[data.items]
    labels = hashing.integers(batch_key(model.seed, epoch), options.batches, *subjects)
    ends = np.cumsum(np.bincount(labels, minlength=options.batches))
    for at in np.split(np.argsort(labels.astype(np.uint16), kind="stable"), ends[:-1]):
        yield Terms(data.users[at], data.items[at], drawn.take(at, axis=0))


class Sampler:
    """Keeps the pairs on a device, and deals them into each epoch's batches."""

    def __init__(self, data: Interactions, device: torch.device) -> None:
        self.data = data
        self.device = device
        self.users, self.items = upload(data.users, device), upload(data.items, device)

    def epoch(self, seed: int, epoch: int, batches: int, negatives: int) -> Iterator[Batch]:
        """Exactly `batches` batches. A pair's batch does not depend on the other pairs."""
        purpose = negatives_key(seed, epoch)
        if self.device.type == "cpu":
            data = self.data
            on_host = draw_keyed_negatives(data, data.users, data.items, negatives, purpose)
            drawn = upload(on_host, self.device)
        else:
            drawn = self.negatives(negatives, purpose)
        random_keys = _below(self._pair_bits(batch_key(seed, epoch)), batches)
        random_keys, order = torch.sort(random_keys.to(torch.int32), stable=True)
        for at in order.split(torch.bincount(random_keys, minlength=batches).tolist()):
            yield Batch.of(self.users[at], self.items[at], drawn.index_select(0, at))

    def negatives(self, count: int, purpose: np.uint64) -> Tensor:
        """What `draw_keyed_negatives` gives for all the pairs, by tensor operations alone."""
        (catalogue, starts), n_items = self._index, self.data.n_items
        size, codes = len(catalogue), self.users * n_items + self.items
        keys = torch.tensor(ring_keys(purpose).view(np.int64), device=self.device)
        rings = torch.arange(RINGS, device=self.device)[:, None]
        nodes = _point(rings, _mix(keys[:, None], self._keys[1][catalogue]))
        nodes, order = torch.sort(nodes.flatten(), stable=True)
        slots = torch.arange(count, device=self.device)
        bits = _mix(self._pair_bits(purpose)[:, None], slots).flatten()
        ring, users = bits & (RINGS - 1), self.users.repeat_interleave(count)
        places = torch.searchsorted(nodes, _point(ring, bits))
        drawn = torch.full_like(bits, -1)
        pending = torch.nonzero(starts[users + 1] - starts[users] < size).flatten()
        while len(pending):
            items = catalogue[order[ring[pending] * size + places[pending] % size] % size]
            drawn[pending] = items
            pending = pending[_among(codes, users[pending] * n_items + items)]
            places[pending] += 1
        return drawn.view(-1, count)

    @cached_property
    def _index(self) -> list[Tensor]:
        """The items that have pairs, and where each user's pairs start."""
        arrays = np.flatnonzero(self.data.item_degrees), self.data.user_starts
        return [upload(array, self.device) for array in arrays]

    @cached_property
    def _keys(self) -> list[Tensor]:
        sides = self.data.user_ids, self.data.item_ids
        return [torch.tensor(ids.keys.view(np.int64), device=self.device) for ids in sides]

    def _pair_bits(self, purpose: np.uint64) -> Tensor:
        users, items = self._keys
        by_user = _mix(_signed(purpose), users)
        return _mix(by_user.index_select(0, self.users), items.index_select(0, self.items))


def _among(ascending: Tensor, wanted: Tensor) -> Tensor:
    found = torch.searchsorted(ascending, wanted).clamp(max=len(ascending) - 1)
    return ascending[found] == wanted


def _point(ring: Tensor, bits: Tensor) -> Tensor:
    """A number that sorts by ring, and then by the point on it."""
    return ring * (1 << POINT_BITS) + _shifted(bits, 64 - POINT_BITS)


# PyTorch has no arithmetic on uint64. Signed sums and products wrap to the same bits.
def _signed(bits: int | np.uint64) -> int:
    return (int(bits) + 2**63) % 2**64 - 2**63


def _shifted(bits: Tensor, places: int) -> Tensor:
    return (bits >> places) & ((1 << (64 - places)) - 1)


def _mix(key: Tensor | int, subject: Tensor | int) -> Tensor:
    step = (subject + 1) * _signed(hashing.GOLDEN)
    bits = key + (step if isinstance(step, Tensor) else _signed(step))
    assert isinstance(bits, Tensor)
    bits = (bits ^ _shifted(bits, 30)) * _signed(hashing.FIRST)
    bits = (bits ^ _shifted(bits, 27)) * _signed(hashing.SECOND)
    return bits ^ _shifted(bits, 31)


def _below(bits: Tensor, bound: int) -> Tensor:
    return (_shifted(bits, 32) * bound) >> 32
