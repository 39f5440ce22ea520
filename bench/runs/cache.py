"""Fitted models on disk, so that each is trained once, whoever needs it."""

import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from bench.core.arrays import Arrays
from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.core.options import values_of
from bench.core.storage import load_arrays, save_arrays
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.model import Model
from bench.plugins.source import fitting_code
from bench.runs import clock
from bench.unlearning.method import Method, PlannedMethod


@dataclass(frozen=True)
class Trained:
    fitted: Fitted
    seconds: float


class ModelCache:
    """An entry also holds its training time, so the key covers the conditions of that time."""

    def __init__(self, folder: Path, conditions: Any) -> None:
        self._folder = folder / "models"
        self._conditions = [conditions, clock.versions()]

    def plain(self, model: Model[Any], data: Interactions) -> Trained:
        """The model's own fit."""
        return self._trained(model, [_identity(model)], model.fit, model.restore, data)

    def fit(self, method: Method[Any], data: Interactions, planned_on: Interactions) -> Trained:
        """The method's fit on `data`. Any plan is made from `planned_on`, and its time is added."""
        if type(method).fit is Method.fit:
            return self.plain(method.model, data)
        who = [_identity(method.model), _identity(method)]
        if not isinstance(method, PlannedMethod):
            return self._trained(method.model, who, method.fit, method.restore, data)
        who.append(planned_on.digest)

        def make_plan() -> tuple[Arrays, dict[str, Any]]:
            plan, seconds = clock.timed(
                lambda: method.plan(planned_on.indexed()),
                gpu_work=method.model.gpu_name and digest(who, "plan"),
            )
            return plan, {"seconds": seconds}

        plan, about = self._entry([who, "plan"], make_plan)
        trained = self._trained(
            method.model, who, lambda pairs: method.fit_planned(pairs, plan), method.restore, data
        )
        return Trained(trained.fitted, trained.seconds + about["seconds"])

    def _trained(
        self,
        model: Model[Any],
        who: list[Any],
        fit: Callable[[Interactions], Fitted],
        restore: Callable[[Arrays], Fitted],
        data: Interactions,
    ) -> Trained:
        def make() -> tuple[Arrays, dict[str, Any]]:
            fitted, seconds = clock.timed(
                lambda: fit(data.unindexed()), gpu_work=model.gpu_name and digest(who)
            )
            return fitted.arrays(), {"seconds": seconds, "notes": dict(fitted.notes)}

        # Restored even when just trained, so that a hit and a miss give the same state.
        arrays, about = self._entry([who, data.digest], make)
        return Trained(restore(arrays).noting(**about["notes"]), about["seconds"])

    def _entry(
        self, identity: list[Any], make: Callable[[], tuple[Arrays, dict[str, Any]]]
    ) -> tuple[Arrays, dict[str, Any]]:
        path = self._folder / f"{digest(identity, self._conditions)}.safetensors"
        with ExitStack() as held:
            # A full or read-only cache, or one that cannot lock, costs time and not the run.
            with suppress(OSError, NotImplementedError):
                self._folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(path.with_suffix(".lock")))
            try:
                entry = load_arrays(path)
            except InputError:  # Absent, damaged, or from a later release: all are rebuilt.
                entry = make()
                try:
                    save_arrays(path, *entry)
                except OSError as error:
                    why = f"Models cannot be kept in {self._folder}: {error.strerror}."
                    warnings.warn(f"{why} Every run trains its own.", stacklevel=1)
            with suppress(OSError):
                os.utime(path)  # Pruning goes by last use.
        return entry


def _identity(plugin: Method[Any] | Model[Any]) -> Any:
    own = [plugin.name, values_of(plugin.options), fitting_code(type(plugin))]
    return [*own, plugin.seed, plugin.gpu_name, plugin.draws] if isinstance(plugin, Model) else own
