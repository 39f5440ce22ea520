"""One recommender: forget by raw id, recommend, save and load."""

import os
import warnings
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError, NumericalError
from bench.core.options import build
from bench.data.compaction import Compaction, standardised
from bench.data.deletions.counts import Counts, count, with_core_losses
from bench.data.deletions.entries import Matches
from bench.data.deletions.options import ListedOptions
from bench.data.histories import Histories, Inputs
from bench.data.remaining import Remaining
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.given import given
from bench.plugins.naming import Plugins
from bench.runs.clock import within_quota
from bench.runs.config import Choices
from bench.serving.arguments import Arguments
from bench.serving.saved import Contents

if TYPE_CHECKING:
    import pandas as pd


class Recommender:
    """A trained model with its method and its data. It never changes: `unlearn` gives a new one.

    Get one from `fit` or `load`. Ids are the data's own, as numbers or text, and come back as text.
    """

    def __init__(self, contents: Contents, counts: Counts | None = None) -> None:
        self.contents, self.method = contents, contents.method
        #: The state, which works in row numbers; `data.user_ids` and `data.item_ids` name them.
        self.fitted = contents.fitted
        #: The training pairs that have not been forgotten.
        self.data = contents.data
        #: How the log was read.
        self.log = contents.log
        #: What the `unlearn` that made this recommender was asked for, found and removed.
        self.counts = counts
        self._arguments = Arguments(self.data, self.log)

    def __repr__(self) -> str:
        return f"Recommender({self.method.name} on {self.method.model.name}, {self.data!r})"

    @property
    def digest(self) -> str:
        """A hash of the state, the pairs, the ids and the options. Saving and loading keep it."""
        return self.contents.digest()

    def unlearn(
        self,
        *,
        users: Any = (),
        items: Any = (),
        pairs: Any = (),
        skip_unknown: bool = False,
        erase_ids: bool = False,
        listed: Any = None,
        listed_options: Mapping[str, Any] | None = None,
    ) -> "Recommender":
        """Without all pairs of these users and items, and without these pairs: one request.

        `pairs` are (user, item) tuples, or a table whose columns are found as `fit` found them.
        `listed` is a file or a table that may mix users, items and pairs; `listed_options` are
        those of `forget=listed`. An id or a pair that the data lacks raises `InputError`, unless
        `skip_unknown` is set. `erase_ids` also drops the id and the row of every user and item
        that has no pairs left. The result's `counts` say what was asked, found and removed.
        """
        data, read = Remaining.of(self.data), self._arguments
        lists = [read.whole(users, "user"), read.whole(items, "item"), read.pairs(pairs)]
        if listed is not None:
            options = build(ListedOptions, listed_options or {}, "listed")
            lists.append(read.listed(listed, options))
            skip_unknown |= options.skip_unknown
        matches = [Matches(entries, data) for entries in lists if len(entries)]
        for each in matches:
            if not (skip_unknown or each.known.all()):
                option = "skip_unknown=True" if listed is None else "listed.skip_unknown=true"
                raise each.first_unknown(self.log, f"{option} skips what the data lacks.")
        if matches and not any(each.known.any() for each in matches):
            warnings.warn("Nothing was forgotten: the data has none of these ids.", stacklevel=2)
        if not (matches or erase_ids):
            return self
        positions = [np.empty(0, np.int64), *(each.positions() for each in matches)]
        named = Request(data, np.concatenate(positions))
        request = with_core_losses(named, self.log.filters)
        if len(request) == len(data):
            cause = " in the k-core" * (len(request) > len(named))
            raise InputError(f"The request leaves no training data{cause}.")
        after = self._served(request, erase_ids)
        return Recommender(after, count(matches, named, request, after.data))

    def score(self, pairs: Any) -> Floats:
        """The score of each pair, given as for `unlearn`; higher is better."""
        read = self._arguments
        entries = read.pairs(pairs)
        rows = read.rows(entries.users, "user"), read.rows(entries.items, "item")
        return self._checked(self._scorer.pair_scores(*rows))

    def recommend(
        self, users: Any = (), k: int = 10, *, seen: bool = False, history: Any = None
    ) -> "pd.DataFrame":
        """The best `k` items of each user, with the columns user, rank, item and score.

        A user's own items are left out unless `seen` is set. So are items that have no pairs.
        A sequence or item-to-item model reads each user's retained history. Instead of users it
        also takes a `history`: the items of a new session, oldest first, whose user is None.
        A model that scores NaN raises `NumericalError`.
        """
        import pandas as pd

        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k must be a whole number, at least 1; got {k!r}.")
        data, read, found = self.data, self._arguments, []
        rows = read.rows(read.whole(users, "user").users, "user")
        asked: Any = ((data.user_ids[user], data.items_of(user)) for user in rows)
        if history is not None:
            asked, scored = self._session(history, len(rows))
        elif len(rows) == 1:
            scored = [self._scorer.user_scores(int(rows[0]))]
        else:
            scored = (row for _, scores in self._scorer.score_chunks(rows) for row in scores)
        in_use = data.item_degrees > 0
        for (user, own), scores in zip(asked, scored, strict=True):
            allowed = in_use.copy()
            allowed[own] &= seen
            best = _best(self._checked(scores), np.flatnonzero(allowed), k)
            for rank, item in enumerate(best, 1):
                found.append((user, rank, data.item_ids[item], float(scores[item])))
        return pd.DataFrame(found, columns=["user", "rank", "item", "score"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file: the state, the retained pairs, the ids and every option.

        The file is replaced in one step. A control such as `demote` raises `InputError`.
        """
        self.contents.write(Path(path).expanduser())

    @cached_property
    def _scorer(self) -> Fitted:
        return given(self.fitted, Inputs(self.data))

    def _session(self, history: Any, n_users: int) -> tuple[Any, Any]:
        """A new session as `recommend` takes a user: no id and its items, and its scores."""
        if self.fitted.history is None:
            raise InputError(
                f"{self.method.model.name} has a vector for each known user, and cannot read a "
                "history. Use a sequence or item-to-item model, such as sasrec or item_knn."
            )
        items = self._arguments.rows(self._arguments.whole(history, "item").items, "item")
        if n_users or not len(items):
            raise InputError("Give either users, or a history of at least one item.")
        session = Histories.of_session(items, self.fitted.history)
        return [(None, items)], self.fitted.scores_given(session)

    @within_quota()
    def _served(self, request: Request, erase_ids: bool) -> Contents:
        method, fitted = self.method, self.fitted
        retained = request.retained() if len(request) else self.data
        kept = Compaction.of(retained) if erase_ids else None
        refits = self.contents.outdated and (
            method.exactness != "approximate" or method.repeats_training
        )
        if refits and not method.retrains:
            warnings.warn(
                f"An earlier release trained this model in a way that {method.name} cannot go on "
                "from, so it is fitted again from the stored pairs.",
                stacklevel=4,
            )
        if refits or (kept and kept.drops_rows and method.retrains):
            data = standardised(retained) if erase_ids else retained
            return self.contents.after(method.fit(data), data, refitted=True)
        if len(request):
            fitted = method.unlearn(fitted, request, retained)
        if kept and kept.drops_rows:
            fitted, retained = method.select_rows(fitted, kept).noting(**fitted.notes), kept.after
        return self.contents.after(fitted, retained)

    def _checked(self, scores: Floats) -> Floats:
        if np.isnan(scores).any():
            raise NumericalError(f"{self.method.name} on {self.method.model.name} scores NaN.")
        return scores


def load(
    path: str | os.PathLike[str], *, plugins: Plugins = (), device: str = Choices.device
) -> Recommender:
    """Read what `Recommender.save` wrote, in this release or an earlier one.

    The file names its method and model, and holds no code: pass your own as `plugins`.
    """
    return Recommender(Contents.read(Path(path).expanduser(), plugins, device))


def _best(scores: Floats, candidates: Ints, k: int) -> Ints:
    """The `k` candidates with the highest scores, best first; ties go to the earlier row."""
    if len(candidates) > k:
        own = scores[candidates]
        candidates = candidates[own >= np.partition(own, -k)[-k]]
    return candidates[np.argsort(-scores[candidates], kind="stable")][:k]
