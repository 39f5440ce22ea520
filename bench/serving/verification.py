"""Checking a recommender against the log that its deletions should have left."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.compaction import Compaction, standardised
from bench.data.dataset import Data, Folders
from bench.data.events import Events
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.given import given
from bench.plugins.naming import Plugins, registry_of
from bench.runs.clock import within_quota
from bench.runs.config import Choices
from bench.runs.sources import dataset_name, read
from bench.serving.recommender import Recommender, load
from bench.unlearning.method import Method

#: The distance is taken over the scores of at most so many users, evenly spaced.
_COMPARED_USERS = 2000


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if the recommender equals the fresh fit."""

    equal: bool
    #: Whether the recommender's pairs, ratings and times are the log's.
    same_data: bool
    #: Whether the method promises equality.
    promised: bool
    #: The largest difference between the two models' scores; None if the data differs.
    distance: float | None
    #: The finding in full sentences. It names no id.
    message: str

    def __bool__(self) -> bool:
        return self.equal


@within_quota()
def verify(
    model: str | os.PathLike[str] | Recommender,
    log: Any,
    *,
    plugins: Plugins = (),
    device: str = Choices.device,
    **options: Any,
) -> Verification:
    """Check that a recommender's data is `log`, and that training on `log` gives its very bits.

    `log` is read with the options of the first log; `options`, those of `dataset=file`, replace
    some of them. A recommender that cannot be checked raises `InputError` with the reason.
    """
    saved = model if isinstance(model, Recommender) else load(model, plugins=plugins, device=device)
    method, kept = saved.method, Compaction.of(saved.data)
    if obstacle := obstacle_to_verifying(saved):
        raise InputError(f"Equality cannot be checked. {obstacle}")
    registry = registry_of(plugins)
    if not (isinstance(log, Data | Interactions) or dataset_name(log, registry)):
        options = saved.log.file_options | options
    train = standardised(read(log, None, options, registry, Folders.choose()).training_part)
    promised = promises_equality(method)
    if difference := _data_difference(kept.after, train, bool(options.get("ordered"))):
        message = f"The model's data is not this log: {difference}."
        return Verification(False, False, promised, None, message)
    ours = method.select_rows(saved.fitted, kept) if kept.drops_rows else saved.fitted
    fresh = method.fit(train)
    equal = _bits(ours) == _bits(fresh)
    distance = 0.0 if equal else _distance(*(given(s, Inputs(train)) for s in (ours, fresh)))
    message = f"The model's data is this log, {len(train):,} pairs. "
    message += _finding(method, distance, promised) if not equal else _EQUAL
    if kept.drops_rows:
        idle = saved.data.n_users + saved.data.n_items - train.n_users - train.n_items
        message += f" It still has {idle:,} id(s) without pairs, which erase_ids=True would drop."
    return Verification(equal, True, promised, distance, message)


_EQUAL = "The model equals a fresh fit on it, bit for bit."


def obstacle_to_verifying(saved: Recommender) -> str:
    """Why a fresh fit says nothing about this recommender, or ""."""
    model = saved.method.model
    if not model.can_train:
        return "The vectors were trained elsewhere, and cannot be trained again."
    if saved.contents.outdated:
        return (
            "An earlier release trained the model in a way that this one does not repeat. "
            "With an exact method, the next deletion fits it again."
        )
    if model.follows_ids:
        return ""
    problem = f"The model {model.name} does not key its draws on ids"
    if not saved.method.retrains:
        return f"{problem}, so only method=retrain can be checked on it."
    idle_ids = Compaction.of(saved.data).drops_rows
    return f"{problem}, so its ids must be erased: use erase_ids=True." if idle_ids else ""


def promises_equality(method: Method[Any]) -> bool:
    return method.exactness == "exact" and method.exact and bool(method.supports_id_draws)


def _finding(method: Method[Any], distance: float, promised: bool) -> str:
    found = f"The model differs from a fresh fit on it, by up to {distance:.3g} in a score."
    if promised:
        return (
            f"{found} {method.title()} promises equality on the same kind of processor, with the "
            "same versions of this package and its libraries."
        )
    kind = "does not key its draws on ids" if method.exactness == "exact" else ""
    if kind and not method.exact:
        kind = f"is exact on {method.model.title()} only up to rounding"
    return (
        f"{found} Equality was never promised: {method.title()} {kind or 'is ' + method.exactness}."
    )


def _data_difference(held: Interactions, log: Interactions, ordered: bool) -> str:
    users = log.user_ids.find(held.user_ids.names)[held.users]
    items = log.item_ids.find(held.item_ids.names)[held.items]
    at = np.where((users >= 0) & (items >= 0), log.find(users, items), -1)
    shared = int((at >= 0).sum())
    if not shared == len(held) == len(log):
        return (
            f"the log has {len(log) - shared:,} pair(s) that the model lacks, and the model has "
            f"{len(held) - shared:,} that the log lacks"
        )
    # In a log without times, an event's time is its line, which shifts when lines are deleted.
    if ordered and not np.array_equal(at[Events.of(held).positions], Events.of(log).positions):
        return "some users' events have another order, or other repeats"
    for name in ("ratings",) if ordered else ("ratings", "times"):
        ours, theirs = getattr(held, name), getattr(log, name)
        if ours is not None and theirs is None:
            return f"the model has {name}, and none were read from the log"
        if ours is not None and (changed := int((ours != theirs[at]).sum())):
            return f"{changed:,} pair(s) have other {name}"
    return ""


def _bits(fitted: Fitted) -> dict[str, tuple[Any, ...]]:
    return {name: (a.dtype, a.shape, a.tobytes()) for name, a in fitted.arrays().items()}


def _distance(ours: Fitted, fresh: Fitted) -> float:
    users = np.arange(0, fresh.shape[0], -(-fresh.shape[0] // _COMPARED_USERS))
    chunks = zip(ours.score_chunks(users), fresh.score_chunks(users), strict=True)
    return float(np.max([np.abs(a - b).max() for (_, a), (_, b) in chunks]))
