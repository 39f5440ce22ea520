"""How far a model moved from the original towards its twin."""

from dataclasses import dataclass

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats, Ints
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.measures.findings import Findings
from bench.models.fitted import Fitted

NAMES = ("influence_removed", "twin_gap_closed", "neighbour_gap_closed")
#: The size of the fixed samples of retained pairs.
SAMPLE = 20_000


def centred(fitted: Fitted, pairs: Interactions) -> Floats:
    """Each pair's score less its user's mean score over the catalogue."""
    users, row = np.unique(pairs.users, return_inverse=True)
    return fitted.pair_scores(pairs.users, pairs.items) - fitted.mean_scores(users)[row]


def gap_closed(original: Floats, twin: Floats, unlearned: Floats) -> float | None:
    """1 − ‖m − t‖ / ‖o − t‖; None where the original and the twin agree."""
    gap = np.square(original - twin).sum()
    return None if gap == 0 else float(1 - np.sqrt(np.square(unlearned - twin).sum() / gap))


def influence_removed(
    original: Floats, twin: Floats, unlearned: Floats, signed: bool = False
) -> float | None:
    """1 − mean(m − t) / mean(o − t); None if mean(o − t) is within two standard errors of 0.

    A rating can pull a score either way, so with `signed` we multiply each difference by the sign
    of the deletion's effect. A single pair has no standard error, and only needs an effect.
    """
    turn = np.sign(original - twin) if signed else 1.0
    effect, left = turn * (original - twin), turn * (unlearned - twin)
    error = effect.std(ddof=1) / np.sqrt(len(effect)) if len(effect) > 1 else 0.0
    return None if abs(effect.mean()) <= 2 * error else float(1 - left.mean() / effect.mean())


def sample_of(data: Interactions, positions: Ints, seed: int) -> Interactions:
    """A fixed, hashed sample of the pairs at these ascending positions."""
    if len(positions) > SAMPLE:
        random_keys = hashing.draw(
            hashing.key(seed, "sample"), data.users[positions], data.items[positions]
        )
        positions = np.sort(positions[np.argpartition(random_keys, SAMPLE)[:SAMPLE]])
    return data.take(positions)


@dataclass(frozen=True)
class Gaps:
    """The pairs on which the gaps of one request are taken."""

    forgotten: Interactions
    neighbours: Interactions

    @classmethod
    def of(cls, request: Request, seed: int) -> "Gaps":
        train, pairs = request.train, request.pairs
        near = (pairs.user_degrees > 0)[train.users] | (pairs.item_degrees > 0)[train.items]
        near[request.positions] = False
        return cls(pairs, sample_of(train, np.flatnonzero(near), seed))

    def measure(
        self, original: Fitted, twin: Fitted, unlearned: Fitted, explicit: bool, found: Findings
    ) -> None:
        o, t, m = (centred(state, self.forgotten) for state in (original, twin, unlearned))
        found.set(
            "influence_removed",
            influence_removed(o, t, m, explicit),
            "the forgotten pairs' mean effect is within two standard errors of 0",
        )
        agree = "the original and its twin score these pairs alike"
        found.set("twin_gap_closed", gap_closed(o, t, m), agree)
        o, t, m = (centred(state, self.neighbours) for state in (original, twin, unlearned))
        lonely = "no retained pair shares a user or an item with the forgotten ones"
        found.set("neighbour_gap_closed", gap_closed(o, t, m), agree if len(o) else lonely)
