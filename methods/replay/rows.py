"""Each touched row's change, followed through the epochs of training."""

from typing import NamedTuple

import numpy as np

from bench.core.arrays import Array, Floats, Ints
from bench.kernels.compiling import inlined, kernel
from bench.kernels.draws import mix
from bench.kernels.graph import PairIndex, items_of, users_of
from bench.models.steps import NEGATIVE, SIGN, USER

from .curvature import MovingRow, Sample, new_sample, pull_back, sample_for_item, sample_for_user
from .kicks import Kicks, kick
from .pool import Pool, count_triples, softness
from .snapshots import Snapshots, Timeline, correct

#: The fewest and the most sampled triples of a row in one epoch.
_FEWEST, _MOST = 16, 1024
#: A sampling error fades about this much faster than the regulariser alone would make it.
_FADING = 1.5


class Effort(NamedTuple):
    reg: float
    response: float
    samples: int


class _Pull(NamedTuple):
    """What holds one row: its regulariser, how far its partners give way, and samples per epoch."""

    ridge: float
    give: float
    counts: Ints


class Task(NamedTuple):
    """All that a request's rows read. The first `n_users` of `rows` are users, the rest items."""

    rows: Ints
    n_users: int
    graph: PairIndex
    tables: tuple[Snapshots, Snapshots]
    kicks: Kicks
    timeline: Timeline
    pool: Pool
    settings: Effort
    key: np.uint64


@kernel
def follow(task: Task, first: int, stride: int, changes: Floats, snapshots: Array) -> None:
    """For every `stride`-th row from `first`, write its final change and correct its snapshots."""
    graph, width, settings = task.graph, changes.shape[1], task.settings
    marks = np.zeros(max(len(graph.user_starts), len(graph.item_starts)), np.uint8)
    sample, work = new_sample(_MOST, width), np.empty(3 * width, np.float32)
    spans = task.timeline.spans
    # Even without a regulariser a partner moves only so far, in about half of training's time.
    floor = 2 / spans.sum()
    for at in range(first, len(task.rows), stride):
        number, is_user = task.rows[at], at < task.n_users
        partners = items_of(graph, number) if is_user else users_of(graph, number)
        if is_user and not len(partners):
            continue
        triples = count_triples(number, is_user, partners, task.pool)
        give = settings.response * softness(is_user, partners, task.pool, settings.reg, floor)
        counts = _sample_sizes(spans, settings.reg * triples, triples, settings.samples)
        row, pull = (
            MovingRow(number, is_user, partners, marks),
            _Pull(settings.reg * triples, give, counts),
        )
        _mark(row, task.kicks, at, 1)
        # With the default width as a constant, the compiler unrolls every loop over a row.
        if width == 64:
            _follow_row(task, at, row, pull, sample, work, changes[at], snapshots[at], 64)
        else:
            _follow_row(task, at, row, pull, sample, work, changes[at], snapshots[at], width)
        _mark(row, task.kicks, at, 0)


@inlined
def _mark(row: MovingRow, kicks: Kicks, at: int, value: int) -> None:
    """Mark the partners, and the lost partners that meet the row in the triples that come.

    Kicks cover those triples, so samples must leave them out.
    """
    triples = kicks.triples
    for partner in row.partners:
        row.marks[partner] = value
    for triple in kicks.order[kicks.starts[at] : kicks.starts[at + 1]]:
        if triples[triple, SIGN] > 0 and (row.is_user or triples[triple, NEGATIVE] == row.number):
            row.marks[triples[triple, NEGATIVE if row.is_user else USER]] = value


@inlined
def _follow_row(
    task: Task,
    at: int,
    row: MovingRow,
    pull: _Pull,
    sample: Sample,
    work: Floats,
    change: Floats,
    stored: Array,
    width: int,
) -> None:
    """An epoch's kicks come at its middle, and are pulled back until the next one's."""
    _, _, graph, tables, kicks, timeline, pool, settings, key = task
    coming, stop = kicks.starts[at], kicks.starts[at + 1]
    scales = tables[0].scales if row.is_user else tables[1].scales
    for epoch in range(len(pull.counts)):
        coming = kick(
            row, kicks, coming, stop, epoch, tables, timeline, settings.reg, change, work, width
        )
        for column in range(width):
            work[column] = change[column]
        snapshot, count = timeline.nearest[epoch], pull.counts[epoch]
        bits = mix(mix(key, 2 * row.number + row.is_user), epoch)
        if row.is_user:
            size = sample_for_user(row, tables, snapshot, pool, bits, count, width, sample)
        else:
            size = sample_for_item(row, graph, tables, snapshot, pool, bits, count, width, sample)
        pull_back(change, sample, size, timeline.spans[epoch], pull.ridge, pull.give, width)
        if timeline.taken[epoch]:
            before = work if epoch + 1 < len(pull.counts) else change
            correct(stored, snapshot, scales[snapshot], before, change, bits, width)


@kernel
def _sample_sizes(spans: Floats, ridge: float, triples: float, samples: int) -> Ints:
    """Most samples go to the epochs whose errors do not fade before training ends."""
    shares, left, whole = np.empty(len(spans)), 0.0, 0.0
    for epoch in range(len(spans) - 1, -1, -1):
        shares[epoch] = spans[epoch] * np.exp(-_FADING * ridge * left)
        left, whole = left + spans[epoch], whole + shares[epoch]
    counts = np.empty(len(spans), np.int64)
    for epoch, share in enumerate(shares):
        counts[epoch] = max(_FEWEST, int(min(samples * share / whole, triples, _MOST)))
    return counts
