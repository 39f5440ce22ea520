"""The released triples of a dense user, who has most of the catalogue.

For other users these triples weigh little, and enter only the gradient. A dense user has so few
negatives that a forgotten item takes a large share of all their triples. That force fades as the
row moves, so the triples must enter the curvature too, or the step overshoots many times over.
"""

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.kernels.compiling import kernel
from bench.kernels.simd import LANES, add_scaled, dot, load, store
from bench.models.patched import PatchedTable

from .fetching import fetch
from .step import BlockSample, add_forces

#: A user who has more than this share of the catalogue is dense.
DENSE = 0.6


@kernel
def sample_released(
    items: PatchedTable,
    freed: Ints,
    kept: BlockSample,
    n_kept: int,
    retained: int,
    share: float,
    rows: Floats,
    count: int,
    sample: BlockSample,
) -> int:
    """Put a dense user's released triples into the sample, and give the sample's new size.

    They take `share` of the weight from the first `count` triples, and the gradient in rows[1]
    gains both changes.
    """
    width, features = rows.shape[1], sample.features
    added = len(features) // 2 // n_kept * n_kept
    for at in range(count + added):
        if at < count:
            change = -share * sample.weights[at]
            sample.weights[at] += change
        else:
            positive = (at - count) % n_kept
            fetch(items, freed[(at - count) * len(freed) // added], rows, 2)
            for k in range(0, width, LANES):
                gap = load(kept.features, positive * width + k) - load(rows, 2 * width + k)
                store(features, at * width + k, gap)
            sample.margins[at] = dot(rows, 0, features, at * width, width)
            sample.weights[at] = change = share * retained / added
        force = change / (1 + np.exp(sample.margins[at]))
        add_scaled(rows, width, force, features, at * width, width)
    return count + added


@kernel
def pull_released(
    items: PatchedTable,
    freed: Ints,
    kept: BlockSample,
    n_kept: int,
    released: float,
    moved: Floats,
    row: int,
    pulls: Floats,
) -> None:
    """Give each forgotten item the force that is left after a dense user has moved."""
    width = moved.shape[1]
    for place in range(n_kept):
        kept.margins[place] = dot(moved, row * width, kept.features, place * width, width)
    for at, item in enumerate(freed):
        fetch(items, item, kept.rows, 0)
        score = dot(moved, row * width, kept.rows, 0, width)
        gained = add_forces(kept.margins, kept.weights, n_kept, score, 1.0, kept.slopes)
        pulls[at, 0] -= released * gained
        pulls[at, 2] = released
        pulls[at, 3] = np.log((gained + 1e-9) / (max(0.0, 1 - gained) + 1e-9))


@kernel
def sample_leavers(
    users: PatchedTable,
    leavers: Ints,
    weights: Floats,
    margins: Floats,
    added: int,
    count: int,
    sample: BlockSample,
) -> int:
    """Put an item's released triples into its sample, and give the sample's new size.

    One triple with the same force stands for all those of a dense user. `added` are drawn, in
    proportion to the users' `weights`.
    """
    whole = 0.0
    for weight in weights:
        whole += weight
    spacing, reached, made = whole / added, 0.0, 0
    for at, user in enumerate(leavers):
        reached += weights[at]
        while made < added and (made + 0.5) * spacing < reached:
            fetch(users, user, sample.features, count + made)
            sample.margins[count + made], sample.weights[count + made] = margins[at], -spacing
            made += 1
    return count + made
