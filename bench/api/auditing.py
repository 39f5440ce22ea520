"""The audit of a recommender that is the caller's own functions."""

import os
import re
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal

from bench.api.audit_result import AuditResult
from bench.api.comparing import MethodChoice, sweep_records
from bench.core.errors import InputError
from bench.core.options import build
from bench.data.dataset import Data
from bench.models.external.forms import Frames, Matrices
from bench.models.external.functions import EditableFunctionModel, FunctionModel, Functions
from bench.models.external.trial import Trial, tried
from bench.plugins.naming import Plugins, registry_of, take_section
from bench.plugins.registry import Registry
from bench.runs.cache import LIVE
from bench.runs.config import flattened, settings_of
from bench.runs.sources import dataset_name, read

_Function = Callable[..., Any]
_NO_REPEAT = (
    "Your fit does not repeat its bits for a seed. The audit is valid, but there is no twin, and "
    "the intervals are wider."
)
_DETERMINISTIC = "The seed changes nothing: the model is deterministic, so any remainder leaks."
_ONLY_LISTS = "The system shows only lists, so the attacks that need scores were not run."


def audit(
    data: Any,
    *,
    fit: _Function,
    scores: _Function | None = None,
    unlearn: _Function | Mapping[str, _Function] | None = None,
    vectors: _Function | None = None,
    recommend: _Function | None = None,
    frames: bool = False,
    history: bool = False,
    method: MethodChoice | Sequence[MethodChoice] = (),
    loss: Literal["bpr", "wmf"] | None = None,
    copy: Callable[[Any], Any] = deepcopy,
    version: str | None = None,
    test: Any = None,
    out: str | os.PathLike[str] | None = None,
    plugins: Plugins = (),
    progress: bool = True,
    **keys: Any,
) -> AuditResult:
    """Find out whether your deletion code makes your own recommender forget.

    Args:
        data: As for `compare`, and so are `test`, `out`, `plugins`, `progress` and `keys`.
        fit: `fit(matrix, seed)` returns any object. The CSR matrix of users × items always has the
            same shape, and holds the ratings, or ones.
        scores: `scores(model, users)` returns the unmasked scores of these rows, users × items.
        unlearn: `unlearn(model, forgotten, retained)` gets a copy of the model and two such
            matrices, and returns the new model. A dict names several procedures.
        vectors: In place of `scores`: `vectors(model)` returns the user and the item table.
        recommend: In place of `scores`: `recommend(model, users, k)` returns each user's items.
        frames: Pass data frames of events and raw ids in place of matrices and row numbers.
        history: Pass `scores` the histories to score, in place of users.
        method: Methods of ours to compare. Those that edit a model need `vectors` and `loss`.
        loss: Our model whose loss the vectors are trained on. Its options go under its name.
        copy: Makes the copy that `unlearn` gets.
        version: Names the state of your code. Calls with the same one resume each other.

    Raises:
        InputError: If a function fails its trial on a sample of the data, or a key is wrong.
    """
    if sum(one is not None for one in (scores, vectors, recommend)) != 1:
        raise InputError("Give exactly one of scores=, vectors= and recommend=.")
    if (history and not scores) or (loss and not vectors):
        raise InputError("history=True goes with scores=, and loss= with vectors=.")
    procedures = (
        dict(unlearn) if isinstance(unlearn, Mapping) else {"own": unlearn} if unlearn else {}
    )
    ours = [method] if isinstance(method, str | type) else list(method)
    if not (procedures or ours):
        raise InputError("Give your deletion code as unlearn=, or a method of ours as method=.")
    flat, registry = flattened(keys), registry_of(plugins, [data])
    if flat.get("audit") == "basic" or "model" in flat:
        raise InputError("bench.audit takes neither audit='basic' nor model=; use bench.compare.")
    methods = [_method(name, registry) for name in procedures]
    with ExitStack() as stack:
        stack.callback(LIVE.clear)
        if version is None:  # Nothing would ever be found in the cache again.
            flat["cache_dir"] = stack.enter_context(tempfile.TemporaryDirectory())
        loaded = _loaded(data, test, flat, registry)
        form = Frames() if frames else Matrices()
        if history and frames and loaded.interactions.times is None:
            raise InputError("history=True with frames needs an order: times, or file.ordered.")
        functions = Functions(fit, scores, vectors, recommend, procedures, copy, form, history)
        trial = tried(functions, loaded.training_part)
        model = _model(functions, trial, loaded, version, loss, take_section(flat, loss or ""))
        source = data if dataset_name(data, registry) else loaded
        records = sweep_records(
            source, [*methods, *ours], model, None, out, plugins, progress, flat
        )
    notes = [_NO_REPEAT] * (not trial.repeats) + [_DETERMINISTIC] * trial.deterministic
    return AuditResult(
        records, [one.name for one in methods], notes + [_ONLY_LISTS] * bool(recommend)
    )


def _loaded(data: Any, test: Any, flat: dict[str, Any], registry: Registry) -> Data:
    """The options of the caller's own data are taken out of `flat`, since it is read only here."""
    name, folders = dataset_name(data, registry), settings_of([flat]).folders
    options = take_section(dict(flat) if name else flat, name or "file")
    return read(name or data, test, options, registry, replace(folders, keeps_parsed=bool(name)))


def _method(procedure: str, registry: Registry) -> type[Any]:
    own: type[Any] = registry.load("method", "own")
    if procedure == "own":
        return own
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", str(procedure)).strip("_")
    if problem := registry.name_problem(name):
        raise InputError(f"unlearn cannot have the key {procedure!r}: {problem}.")
    members = {"name": name, "label": str(procedure), "procedure": procedure}
    return type(name, (own,), members | {"__module__": __name__})


def _model(
    functions: Functions,
    trial: Trial,
    data: Data,
    version: str | None,
    loss: str | None,
    options: dict[str, Any],
) -> type[Any]:
    members: dict[str, Any] = {
        "__module__": __name__,
        "name": "functions",
        "label": "Your model",
        "functions": functions,
        "procedures": tuple(functions.unlearn),
        "n_users": data.interactions.n_users,
        "repeats": trial.repeats,
        "shows_scores": functions.recommend is None,
        "history": functions.form.history if functions.by_history else None,
    }
    form = type(functions.form).__name__, bool(functions.vectors), members["shows_scores"]
    code = [uuid.uuid4().hex if version is None else str(version), form, functions.by_history]
    members["outside_code"] = repr([*code, loss, sorted(options.items())])
    if loss is None:
        return type("Functions", (FunctionModel,), members)
    if loss not in ("bpr", "wmf"):
        raise InputError(f"loss must be 'bpr' or 'wmf'; got {loss!r}.")
    kind = Registry().load("model", loss)
    members["loss"] = kind(build(kind.Options, options | {"dim": trial.dim}, loss))
    return type("Functions", (EditableFunctionModel,), members)
