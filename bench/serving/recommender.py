"""One recommender: learn, forget by raw id, recommend, save and load."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench import __version__
from bench.core.arrays import Array, Floats, Ints
from bench.core.errors import InputError, NumericalError
from bench.core.options import build
from bench.data.compaction import standardised
from bench.data.deletions.counts import Counts
from bench.data.deletions.options import ListedOptions
from bench.data.histories import Histories, Inputs
from bench.data.interactions import Interactions
from bench.data.remaining import Remaining
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.given import given
from bench.plugins.naming import Plugins
from bench.runs.clock import within_quota
from bench.runs.config import Choices
from bench.serving.arguments import Arguments
from bench.serving.arrivals import Arrival, arrival_of, read_events
from bench.serving.history import History, Step
from bench.serving.model_file import ModelFile
from bench.serving.receipt import about_method
from bench.serving.resolving import Resolved, resolve
from bench.serving.saved import Contents, require_savable

if TYPE_CHECKING:
    import pandas as pd


class Recommender:
    """A trained model with its method and its data. `unlearn` and `learn` give a new one.

    Get one from `fit` or `load`. Ids are the data's own, as numbers or text, and come back as text.
    """

    def __init__(
        self, contents: Contents, counts: Counts | None = None, history: History | None = None
    ) -> None:
        self.contents, self.method, self.history = contents, contents.method, history or History()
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
        ticket: str = "",
    ) -> "Recommender":
        """Without all pairs of these users and items, and without these pairs: one request.

        `pairs` are (user, item) tuples, or a table whose columns are found as `fit` found them.
        `listed` is a file or a table that may mix users, items and pairs; `listed_options` are
        those of `forget=listed`. An id or a pair that the data lacks raises `InputError`, unless
        `skip_unknown` is set. `erase_ids` also drops the id and the row of every user and item
        that has no pairs left, as saving always does. The result's `counts` say what was asked,
        found and removed. Saving enters the request in the ledger, with its `ticket`.
        """
        data, read = Remaining.of(self.data), self._arguments
        lists = [read.whole(users, "user"), read.whole(items, "item"), read.pairs(pairs)]
        if listed is not None:
            options = build(ListedOptions, listed_options or {}, "listed")
            lists.append(read.listed(listed, options))
            skip_unknown |= options.skip_unknown
        if not any(map(len, lists)):
            kept = self.contents.without_idle_ids() if erase_ids else self.contents
            return self if kept is self.contents else Recommender(kept, self.counts, self.history)
        option = "skip_unknown=True" if listed is None else "listed.skip_unknown=true"
        resolved = resolve(lists, data, self.log, skip_unknown, option)
        return self.without(resolved, erase_ids, ticket)

    def learn(self, events: Any, **options: Any) -> "Recommender":
        """With these new events, and any new users and items: a file, a table or a list of rows.

        They are read as the log was; `options`, those of `dataset=file`, change that. What its
        ledger or an earlier `unlearn` has deleted is left out, as by `fit`. Events that it has
        already change nothing. Raises `InputError` if they lack a column that the log had.
        """
        loaded = read_events(events, self.data, self.log, options)
        for note in () if loaded is events else loaded.checks:
            warnings.warn(note, stacklevel=2)
        return self.having(arrival_of(loaded, self.data, self.log, self.history.deleted()))

    @within_quota()
    def having(self, arrival: Arrival) -> "Recommender":
        """`learn`, for events that have been read."""
        contents, method = self._served(arrival.dropped, erase_ids=False), self.method
        if addition := arrival.addition:
            # Where draws follow row numbers, idle ids would keep a refit from being verified.
            if contents.needs_refit or (method.retrains and not method.model.follows_ids):
                data = standardised(addition.after)
                contents = contents.after(method.fit(data), data, refitted=True)
            else:
                contents = contents.after(method.learn(contents.fitted, addition), addition.after)
        facts = arrival.counts | {
            "users": len(addition.new_users) if addition else 0,
            "items": len(addition.new_items) if addition else 0,
            "pairs": len(contents.data),
        }
        return Recommender(contents, history=self.history.then(Step("update", facts)))

    def without(self, resolved: Resolved, erase_ids: bool, ticket: str) -> "Recommender":
        """`unlearn`, for a request whose pairs have been found."""
        named, after = resolved.subjects(), self._served(resolved.request, erase_ids)
        step = Step("deletion", self.facts_of(resolved, after.data), named, ticket)
        counts = Counts(**{field.name: step.facts[field.name] for field in fields(Counts)})
        return Recommender(after, counts, self.history.then(step))

    def facts_of(self, resolved: Resolved, retained: Interactions) -> dict[str, Any]:
        """What the ledger keeps of a request."""
        again = {"repeated": resolved.repeated, "reapplied": resolved.reapplied}
        own = vars(resolved.counts(retained)) | again | {"version": __version__}
        return own | about_method(self.method)

    def score(self, pairs: Any) -> Floats:
        """The score of each pair, given as for `unlearn`; higher is better."""
        read = self._arguments
        entries = read.pairs(pairs)
        rows = read.rows(entries.users, "user"), read.rows(entries.items, "item")
        return self._checked(self._scorer.pair_scores(*rows))

    def recommend(
        self, users: Any = (), k: int = 10, *, seen: bool | None = None, history: Any = None
    ) -> "pd.DataFrame":
        """The best `k` items of each user, with the columns user, rank, item, score and popular.

        A user's own items are left out unless `seen` is set, which it is by default for a model of
        baskets. So are items that have no pairs. A user without any is unknown, and gets the items
        with the most users, with `popular` set and no score.
        A sequence, basket or item-to-item model reads each user's retained history. Instead of
        users it also takes a `history`: the items of a new session, or its baskets as lists, oldest
        first. Its user is None.
        A model that scores NaN raises `NumericalError`.
        """
        import pandas as pd

        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k must be a whole number, at least 1; got {k!r}.")
        data, seen = self.data, self.fitted.history == "baskets" if seen is None else seen
        names = self._arguments.whole(users, "user").users
        rows = data.user_ids.find(names)
        known = (rows >= 0) & (data.degrees_of_users(rows.clip(0)) > 0)
        asked: Any = (
            (n, data.items_of(u) if ok else None)
            for n, u, ok in zip(names, rows, known, strict=True)
        )
        if history is not None:
            asked, scored = self._session(history, len(rows))
        elif known.sum() == 1:
            scored = [self._scorer.user_scores(int(rows[known][0]))]
        else:
            scored = (row for _, scores in self._scorer.score_chunks(rows[known]) for row in scores)
        degrees, scored, found = data.item_degrees, iter(scored), []
        popular = [] if known.all() else _best(degrees, np.flatnonzero(degrees), k).tolist()
        for user, own in asked:
            if own is None:
                found += [
                    (user, n, data.item_ids[i], np.nan, True) for n, i in enumerate(popular, 1)
                ]
                continue
            allowed, scores = degrees > 0, self._checked(next(scored))
            allowed[own] &= seen
            for rank, item in enumerate(_best(scores, np.flatnonzero(allowed), k), 1):
                found.append((user, rank, data.item_ids[item], float(scores[item]), False))
        return pd.DataFrame(found, columns=["user", "rank", "item", "score", "popular"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file with the state, the pairs, their ids and every option.

        Ids without pairs are dropped. The file is replaced in one step, and the ledger beside it
        gets this recommender's requests. Raises `InputError` if the recommender has pairs that the
        ledger has deleted, or if its method is a control such as `demote`.
        """
        require_savable(type(self.method))
        contents = self.contents.without_idle_ids()
        with ModelFile(path).held() as file:
            file.write(contents, self.history)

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
        baskets = None
        if isinstance(history, list | tuple) and all(
            isinstance(b, list | tuple | set) for b in history
        ):
            baskets = np.repeat(np.arange(len(history)), list(map(len, history)))
            history = [item for basket in history for item in basket]
        items = self._arguments.rows(self._arguments.whole(history, "item").items, "item")
        if n_users or not len(items):
            raise InputError("Give either users, or a history of at least one item.")
        session = Histories.of_session(items, self.fitted.history, baskets)
        return [(None, items)], self.fitted.scores_given(session)

    @within_quota()
    def _served(self, request: Request, erase_ids: bool) -> Contents:
        method, contents = self.method, self.contents
        if not len(request):
            return contents.without_idle_ids() if erase_ids else contents
        retained = request.retained()
        refits, request = contents.needs_refit, request.for_model(method.model.history)
        if refits and not method.retrains:
            warnings.warn(
                f"An earlier release trained this model in a way that {method.name} cannot go on "
                "from, so it is fitted again from the stored pairs.",
                stacklevel=5,
            )
        # Where draws follow row numbers, dropping the idle ids later would not equal a fresh fit.
        erase_ids = erase_ids or ((refits or method.retrains) and not method.model.follows_ids)
        if refits or (erase_ids and method.retrains):
            data = standardised(retained) if erase_ids else retained
            return contents.after(method.fit(data), data, refitted=True)
        contents = contents.after(method.unlearn(self.fitted, request, retained), retained)
        return contents.without_idle_ids() if erase_ids else contents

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
    contents, file = Contents.read(Path(path).expanduser(), plugins, device), ModelFile(path)
    deletions = contents.source.deletions if contents.source else 0
    return Recommender(contents, history=History(file.ledger, deletions, file.path))


def _best(scores: Array, candidates: Ints, k: int) -> Ints:
    """The `k` candidates with the highest scores, best first; ties go to the earlier row."""
    if len(candidates) > k:
        own = scores[candidates]
        candidates = candidates[own >= np.partition(own, -k)[-k]]
    return candidates[np.argsort(-scores[candidates], kind="stable")][:k]
