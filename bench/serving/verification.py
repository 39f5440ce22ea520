"""Checking a recommender against the log that its deletions should have left."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.storage import DamagedFile
from bench.data.compaction import Compaction, standardised
from bench.data.dataset import Data, Folders
from bench.data.deletions.entries import Reading
from bench.data.events import Events
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.given import given
from bench.plugins.naming import Plugins, registry_of
from bench.runs.clock import within_quota
from bench.runs.config import Choices
from bench.runs.sources import dataset_name, read
from bench.serving.history import Step
from bench.serving.ledger import Ledger
from bench.serving.model_file import ModelFile
from bench.serving.recommender import Recommender, load
from bench.serving.secret import MissingKey
from bench.unlearning.method import Method

#: The distance is taken over the scores of at most so many users, evenly spaced.
_COMPARED_USERS = 2000


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if the model equals the fresh fit, and its ledger agrees."""

    equal: bool
    #: Whether the recommender's pairs, ratings and times are the log's.
    same_data: bool
    #: Whether the method promises equality.
    promised: bool
    #: The largest difference between the two models' scores; None if the data differs.
    distance: float | None
    #: The finding in full sentences. It names no id.
    message: str
    #: Whether the ledger is whole and ends with this model; None if there is none to check.
    ledger: bool | None = None

    def __bool__(self) -> bool:
        return self.equal and self.ledger is not False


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
    some of them. A file's ledger is checked too, and records the result. A recommender that cannot
    be checked raises `InputError` with the reason.
    """
    if isinstance(model, Recommender):
        return _compared(model, log, plugins, options)
    file = ModelFile(model).settled()
    saved = load(model, plugins=plugins, device=device)
    if unknown := saved.contents.unknown_arrays():
        raise InputError(
            f"{file.path} has {len(unknown)} array(s) that are no part of its model, such as "
            f"{unknown[0][:80]!r}. They could hold anything, so it cannot be verified."
        )
    agrees, said = _check_ledger(file.ledger, saved)
    found = _compared(saved, log, plugins, options)
    found = replace(found, message=f"{found.message} {said}", ledger=agrees)
    if agrees is not None:
        facts = {"passed": bool(found), "message": found.message}
        try:
            with file.held():
                entry = Step("verification", facts).entry(None, digest_after=saved.digest)
                file.ledger.append([entry], None, pending=False)
        except (OSError, DamagedFile):
            return replace(found, message=f"{found.message} The ledger cannot record this.")
    return found


def _check_ledger(ledger: Ledger, saved: Recommender) -> tuple[bool | None, str]:
    """Whether it agrees with the model, and the sentences that say so."""
    try:
        entries, last = ledger.entries(), ledger.last_change()
    except DamagedFile as error:
        return (
            False,
            f"The ledger fails its check. {str(error).replace(str(ledger.path.parent), '.')}",
        )
    if last is None:
        return None, (
            "There is no ledger, so it was not checked that this is the latest model, or that it "
            "lacks all that was ever deleted."
        )
    if last.facts["digest_after"] != saved.digest:
        return False, "This is not the model that the ledger last recorded."
    whole = f"The ledger's {len(entries):,} entries form a chain that ends with this model"
    try:
        deleted = ledger.deleted()
    except MissingKey:
        return True, f"{whole}. Without its key, the deleted ids were not looked for."
    if deleted and (held := len(deleted.held_in(saved.data))):
        return False, f"The model has {held:,} pair(s) that the ledger has deleted."
    return True, f"{whole}, which has nothing that they deleted."


def _compared(
    saved: Recommender, log: Any, plugins: Plugins, asked: dict[str, Any]
) -> Verification:
    method, kept = saved.method, Compaction.of(saved.data)
    if obstacle := obstacle_to_verifying(saved):
        raise InputError(f"Equality cannot be checked. {obstacle}")
    registry, options, reading = registry_of(plugins), asked, saved.log.without_ids(())
    if not (isinstance(log, Data | Interactions) or dataset_name(log, registry)):
        # A deletion may have taken the last row with one of the filter's values.
        options = reading.file_options | {"where_strict": False} | asked
        if saved.data.baskets is None:
            options["basket"] = "none"
    loaded = read(log, None, options, registry, replace(Folders.choose(), keeps_parsed=False))
    train = standardised(loaded.training_part)
    promised = promises_equality(method)
    if difference := _data_difference(
        kept.after, train, loaded.ordered and "time" not in loaded.detail_columns
    ):
        message = f"The model's data is not this log: {difference}."
        if reading.withheld and "where" not in asked:
            message += " The fit had a file.where on ids, which is not stored. Give it again."
        return Verification(False, False, promised, None, message)
    ours = method.select_rows(saved.fitted, kept) if kept.drops_rows else saved.fitted
    fresh = method.fit(train)
    equal = _bits(ours) == _bits(fresh)
    distance = 0.0 if equal else _distance(*(given(s, Inputs(train)) for s in (ours, fresh)))
    message = f"The model's data is this log, {len(train):,} pairs. "
    message += _finding(method, distance, promised) if not equal else _EQUAL
    if filters := _filters_of(loaded):
        message += (
            f" The log was read with {filters}. Rows that this leaves out were not looked at, and "
            "may still hold deleted data."
        )
    if kept.drops_rows:
        idle = saved.data.n_users + saved.data.n_items - train.n_users - train.n_items
        message += f" It still has {idle:,} id(s) without pairs, which saving drops."
    return Verification(equal, True, promised, distance, message)


def _filters_of(loaded: Data) -> str:
    options, filters = loaded.file_options, Reading.of(loaded).filters
    used = {"where": options.get("where"), "min_rating": filters.min_rating is not None}
    used |= {"core": filters.has_core, "skip_bad_rows": options.get("skip_bad_rows")}
    return " and ".join(f"file.{name}" for name, value in used.items() if value)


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
    return f"{problem}, and still has ids without pairs." if idle_ids else ""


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


def _data_difference(held: Interactions, log: Interactions, by_lines: bool) -> str:
    users = log.user_ids.find(held.user_ids.names)[held.users]
    items = log.item_ids.find(held.item_ids.names)[held.items]
    at = np.where((users >= 0) & (items >= 0), log.find(users, items), -1)
    shared = int((at >= 0).sum())
    if not shared == len(held) == len(log):
        return (
            f"the log has {len(log) - shared:,} pair(s) that the model lacks, and the model has "
            f"{len(held) - shared:,} that the log lacks"
        )
    if (
        held.times is not None
        and log.times is not None
        and (by_lines or held.repeats or log.repeats)
    ):
        ours, theirs = Events.of(held), Events.of(log)
        if not np.array_equal(at[ours.positions], theirs.positions):
            return "some users' events have another order, or other repeats"
        if ours.baskets is not None and (ours.baskets != theirs.baskets).any():
            return "some events are in other baskets"
    for name, own in held.details().items():
        if (other := getattr(log, name)) is None:
            return f"the model has {name}, and none were read from the log"
        # In a log without times, an event's time is its line, which shifts when lines are deleted.
        if (changed := int((own != other[at]).sum())) and not (by_lines and name == "times"):
            return f"{changed:,} pair(s) have other {name}"
    return ""


def _bits(fitted: Fitted) -> dict[str, tuple[Any, ...]]:
    return {name: (a.dtype, a.shape, a.tobytes()) for name, a in fitted.arrays().items()}


def _distance(ours: Fitted, fresh: Fitted) -> float:
    users = np.arange(0, fresh.shape[0], -(-fresh.shape[0] // _COMPARED_USERS))
    chunks = zip(ours.score_chunks(users), fresh.score_chunks(users), strict=True)
    return float(np.max([np.abs(a - b).max() for (_, a), (_, b) in chunks]))
