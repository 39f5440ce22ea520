"""Fitted models on disk, so that each is trained once, whoever needs it."""

import os
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock

from bench.core.arrays import Arrays
from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.core.options import values_of
from bench.core.storage import load_arrays, save_arrays
from bench.data.interactions import Interactions
from bench.data.provenance import note_origin
from bench.models.fitted import Fitted
from bench.models.model import Model
from bench.plugins.source import fitting_code
from bench.runs import clock
from bench.runs.inputs import untouched
from bench.runs.load import LoadMeter
from bench.unlearning.method import Method, PlannedMethod

#: Arrays, and a description in JSON values.
Contents: TypeAlias = tuple[Arrays, dict[str, Any]]
#: A fit that takes longer than this many seconds is not timed again within `_SAME_DAY` seconds.
_SLOW_FIT = 20.0
_SAME_DAY = 12 * 3600.0


@dataclass(frozen=True)
class Trained:
    fitted: Fitted
    seconds: float
    under_load: bool = False


#: A run needs four fits: before and after the request, with two seeds.
_MOST_LIVE = 4
LIVE: dict[str, Trained] = {}


class ModelCache:
    """An entry also holds its training time, so the key covers the conditions of that time.

    `sources` are the files that the data was read from, by which entries can be purged.
    """

    def __init__(self, folder: Path, conditions: Any, sources: Sequence[Path] = ()) -> None:
        self._root, self._sources, self._folder = folder, sources, folder / "models"
        self._conditions = digest(conditions, clock.versions())

    @property
    def untimed(self) -> "ModelCache":
        """For models whose time is not used, which all machines and thread counts share."""
        return ModelCache(self._root, None, self._sources)

    def plain(self, model: Model[Any], data: Interactions) -> Trained:
        """The model's own fit."""
        return self._trained(model, [identity_of(model)], _fit_of(model), model.restore, data)

    def timed_in(self, sweep: str, model: Model[Any], data: Interactions, threads: int) -> Trained:
        """The model's own fit, timed as a method is: in this sweep, or if it is slow, today."""
        who = [identity_of(model)]
        if model.live:
            return self.plain(model, data)

        def make() -> Contents:
            meter = LoadMeter(threads)
            arrays, about = _timed_fit(model, who, _fit_of(model), data, steady=True)
            return arrays, about | {"sweep": sweep, "at": time.time(), "busy": bool(meter.busy())}

        def is_current(about: dict[str, Any]) -> bool:
            recent = time.time() - about.get("at", 0) < _SAME_DAY and not about["busy"]
            return about.get("sweep") == sweep or (recent and about["seconds"] > _SLOW_FIT)

        arrays, about = self.entry([who, data.digest], make, is_current)
        fitted = model.restore(arrays).noting(**about["notes"])
        return Trained(fitted, about["seconds"], about["busy"])

    def fit(self, method: Method[Any], data: Interactions, planned_on: Interactions) -> Trained:
        """The method's fit on `data`. Any plan is made from `planned_on`, and its time is added."""
        if method.keeps_model_fit:
            return self.plain(method.model, data)
        who = fit_identity(method, planned_on.digest)
        fresh: Any = partial(method.reseeded, method.seed)
        if not isinstance(method, PlannedMethod):
            return self._trained(method.model, who, lambda d: fresh().fit(d), method.restore, data)

        def make_plan() -> Contents:
            with untouched(planned_on.indexed()):
                plan, seconds = clock.timed(
                    lambda: partial(fresh().plan, planned_on),
                    gpu_work=method.model.gpu_name and digest(who, "plan"),
                )
            return plan, {"seconds": seconds}

        plan, about = self.entry([who, "plan"], make_plan)
        trained = self._trained(
            method.model, who, lambda pairs: fresh().fit_planned(pairs, plan), method.restore, data
        )
        return Trained(trained.fitted, trained.seconds + about["seconds"])

    def missing_fit(self, method: Method[Any], data: str) -> str | None:
        """A key for the method's fit on the data with this digest, unless that is cached."""
        identity = [fit_identity(method, data), data]
        return None if self.holds(identity) else digest(identity)

    def holds(self, identity: list[Any]) -> bool:
        return self._path(identity).exists()

    def entry(
        self,
        identity: list[Any],
        make: Callable[[], Contents],
        is_current: Callable[[dict[str, Any]], bool] = lambda about: True,
    ) -> Contents:
        """What `make` gives for this identity. One process makes it, and the others wait."""
        path = self._path(identity)
        note_origin(self._root, path, self._sources)
        if contents := _current(path, is_current):
            return contents
        with ExitStack() as held:
            # A full or read-only cache, or one that cannot lock, costs time and not the run.
            with suppress(OSError, NotImplementedError):
                self._folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(path.with_suffix(".lock")))
            if contents := _current(path, is_current):
                return contents
            contents = make()
            try:
                save_arrays(path, *contents)
            except OSError as error:
                why = f"Models cannot be kept in {self._folder}: {error.strerror}."
                warnings.warn(f"{why} Every run trains its own.", stacklevel=1)
        return contents

    def _trained(
        self,
        model: Model[Any],
        who: list[Any],
        fit: Callable[[Interactions], Fitted],
        restore: Callable[[Arrays], Fitted],
        data: Interactions,
    ) -> Trained:
        if model.live:
            return _live(digest(who, data.digest), fit, data)
        # Restored even when just trained, so that a hit and a miss give the same state.
        arrays, about = self.entry([who, data.digest], lambda: _timed_fit(model, who, fit, data))
        return Trained(restore(arrays).noting(**about["notes"]), about["seconds"])

    def _path(self, identity: list[Any]) -> Path:
        return self._folder / f"{digest(identity, self._conditions)}.safetensors"


def _live(key: str, fit: Callable[[Interactions], Fitted], data: Interactions) -> Trained:
    """A fit that cannot be stored. The few that were last asked for stay in this process."""
    if key not in LIVE:
        for older in list(LIVE)[: 1 - _MOST_LIVE]:
            del LIVE[older]
        LIVE[key] = Trained(*clock.once(partial(fit, data.unindexed())))
    LIVE[key] = LIVE.pop(key)
    return LIVE[key]


def _current(path: Path, is_current: Callable[[dict[str, Any]], bool]) -> Contents | None:
    try:
        contents = load_arrays(path)
    except InputError:  # Absent, damaged, or from a later release: all are rebuilt.
        return None
    with suppress(OSError):
        os.utime(path)  # Pruning goes by last use.
    return contents if is_current(contents[1]) else None


def identity_of(plugin: Method[Any] | Model[Any]) -> Any:
    """All that decides what a method or a model does."""
    own = [plugin.name, values_of(plugin.options), fitting_code(type(plugin))]
    if not isinstance(plugin, Model):
        return own
    return [*own, plugin.seed, plugin.gpu_name, plugin.draws, plugin.outside_code]


def fit_identity(method: Method[Any], planned_on: str) -> list[Any]:
    """All that decides a method's fit, but for its data. A plan has the data `planned_on`."""
    who = [identity_of(method.model)]
    if not method.keeps_model_fit:
        name, options, code = identity_of(method)
        if method.fit_options is not None:
            options = {key: options[key] for key in method.fit_options}
        who += [[name, options, code], *[planned_on] * isinstance(method, PlannedMethod)]
    return who


def _fit_of(model: Model[Any]) -> Callable[[Interactions], Fitted]:
    """Each fit is by a new instance, which can remember nothing of an earlier one."""
    return lambda data: model.reseeded(model.seed).fit(data)


def _timed_fit(
    model: Model[Any],
    who: list[Any],
    fit: Callable[[Interactions], Fitted],
    data: Interactions,
    steady: bool = False,
) -> Contents:
    on_gpu = model.gpu_name and digest(who)
    with untouched(data):
        fitted, seconds = clock.timed(lambda: partial(fit, data.unindexed()), steady, on_gpu)
    return fitted.arrays(), {"seconds": seconds, "notes": dict(fitted.notes)}
