"""What the models share whose training is not ours."""

import importlib
from abc import abstractmethod
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, ClassVar

import yaml

from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError, Unsupported
from bench.core.plugin import OptionsT
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.model import IterativeModel, Model, Schedule
from bench.models.objective import Objective


class ExternalModel(Model[OptionsT]):
    #: The package that trains it, which is also the name of its extra.
    library: ClassVar[str] = ""
    #: The names of its own ways of deleting, which the method `own` runs.
    procedures: Sequence[str] = ()
    external = True

    @property
    def small_seed(self) -> int:
        """One that any library takes."""
        return self.seed % 2**31

    @property
    def outside_code(self) -> str:
        return self.library and version(self.imported().__name__)

    def check(self, train: Interactions) -> None:
        if self.library:
            self.imported()

    def imported(self, module: str = "") -> Any:
        try:
            return importlib.import_module(f"{self.library}.{module}".strip("."))
        except ImportError as error:
            raise InputError(
                f"{self.name} cannot import {self.library} ({error}). Install this package with "
                f"the extra [{self.library}]."
            ) from None

    def copied(self, fitted: Fitted) -> Any:
        """The object behind a state, as one that a deletion may change."""
        raise Unsupported(f"{self.name} has no deletion code of its own")

    def deleted(self, procedure: str, own: Any, request: Request, retained: Interactions) -> Fitted:
        """The state after one of its `procedures` has run on what `copied` gave."""
        raise Unsupported(f"{self.name} has no deletion code of its own")


class OnOurLoss(IterativeModel[OptionsT]):
    """Vectors that other code trains on a loss that we have too, so our methods can edit them."""

    @property
    @abstractmethod
    def ours(self) -> IterativeModel[Any]:
        """Our model with the same loss. It gives the gradients, and any further training."""

    @abstractmethod
    def fit_epochs(self, data: Interactions, epochs: int) -> Fitted:
        """The other code's fit, with so many epochs."""

    @property
    def dim(self) -> int:
        return self.ours.dim

    @property
    def epochs(self) -> int:
        return self.ours.epochs

    def initial_users(self, users: Ints) -> Floats:
        return self.ours.initial_users(users)

    def objective(self, data: Interactions) -> Objective:
        return self.ours.objective(data)

    def train(self, data: Interactions, schedule: Schedule, start: Fitted | None = None) -> Fitted:
        if start is not None or not (schedule.stop and len(data)):
            return self.ours.train(data, schedule, start)
        if schedule != Schedule.whole(schedule.total):
            raise Unsupported(f"{self.name} cannot be trained in stages")
        return self.fit_epochs(data, schedule.total)


def keywords_of(settings: Sequence[str], option: str) -> dict[str, Any]:
    """Entries such as `k:32`, as the keywords of a library's class."""
    found = {}
    for name, colon, value in (entry.partition(":") for entry in settings):
        if not (colon and name.isidentifier()):
            raise InputError(f"{option} takes entries NAME:VALUE; got {name!r}.")
        try:
            found[name] = float(value) if "e-" in value else yaml.safe_load(value)
        except (ValueError, yaml.YAMLError):
            found[name] = value
    return found
