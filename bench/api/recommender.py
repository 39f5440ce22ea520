"""One recommender: fit, forget by raw id, recommend, save and load."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.api import vectors
from bench.api.arguments import Arguments
from bench.api.data import dataset_name, read
from bench.api.naming import Plugins, name_of, registry_of, take_section, warn_of_problems
from bench.api.saved import Contents, editing_model
from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError, NumericalError, unknown
from bench.core.options import build, canonical, values_of
from bench.data.compaction import Compaction, standardised
from bench.data.deletions.counts import Counts, count, with_core_losses
from bench.data.deletions.entries import Matches, Reading
from bench.data.deletions.options import ListedOptions
from bench.data.histories import Histories, Inputs
from bench.data.interactions import Interactions
from bench.data.remaining import Remaining
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.given import given
from bench.models.model import Model, declares
from bench.runs.clock import within_quota
from bench.runs.config import Config, flattened, settings_of
from bench.runs.plan import require_runnable
from bench.runs.scenario import Workbench
from bench.unlearning.method import Method

if TYPE_CHECKING:
    import pandas as pd

_FIT_KEYS = ("seed", "device", "draws", "tuned", "data_dir", "cache_dir")


class Recommender:
    """A trained model with its method and its data. It never changes: `unlearn` gives a new one.

    Get one from `fit` or `load`. Ids are the data's own, as numbers or text, and come back as text.
    """

    def __init__(
        self,
        method: Method[Any],
        fitted: Fitted,
        data: Interactions,
        loss: str | None = None,
        log: Reading | None = None,
        counts: Counts | None = None,
    ) -> None:
        self.method = method
        #: The state, which works in row numbers; `data.user_ids` and `data.item_ids` name them.
        self.fitted = fitted
        #: The training pairs that have not been forgotten.
        self.data = data
        #: How the log was read.
        self.log = log or Reading()
        #: What the `unlearn` that made this recommender was asked for, found and removed.
        self.counts = counts
        self._loss = loss
        self._arguments = Arguments(data, self.log)

    def __repr__(self) -> str:
        return f"Recommender({self.method.name} on {self.method.model.name}, {self.data!r})"

    @property
    def digest(self) -> str:
        """A hash of the state, the pairs, the ids and the options. Saving and loading keep it."""
        return self._contents.digest()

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
        request = named = Request(data, np.concatenate(positions))
        if self.method.model.draws == "ids":
            request = with_core_losses(named, self.log.filters)
        if len(request) == len(data):
            cause = " in the k-core" * (len(request) > len(named))
            raise InputError(f"The request leaves no training data{cause}.")
        fitted, retained = self._served(request, erase_ids)
        counts = count(matches, named, request, retained)
        return Recommender(self.method, fitted, retained, self._loss, self.log, counts)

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
        self._contents.write(Path(path).expanduser())

    @property
    def _contents(self) -> Contents:
        return Contents(self.method, self.fitted, self.data, self._loss, self.log)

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
    def _served(self, request: Request, erase_ids: bool) -> tuple[Fitted, Interactions]:
        method, fitted = self.method, self.fitted
        retained = request.retained() if len(request) else self.data
        kept = Compaction.of(retained) if erase_ids else None
        if kept and kept.drops_rows and declares(type(method), "retrains", ("unlearn",)):
            return method.fit(kept.after), kept.after
        if len(request):
            fitted = method.unlearn(fitted, request, retained)
        if kept and kept.drops_rows:
            return method.select_rows(fitted, kept).noting(**fitted.notes), kept.after
        return fitted, retained

    def _checked(self, scores: Floats) -> Floats:
        if np.isnan(scores).any():
            raise NumericalError(f"{self.method.name} on {self.method.model.name} scores NaN.")
        return scores


@within_quota()
def fit(
    data: Any,
    *,
    method: str | type[Method[Any]] = "ubpr",
    model: str | type[Model[Any]] | vectors.Vectors = "bpr",
    plugins: Plugins = (),
    **keys: Any,
) -> Recommender:
    """Train a recommender that `method` will serve forget requests on.

    `data` is as for `compare`. All of it is trained on, except a data set's own test pairs.
    `keys` are `seed`, `device`, `draws`, `tuned`, `data_dir`, `cache_dir`, and a dict of options
    per plugin, such as `bpr={"dim": 32}`. With `draws="ids"`, `verify` can check later
    deletions. A method that cannot work on the model raises `Unsupported`.
    """
    flat = flattened(keys)
    for key in flat:
        if "." not in key and key not in _FIT_KEYS:
            raise unknown("option", key, _FIT_KEYS)
    registry, folders = registry_of(plugins, [data, method, model]), settings_of([flat]).folders
    warn_of_problems(registry)
    dataset = dataset_name(data, registry)
    options = take_section(flat, canonical(dataset or "file"))
    loaded = read(dataset or data, None, options, registry, folders)
    for note in () if loaded is data else loaded.checks:
        warnings.warn(note, stacklevel=2)
    train = vectors.training_part(loaded)
    if canonical(str(flat.get("draws"))) == "ids":
        train = standardised(train)
    loss = None
    if isinstance(model, vectors.Vectors):
        whole = replace(loaded, interactions=train, given_test=None)
        loss, model = model.loss, model.model(data, whole)
        registry = registry_of(plugins, [method, model])
    names = {"method": name_of(method, "method"), "model": name_of(model, "model")}
    if flat.get("tuned"):
        names["dataset"] = dataset or "file"
    made = Workbench(registry, folders).method(Config(flat | names, registry).spec("given"))
    if loss and made.model.name != vectors.NAME:
        raise InputError(f"{made.name} runs on {made.model.name}, and cannot take your vectors.")
    require_runnable(made, train, here=True)
    fitted = made.fit(train)
    if loss:  # The model that handed over the vectors would keep them as they were.
        recipe = editing_model(loss, values_of(made.model.options), made.seed, made.model.device)
        made = type(made)(recipe.drawing(made.model.draws), made.options)
    return Recommender(made, fitted, train, loss, Reading.of(loaded))


def load(
    path: str | os.PathLike[str], *, plugins: Plugins = (), device: str = "cpu"
) -> Recommender:
    """Read what `Recommender.save` wrote, in this release or an earlier one.

    The file names its method and model, and holds no code: pass your own as `plugins`.
    """
    held = Contents.read(Path(path).expanduser(), plugins, device)
    return Recommender(held.method, held.fitted, held.data, held.loss, held.log)


def _best(scores: Floats, candidates: Ints, k: int) -> Ints:
    """The `k` candidates with the highest scores, best first; ties go to the earlier row."""
    if len(candidates) > k:
        own = scores[candidates]
        candidates = candidates[own >= np.partition(own, -k)[-k]]
    return candidates[np.argsort(-scores[candidates], kind="stable")][:k]
