"""Hashed batches and negatives, drawn on the device that trains.

The CPU uses the compiled sampler. Other devices use tensor operations that give the same draws,
so that no pair crosses to the device twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from bench.core import hashing
from bench.data.interactions import Interactions
from bench.kernels.negatives import ATTEMPTS, draw_negatives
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
            on_host = draw_negatives(data, data.users, data.items, negatives, purpose)
            drawn = upload(on_host, self.device)
        else:
            drawn = self.negatives(negatives, purpose)
        random_keys = _below(self._pair_bits(hashing.key(seed, "torch batch", epoch)), batches)
        random_keys, order = torch.sort(random_keys.to(torch.int32), stable=True)
        for at in order.split(torch.bincount(random_keys, minlength=batches).tolist()):
            yield Batch.of(self.users[at], self.items[at], drawn.index_select(0, at))

    def negatives(self, count: int, purpose: np.uint64) -> Tensor:
        """What `draw_negatives` gives for all the pairs, by tensor operations alone."""
        n_items = self.data.n_items
        codes, gaps, starts = self._index
        slots = torch.arange(count, device=self.device)
        bits = _mix(self._pair_bits(purpose)[:, None], slots).flatten()
        users = self.users.repeat_interleave(count)
        drawn = torch.empty_like(bits)
        pending = torch.arange(len(bits), device=self.device)
        for attempt in range(ATTEMPTS + 1):
            items = _below(_mix(bits[pending], attempt) if attempt else bits, n_items)
            drawn[pending] = items
            wanted = users[pending] * n_items + items
            found = torch.searchsorted(codes, wanted).clamp(max=len(codes) - 1)
            pending = pending[codes[found] == wanted]
            if not len(pending):
                return drawn.view(-1, count)
        # Nearly everything is taken: choose among the free items, and step over the owned ones.
        users = users[pending]
        free = n_items - (starts[users + 1] - starts[users])
        rank = _below(_mix(bits[pending], 0), free)
        passed = torch.searchsorted(gaps, users * n_items + rank, right=True) - starts[users]
        drawn[pending] = torch.where(free > 0, rank + passed, -1)
        return drawn.view(-1, count)

    @cached_property
    def _index(self) -> tuple[Tensor, Tensor, Tensor]:
        """Pair codes; the same, counting only the user's free items; each user's first pair."""
        starts = upload(self.data.user_starts, self.device)
        codes = self.users * self.data.n_items + self.items
        owned_before = torch.arange(len(codes), device=self.device) - starts[self.users]
        return codes, codes - owned_before, starts

    def _pair_bits(self, purpose: np.uint64) -> Tensor:
        by_user = _mix(_signed(purpose), torch.arange(self.data.n_users, device=self.device))
        return _mix(by_user.index_select(0, self.users), self.items)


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


def _below(bits: Tensor, bound: Tensor | int) -> Tensor:
    return (_shifted(bits, 32) * bound) >> 32
