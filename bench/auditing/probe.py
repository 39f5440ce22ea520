"""One model of the pool, as an attack sees it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bench.auditing.accounts import item_space, ridge_fits, user_space
from bench.auditing.design import Target
from bench.core.arrays import Floats, Ints
from bench.data.histories import Inputs
from bench.models.fitted import SCORES_PER_CHUNK, Fitted
from bench.models.given import given
from bench.models.model import Model

#: For up to so many users, the state's whole rows of scores are read, as for a recommendation.
_FEW_USERS = 512


@dataclass(frozen=True, eq=False)
class Probe:
    """A state that is under attack, and what the attacker knows."""

    state: Fitted
    target: Target
    #: The recipe that the state was trained with.
    model: Model[Any]
    _shapes: Callable[[], Mapping[str, tuple[int, ...]]]

    @property
    def shapes(self) -> Mapping[str, tuple[int, ...]]:
        """Those of the arrays in a plain state of that recipe, by their names."""
        return self._shapes()

    def of(self, state: Fitted) -> "Probe":
        """The same for another state, such as one that the attack has made."""
        return replace(self, state=state)

    @cached_property
    def scorer(self) -> Fitted:
        """The state, given the users' histories if it reads any."""
        return given(self.state, self.target.inputs)

    def scores(self, users: Ints, items: Ints) -> Floats:
        """Standardised scores of the shape of `items`, which has a row of items for each user.

        Each user's scores of the catalogue have mean 0 and variance 1, so that no change of scale
        or offset hides anything. A model that reads a history gets that of a row's first item.
        """
        state, reference = self.scorer, self.target.reference
        if self.state.history:
            both = np.hstack([items, np.broadcast_to(reference, (len(users), len(reference)))])
            found = state.rival_scores(users, both)
            return standardised(found[:, : items.shape[1]], found[:, items.shape[1] :])
        distinct, row = np.unique(users, return_inverse=True)
        usual: Floats
        if state.dot_scores:
            vectors = state.vectors()
            usual = vectors[0][distinct] @ vectors[1][reference].T
            own = np.einsum("nd,nkd->nk", vectors[0][users], vectors[1][items])
        elif len(distinct) <= _FEW_USERS:
            usual, own = np.empty((len(distinct), len(reference))), np.empty(items.shape)
            for chunk, scores in state.score_chunks(distinct):
                at = np.flatnonzero((row >= chunk.start) & (row < chunk.stop))
                usual[chunk] = scores[:, reference]
                own[at] = scores[row[at, None] - chunk.start, items[at]]
        else:
            usual = state.rival_scores(distinct, np.tile(reference, (len(distinct), 1)))
            own = state.rival_scores(users, items)
        return standardised(own, usual, row)

    @cached_property
    def pair_scores(self) -> Floats:
        """The target's standardised scores; less `item_levels`, unless a whole row is forgotten."""
        target, pairs = self.target, self.target.pairs
        levels = self.item_levels[pairs.items] * ~(target.whole_user | target.whole_item)
        found: Floats = self.scores(pairs.users, pairs.items[:, None])[:, 0] - levels
        return found

    @cached_property
    def item_levels(self) -> Floats:
        """Each item's mean standardised score, which varies with the seed and blurs a trace."""
        users, reference = self.target.reference_users, self.target.reference
        if self.state.dot_scores:
            rows, items = self.state.vectors()
            rows, items = rows[users], items - items[reference].mean(axis=0)
            deviations = (rows @ items[reference].T).std(axis=1, keepdims=True)
            return np.asarray(items @ (rows / np.maximum(deviations, 1e-30)).mean(axis=0))
        chunks = self.scorer.score_chunks(users)
        sums = [standardised(scores, scores[:, reference]).sum(axis=0) for _, scores in chunks]
        return np.asarray(np.sum(sums, axis=0) / len(users))

    def new_accounts(self, users: Ints) -> Iterator[tuple[slice, Floats]]:
        """In chunks, the scores of all items for new accounts with these users' old histories."""
        train = self.target.train
        if self.state.history:
            yield from given(self.state, Inputs(train)).score_chunks(users)
            return
        space, step = self._item_space, max(1, SCORES_PER_CHUNK // train.n_items)
        for start in range(0, len(users), step):
            own = users[start : start + step]
            rows = np.repeat(np.arange(len(own)), train.user_degrees[own])
            fits = ridge_fits(space, rows, train.items[train.of_users(own)], len(own))
            yield slice(start, start + len(own)), fits @ space.T

    def new_items(self, users: Ints, items: Ints) -> Floats:
        """Each pair's standardised score, if its item were a new one with the same users."""
        train, space = self.target.train, user_space(self.scorer, self.target)
        distinct, row = np.unique(items, return_inverse=True)
        rows = np.repeat(np.arange(len(distinct)), train.item_degrees[distinct])
        fits = ridge_fits(space, rows, train.users[train.of_items(distinct)], len(distinct))
        own = np.einsum("nd,nd->n", fits[row], space[users])[:, None]
        return standardised(own, fits @ space[:: 1 + len(space) // 512].T, row)[:, 0]

    @cached_property
    def _item_space(self) -> Floats:
        return item_space(self.scorer, self.target)


def standardised(own: Floats, usual: Floats, rows: Ints | slice = slice(None)) -> Floats:
    """`own` less the mean of its row of `usual`, over that row's deviation; 0 if it has none."""
    mean, deviation = usual.mean(axis=1)[rows, None], usual.std(axis=1)[rows, None]
    flat = deviation <= 1e-6 * np.abs(mean)
    scaled: Floats = np.where(flat, 0, (own - mean) / np.where(flat, 1, deviation))
    return scaled
