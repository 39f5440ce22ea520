"""Gradients and Hessian-vector products of the BPR loss.

For a triple let d = q_i − q_j, x = p·d and s = σ(−x). Along a direction v, x changes by
x' = v_p·d + p·v_d. The gradient and the product both have the form

    user row += a·d + b·v_d,    positive's row += a·p + b·v_p,    negative's row −= the same,

the gradient with a = −s and b = 0, the product with a = s(1 − s)·x' and b = −s. Gauss-Newton
drops b. The regulariser adds a multiple of each row, by how many triples it is in.
"""

from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Array, Floats, Ints, Mask
from bench.data.interactions import Interactions
from bench.kernels import simd
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.simd import LANES, fma, load, splat, store
from bench.models.bpr.ordering import Epoch
from bench.models.objective import Curvature, Objective, Terms

if TYPE_CHECKING:
    from bench.models.bpr.model import BPR

_GRADIENT, _GAUSS_NEWTON, _HESSIAN = range(3)
_BATCH = 8
_CHOSEN = 1024
_MOST_BLOCKS = 8


class BprObjective(Objective):
    def __init__(self, model: "BPR", data: Interactions) -> None:
        super().__init__(data)
        self._model = model
        self.triple_reg = model.options.reg

    def trained_terms(self, pairs: Interactions) -> Terms:
        # A pair's draws depend on its user's items alone.
        model, own = self._model, self.data.take(self.data.of_users(np.unique(pairs.users)))
        plan, drawn = Epoch(own, model.groups(own), model.options.negatives), []
        at = own.find(pairs.users, pairs.items)
        for epoch in range(model.epochs):
            plan.arrange(*model.keys(epoch))
            drawn.append(plan.negatives_by_pair()[at])
        return Terms(pairs.users, pairs.items, np.hstack(drawn))

    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        triples = _Triples(self._model, self.data, theta, terms, 1.0, _GRADIENT)
        return triples.accumulate(triples.rows, label)

    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        mode = _GAUSS_NEWTON if gauss_newton else _HESSIAN
        return _Triples(self._model, self.data, theta, terms, weight, mode)


class _Triples(Curvature):
    """Sums over triples in blocks of whole users, each with an item table of its own.

    The blocks follow from the number of triples alone, and are added up in order, so threads
    change no bit. Memory beyond the triples is at most eight item tables.
    """

    def __init__(
        self,
        model: "BPR",
        data: Interactions,
        theta: Floats,
        terms: Terms,
        weight: float,
        mode: int,
    ) -> None:
        self._dim, self._n_users, self._terms, self._mode = model.dim, data.n_users, terms, mode
        self.rows = self._padded(theta)
        self._scale = weight / max(1, terms.negatives.shape[1])
        counts = _count(terms.users, terms.items, terms.negatives, data.n_users, len(self.rows))
        self._ridge = (counts * (model.options.reg * self._scale)).astype(np.float32)
        # A block pays for its item table only if it has many triples per item.
        worth = max(1, terms.negatives.size // (32 * data.n_items))
        blocks = min(_MOST_BLOCKS, 1 << (worth.bit_length() - 1))
        firsts = terms.users[np.arange(1, blocks) * len(terms) // blocks]
        self._bounds = np.concatenate([[0], np.searchsorted(terms.users, firsts), [len(terms)]])
        self._partial = simd.aligned(blocks, data.n_items, self.rows.shape[1])

    def product(self, direction: Floats) -> Floats:
        return self.accumulate(self._padded(direction), 1.0)

    def ridge(self) -> Floats:
        return np.repeat(self._ridge, self._dim)

    def accumulate(self, direction: Floats, label: float) -> Floats:
        terms, result = self._terms, simd.aligned(*self.rows.shape)
        _accumulate(
            self.rows, direction, self._n_users, terms.users, terms.items, terms.negatives,
            self._bounds, self._mode, label, self._scale, self._ridge, self._partial, result,
        )  # fmt: skip
        return result[:, : self._dim].reshape(-1)

    def _padded(self, flat: Floats) -> Floats:
        return simd.padded(flat.reshape(-1, self._dim))


@kernel
def _count(users: Ints, items: Ints, negatives: Ints, n_users: int, n_rows: int) -> Array:
    counts = np.zeros(n_rows, np.int64)
    for pair in range(len(users)):
        for slot in range(negatives.shape[1]):
            if negatives[pair, slot] >= 0:
                counts[np.uint64(users[pair])] += 1
                counts[np.uint64(n_users + items[pair])] += 1
                counts[np.uint64(n_users + negatives[pair, slot])] += 1
    return counts


@threaded
def _accumulate(
    rows: Floats,
    direction: Floats,
    n_users: int,
    users: Ints,
    items: Ints,
    negatives: Ints,
    bounds: Ints,
    mode: int,
    label: float,
    scale: float,
    ridge: Floats,
    partial: Floats,
    result: Floats,
) -> None:
    width = rows.shape[1]
    moves = np.empty(len(rows), np.bool_)
    for row in prange(len(rows)):
        at = np.int64(row) * width
        moves[row] = mode == _GRADIENT or simd.dot(direction, at, direction, at, width) != 0
        for chunk in range(width // LANES):
            k = at + chunk * LANES
            store(result, k, splat(ridge[row]) * load(direction, k))
    for block in prange(len(partial)):
        part = slice(bounds[block], bounds[block + 1])
        _sum_block(
            rows, direction, n_users, users[part], items[part], negatives[part], moves, mode,
            label, scale, result, partial[block],
        )  # fmt: skip
    for item in prange(partial.shape[1]):
        for block in range(len(partial)):
            source = (block * partial.shape[1] + np.int64(item)) * width
            simd.add_scaled(result, (n_users + np.int64(item)) * width, 1.0, partial, source, width)


@kernel
def _sum_block(
    rows: Floats,
    direction: Floats,
    n_users: int,
    users: Ints,
    items: Ints,
    negatives: Ints,
    moves: Mask,
    mode: int,
    label: float,
    scale: float,
    user_sums: Floats,
    item_sums: Floats,
) -> None:
    """Collect the triples that the direction touches, and sum them a batch at a time."""
    width = rows.shape[1]
    for at in range(item_sums.size // LANES):
        store(item_sums, at * LANES, splat(0))
    chosen, scratch = np.empty((_CHOSEN + 1, 3), np.int64), np.zeros((2, _BATCH), np.float32)
    size = 0
    for pair in range(len(users)):
        u, i = np.uint64(users[pair]), np.uint64(n_users + items[pair])
        for slot in range(negatives.shape[1]):
            j, end = n_users + negatives[pair, slot], np.uint64(size)
            chosen[end, 0], chosen[end, 1], chosen[end, 2] = u, i, j
            size += (j >= n_users) & (moves[u] | moves[i] | moves[np.uint64(j)])
            if size == _CHOSEN or (pair == len(users) - 1 and slot == negatives.shape[1] - 1):
                # With the default width as a constant, the compiler unrolls the loops over a row.
                if width == 64:
                    _sum(
                        rows,
                        direction,
                        user_sums,
                        item_sums,
                        64,
                        n_users,
                        chosen,
                        size,
                        mode,
                        label,
                        scale,
                        scratch,
                    )
                else:
                    _sum(
                        rows,
                        direction,
                        user_sums,
                        item_sums,
                        width,
                        n_users,
                        chosen,
                        size,
                        mode,
                        label,
                        scale,
                        scratch,
                    )
                size = 0


@inlined
def _sum(
    rows: Floats,
    v: Floats,
    user_sums: Floats,
    item_sums: Floats,
    width: int,
    n_users: int,
    chosen: Ints,
    size: int,
    mode: int,
    label: float,
    scale: float,
    scratch: Floats,
) -> None:
    """A batch at a time: margins and their changes, then a and b for all at once, then the sums.

    Items come in no order, so their rows are fetched ahead.
    """
    first_item = n_users * width
    for first in range(0, size, _BATCH):
        count = min(_BATCH, size - first)
        for triple in range(count):
            u, i, j = _offsets(chosen, first + triple, width)
            simd.prefetch_row(item_sums, i - first_item, width)
            simd.prefetch_row(item_sums, j - first_item, width)
            x = by_user = by_items = splat(0)
            for chunk in range(width // LANES):
                k = chunk * LANES
                p, d = load(rows, u + k), load(rows, i + k) - load(rows, j + k)
                x = fma(p, d, x)
                if mode != _GRADIENT:
                    by_user = fma(load(v, u + k), d, by_user)
                    by_items = fma(p, load(v, i + k) - load(v, j + k), by_items)
            scratch[0, triple], scratch[1, triple] = simd.total(by_user + by_items), simd.total(x)
        for k in range(0, _BATCH, LANES):
            s = simd.sigmoid_of_minus(load(scratch, _BATCH + k))
            a = splat(1 - label) - s if mode == _GRADIENT else s * (splat(1) - s) * load(scratch, k)
            store(scratch, k, a * splat(scale))
            store(scratch, _BATCH + k, s * splat(-scale))
        for triple in range(count):
            _, i, j = _offsets(chosen, min(first + triple + _BATCH, size - 1), width)
            simd.prefetch_row(rows, i, width)
            simd.prefetch_row(rows, j, width)
            simd.prefetch_row(v, i, width)
            simd.prefetch_row(v, j, width)
            u, i, j = _offsets(chosen, first + triple, width)
            a, b = splat(scratch[0, triple]), splat(scratch[1, triple])
            for chunk in range(width // LANES):
                k = chunk * LANES
                on_user = fma(a, load(rows, i + k) - load(rows, j + k), load(user_sums, u + k))
                on_items = a * load(rows, u + k)
                if mode == _HESSIAN:
                    on_user = fma(b, load(v, i + k) - load(v, j + k), on_user)
                    on_items = fma(b, load(v, u + k), on_items)
                store(user_sums, u + k, on_user)
                store(item_sums, i - first_item + k, load(item_sums, i - first_item + k) + on_items)
                store(item_sums, j - first_item + k, load(item_sums, j - first_item + k) - on_items)


@inlined
def _offsets(chosen: Ints, triple: int, width: int) -> tuple[int, int, int]:
    at = np.uint64(triple)
    return chosen[at, 0] * width, chosen[at, 1] * width, chosen[at, 2] * width
