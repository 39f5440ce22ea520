"""Adam on the whole graph, with the batches and negatives of the PyTorch path."""

from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from bench.core.arrays import Floats, Ints
from bench.core.errors import NumericalError
from bench.data.interactions import Interactions
from bench.kernels import simd
from bench.kernels.adam import Adam
from bench.kernels.compiling import inlined, kernel, prange, threaded
from bench.kernels.simd import LANES, add_scaled, dot, load, splat, store
from bench.models.bpr.derivatives import count_triples
from bench.models.lightgcn.propagation import Propagation
from bench.models.model import IterativeModel, Schedule
from bench.models.objective import Terms

_AHEAD = 2


def descend(
    model: IterativeModel[Any],
    theta: Floats,
    data: Interactions,
    schedule: Schedule,
    batches: Callable[[int], Iterator[Terms]],
) -> Floats:
    """θ after the schedule's epochs, each of which has the steps `batches(epoch)`."""
    options, n_users = model.options, data.n_users
    propagation = Propagation(data, options.layers, model.dim)
    table = simd.padded(theta.reshape(-1, model.dim))
    encoded, gradient = propagation.table(), propagation.table()
    adam, linear = Adam(table.reshape(-1), options.epsilon), None
    if model.linear_term is not None:
        linear = simd.padded(model.linear_term.reshape(-1, model.dim) / options.batches)
        linear[:n_users][data.user_degrees == 0] = 0
    for epoch in range(schedule.start, schedule.stop):
        for number, terms in enumerate(batches(epoch)):
            triples = terms.users, terms.items, terms.negatives
            propagation.apply(table, encoded)
            _gradient(encoded, n_users, *triples, numba.get_num_threads(), gradient)
            propagation.apply(gradient, gradient)
            counts = count_triples(*triples, n_users, len(table))
            _add_ridge(table, counts, options.reg / options.negatives, gradient)
            if linear is not None:
                gradient += linear
            left = 1 - (epoch + number / options.batches) / schedule.total
            adam.step(gradient.reshape(-1), options.learning_rate * schedule.rate * left)
        if not np.isfinite(adam.square.max()):
            raise NumericalError(
                f"Training {model.name} gave NaN or infinite values in epoch {epoch + 1}. "
                f"Lower {model.name}.learning_rate."
            )
    return table[:, : model.dim].reshape(-1)


@threaded
def _add_ridge(table: Floats, counts: Ints, reg: float, gradient: Floats) -> None:
    width = table.shape[1]
    for row in prange(len(table)):
        at = np.int64(row) * width
        add_scaled(gradient, at, counts[row] * reg, table, at, width)


@threaded
def _gradient(
    rows: Floats,
    n_users: int,
    users: Ints,
    items: Ints,
    negatives: Ints,
    hands: int,
    result: Floats,
) -> None:
    """The gradient of the summed BPR loss on `rows`.

    Each row belongs to one thread, which adds its triples in their order, so threads change no bit.
    """
    for at in prange(result.size // LANES):
        store(result, np.int64(at) * LANES, splat(0))
    forces = np.zeros((len(users) + 1, negatives.shape[1] + LANES), np.float32)
    for hand in prange(hands):
        first = np.searchsorted(users, n_users * np.int64(hand) // hands)
        last = np.searchsorted(users, n_users * (np.int64(hand) + 1) // hands)
        _to_users(rows, n_users, users, items, negatives, int(first), int(last), forces, result)
    for hand in prange(hands):
        _to_items(
            rows, n_users, users, items, negatives, int(np.int64(hand)), hands, forces, result
        )


@kernel
def _to_users(
    rows: Floats,
    n_users: int,
    users: Ints,
    items: Ints,
    negatives: Ints,
    first: int,
    last: int,
    forces: Floats,
    result: Floats,
) -> None:
    """Leave each pair's forces on its negatives in `forces`, followed by that on its own item."""
    width, count = rows.shape[1], negatives.shape[1]
    for pair in range(first, last):
        later = min(pair + _AHEAD, last - 1)
        simd.prefetch_row(rows, (n_users + items[later]) * width, width)
        u, i = users[pair] * width, (n_users + items[pair]) * width
        positive, pull = dot(rows, u, rows, i, width), np.float32(0)
        for slot in range(count):
            simd.prefetch_row(rows, _offset(n_users, negatives[later, slot], width), width)
            j = _offset(n_users, negatives[pair, slot], width)
            forces[pair, slot] = positive - dot(rows, u, rows, j, width)
        for at in range(pair * forces.shape[1], pair * forces.shape[1] + count, LANES):
            store(forces, at, simd.sigmoid_of_minus(load(forces, at)) * splat(1 / count))
        for slot in range(count):
            forces[pair, slot] *= negatives[pair, slot] >= 0
            j, pull = _offset(n_users, negatives[pair, slot], width), pull - forces[pair, slot]
            add_scaled(result, u, forces[pair, slot], rows, j, width)
        forces[pair, count] = pull
        add_scaled(result, u, float(pull), rows, i, width)


@kernel
def _to_items(
    rows: Floats,
    n_users: int,
    users: Ints,
    items: Ints,
    negatives: Ints,
    hand: int,
    hands: int,
    forces: Floats,
    result: Floats,
) -> None:
    width, count, n_items = rows.shape[1], negatives.shape[1], len(rows) - n_users
    low, high = n_items * hand // hands, n_items * (hand + 1) // hands
    chosen, size = np.zeros((len(users) * (count + 1) + 4 * _AHEAD + 1, 2), np.int32), 0
    own = np.empty(len(chosen), np.float32)
    for pair in range(len(users)):
        for slot in range(count + 1):
            item = negatives[pair, slot] if slot < count else items[pair]
            chosen[size, 0], chosen[size, 1], own[size] = users[pair], item, forces[pair, slot]
            size += (low <= item) & (item < high)
    for at in range(size):
        simd.prefetch_row(result, _offset(n_users, chosen[at + 4 * _AHEAD, 1], width), width)
        add_scaled(
            result, (n_users + chosen[at, 1]) * width, own[at], rows, chosen[at, 0] * width, width
        )


@inlined
def _offset(n_users: int, item: int, width: int) -> int:
    """An item's offset. A negative that does not exist stands in as item 0."""
    return (n_users + max(item, 0)) * width
