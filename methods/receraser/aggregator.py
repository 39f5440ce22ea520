"""RecEraser's attention aggregator, trained by BPR with the shard models frozen.

For a user or item with vector e_k in shard k: t_k = W_k e_k + b_k, its weight is the softmax over
k of h·relu(A t_k + c), and its final vector is the weighted sum of the t_k. Users and items share
W_k and b_k, and each have their own A, c and h. A shard that never saw a row has no say in it.

A t_k + c is linear in e_k too, so a step costs two matrix products per shard and side.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from bench import hashing
from bench.core.arrays import Floats, Ints, Mask
from bench.core.options import option
from bench.data.interactions import Interactions
from bench.kernels import simd
from bench.kernels.compiling import kernel, prange, threaded
from bench.models.bpr.model import BPR, BprOptions
from bench.models.fitted import require_finite
from bench.unlearning.sharding import Shard

_BLOCKS = 16
#: Adam's, with a short memory, as training has few steps.
_BETAS, _EPSILON = (0.7, 0.95), 1e-8


@dataclass(frozen=True)
class AggregatorOptions:
    aggregator_epochs: int = option(
        4,
        "the aggregator's passes over the data; three times as many for shards of interactions",
        at_least=1,
    )
    batches: int = option(24, "hashed batches per pass", at_least=1, at_most=65535)
    negatives: int = option(4, "the aggregator's negatives per pair", at_least=1)
    learning_rate: float = option(0.02, "first Adam rate; it falls linearly to 0", above=0)
    reg: float = option(0.012, "BPR's L2 weight on the aggregated vectors", at_least=0)
    transfer_reg: float = option(1e-5, "L2 weight on W and b", at_least=0)


@dataclass(frozen=True)
class ShardRows:
    """Every vector that a shard has for a row it saw. Rows are the users, then the items."""

    #: Padded, with a last column of ones for b. Segment 2k holds shard k's users, 2k + 1 its items.
    vectors: Floats
    segments: Ints
    #: Row r's entries are `by_row[starts[r]:starts[r + 1]]`.
    by_row: Ints
    starts: Ints
    n_users: int
    dim: int

    @classmethod
    def of(cls, shards: Sequence[Shard], seen_items: Mask, n_users: int) -> "ShardRows":
        tables, rows = [], []
        for shard, seen in zip(shards, seen_items, strict=True):
            users, items = shard.fitted.vectors()
            tables += [users[shard.votes], items[seen]]
            rows += [shard.members[shard.votes], n_users + np.flatnonzero(seen)]
        dim, owners = tables[0].shape[1], np.concatenate(rows)
        vectors = np.zeros((len(owners), simd.width_of(dim) + 1), np.float32)
        np.concatenate(tables, out=vectors[:, :dim])
        vectors[:, -1] = 1
        counts = np.bincount(owners, minlength=n_users + seen_items.shape[1])
        segments, starts = (np.append(0, np.cumsum(n)) for n in ([len(r) for r in rows], counts))
        return cls(vectors, segments, np.argsort(owners, kind="stable"), starts, n_users, dim)

    def mean(self) -> Floats:
        counts = np.diff(self.starts)
        means = np.zeros((len(counts), self.dim), np.float32)
        sums = np.add.reduceat(self.vectors[self.by_row, : self.dim], self.starts[:-1][counts > 0])
        means[counts > 0] = sums / counts[counts > 0, None]
        return means


class Attention:
    """The parameters, and the passes through them.

    `transfer[k]` is W_kᵀ with b_k as its last row, `attend[side]` is Aᵀ with c as its last row,
    and `attention[side]` is h. Padding stays zero, as its gradients are.
    """

    def __init__(self, entries: ShardRows, seed: int) -> None:
        self._entries = entries
        dim, shards = entries.dim, len(entries.segments) // 2
        half = max(1, dim // 2)
        self._width, inner = simd.width_of(dim), simd.width_of(half)
        self.transfer = np.zeros((shards, self._width + 1, self._width), np.float32)
        self.transfer[:, :dim, :dim] = np.eye(dim)
        self.attend = np.zeros((2, self._width + 1, inner), np.float32)
        self.attention = np.zeros((2, inner), np.float32)
        drawn = hashing.normal(hashing.key(seed, "attention"), np.arange(2 * (dim + 1) * half))
        drawn = drawn.reshape(2, dim + 1, half)
        self.attend[:, :dim, :half] = drawn[:, :dim] / np.sqrt(dim)
        self.attention[:, :half] = 0.1 * drawn[:, dim]
        self._hidden = simd.aligned(len(entries.vectors), self._width + inner)
        self._weights = np.empty(len(entries.vectors), np.float32)
        self._final = simd.aligned(len(entries.starts) - 1, self._width)

    @property
    def parameters(self) -> tuple[Floats, Floats, Floats]:
        return self.transfer, self.attend, self.attention

    def forward(self) -> Floats:
        """Every row's final vector, padded. The next call overwrites it."""
        entries, transfer = self._entries, self.transfer[:, None]
        folded = transfer @ self.attend[:, :-1]
        folded[:, :, -1] += self.attend[:, -1]
        maps = np.concatenate([np.repeat(transfer, 2, axis=1), folded], axis=3)
        _project(entries.vectors, entries.segments, maps.reshape(-1, *maps.shape[2:]), self._hidden)
        _combine(*self._layout, self._hidden, self.attention, self._weights, self._final)
        return self._final

    def backward(self, gradient: Floats) -> tuple[Floats, Floats, Floats]:
        """The parameters' gradients, from those of the final vectors of the last `forward`."""
        entries, width = self._entries, self._width
        of_attention = np.zeros((_BLOCKS, *self.attention.shape), np.float32)
        _spread(
            *self._layout,
            self._hidden,
            self.attention,
            self._weights,
            self._final,
            gradient,
            of_attention,
        )
        sums = np.zeros((len(entries.segments) - 1, width + 1, self._hidden.shape[1]), np.float32)
        _collect(entries.vectors, entries.segments, self._hidden, sums)
        direct, folded = np.split(sums.reshape(-1, 2, *sums.shape[1:]), [width], axis=3)
        of_transfer = (direct + folded @ self.attend[:, :-1].mT).sum(axis=1)
        of_attend = np.concatenate([self.transfer[:, None].mT @ folded, folded[:, :, -1:]], axis=2)
        return of_transfer, of_attend.sum(axis=0), of_attention.sum(axis=0)

    @property
    def _layout(self) -> tuple[Ints, Ints, int]:
        return self._entries.starts, self._entries.by_row, self._entries.n_users


def aggregate(
    entries: ShardRows, data: Interactions, options: AggregatorOptions, seed: int
) -> Floats:
    """Train from scratch with Adam, and give the final vectors of all users, then all items."""
    attention = Attention(entries, seed)
    loss = BPR(BprOptions(dim=simd.width_of(entries.dim), reg=options.reg)).objective(data)
    batches = _batches(data, options.batches, seed)
    means, squares = ([np.zeros_like(p) for p in attention.parameters] for _ in range(2))
    steps = options.aggregator_epochs * len(batches)
    # Shards are spread over the threads instead, so that their number changes no bit.
    with threadpool_limits(1, "blas"):
        for step in range(steps):
            key = hashing.key(seed, "aggregator", step // len(batches))
            terms = loss.terms(batches[step % len(batches)], options.negatives, key)
            final = attention.forward()
            gradients = attention.backward(loss.gradient(final.ravel(), terms).reshape(final.shape))
            rate = options.learning_rate * (1 - step / steps)
            for at, (value, gradient) in enumerate(
                zip(attention.parameters, gradients, strict=True)
            ):
                gradient /= len(data) / len(batches)
                if value is attention.transfer:
                    gradient += options.transfer_reg * value
                means[at] += (1 - _BETAS[0]) * (gradient - means[at])
                squares[at] += (1 - _BETAS[1]) * (gradient * gradient - squares[at])
                spread = np.sqrt(squares[at] / (1 - _BETAS[1] ** (step + 1))) + _EPSILON
                value -= rate / (1 - _BETAS[0] ** (step + 1)) * means[at] / spread
        final = attention.forward()[:, : entries.dim]
    require_finite("The aggregator", final, advice="Lower receraser.learning_rate.")
    return final


def _batches(data: Interactions, count: int, seed: int) -> list[Interactions]:
    labels = hashing.integers(hashing.key(seed, "batch"), count, data.codes).astype(np.uint16)
    ends = np.cumsum(np.bincount(labels, minlength=count))
    bare = Interactions(data.users, data.items, data.user_ids, data.item_ids)
    return [bare.take(at) for at in np.split(np.argsort(labels, kind="stable"), ends[:-1])]


@threaded
def _project(vectors: Floats, segments: Ints, maps: Floats, hidden: Floats) -> None:
    for segment in prange(len(maps)):
        start, stop = segments[segment], segments[segment + 1]
        if stop > start:
            np.dot(vectors[start:stop], maps[segment], hidden[start:stop])


@threaded
def _collect(vectors: Floats, segments: Ints, hidden: Floats, sums: Floats) -> None:
    for segment in prange(len(sums)):
        start, stop = segments[segment], segments[segment + 1]
        if stop > start:
            np.dot(vectors[start:stop].T, hidden[start:stop], sums[segment])


@kernel
def _block_rows(starts: Ints, block: int) -> tuple[int, int]:
    """Consecutive rows that hold about an equal share of the entries."""
    first = np.searchsorted(starts, starts[-1] * block // _BLOCKS)
    last = np.searchsorted(starts, starts[-1] * (block + 1) // _BLOCKS)
    return int(first), len(starts) - 1 if block == _BLOCKS - 1 else int(last)


@threaded
def _combine(
    starts: Ints,
    by_row: Ints,
    n_users: int,
    hidden: Floats,
    attention: Floats,
    weights: Floats,
    final: Floats,
) -> None:
    """`hidden` holds each entry's t, then A t + c."""
    width, inner, stride = final.shape[1], attention.shape[1], hidden.shape[1]
    for block in prange(_BLOCKS):
        first, last = _block_rows(starts, int(np.int64(block)))
        for row in range(first, last):
            side, top, whole = inner * (row >= n_users), np.float32(-np.inf), np.float32(0)
            for at in range(starts[row], starts[row + 1]):
                logit = simd.splat(0)
                for k in range(0, inner, simd.LANES):
                    z = simd.load(hidden, by_row[at] * stride + width + k)
                    logit = simd.fma(
                        simd.where_positive(z, z), simd.load(attention, side + k), logit
                    )
                weights[at] = simd.total(logit)
                top = max(top, weights[at])
            for at in range(starts[row], starts[row + 1]):
                weights[at] = np.exp(weights[at] - top)
                whole += weights[at]
            for k in range(0, width, simd.LANES):
                simd.store(final, row * width + k, simd.splat(0))
            for at in range(starts[row], starts[row + 1]):
                weights[at] /= whole
                simd.add_scaled(final, row * width, weights[at], hidden, by_row[at] * stride, width)


@threaded
def _spread(
    starts: Ints,
    by_row: Ints,
    n_users: int,
    hidden: Floats,
    attention: Floats,
    weights: Floats,
    final: Floats,
    gradient: Floats,
    of_attention: Floats,
) -> None:
    """The reverse of `_combine`: replaces `hidden` by its gradient."""
    width, inner, stride = final.shape[1], attention.shape[1], hidden.shape[1]
    for block in prange(_BLOCKS):
        first, last = _block_rows(starts, int(np.int64(block)))
        for row in range(first, last):
            side, own = inner * (row >= n_users), row * width
            sums = np.int64(block) * attention.size + side
            mean = simd.dot(gradient, own, final, own, width)
            for at in range(starts[row], starts[row + 1]):
                entry, weight = by_row[at] * stride, simd.splat(weights[at])
                of_logit = weight * simd.splat(simd.dot(gradient, own, hidden, entry, width) - mean)
                for k in range(0, width, simd.LANES):
                    simd.store(hidden, entry + k, weight * simd.load(gradient, own + k))
                for k in range(0, inner, simd.LANES):
                    z = simd.load(hidden, entry + width + k)
                    active = simd.where_positive(z, of_logit)
                    simd.store(
                        of_attention,
                        sums + k,
                        simd.fma(active, z, simd.load(of_attention, sums + k)),
                    )
                    simd.store(hidden, entry + width + k, active * simd.load(attention, side + k))
