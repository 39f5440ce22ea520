"""A job is a piece of work that an executor can send to another process."""

import importlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from bench.runs.record import Environment
from bench.runs.scenario import Workbench


@dataclass(frozen=True)
class Outcome:
    """What a job returned, or why it returned nothing."""

    value: Any = None
    #: Empty if the job returned. Otherwise it completes a sentence whose subject is the job,
    #: such as "crashed its process (SIGSEGV)."
    problem: str = ""


class Job(ABC):
    """Jobs are independent of each other, and each may be run again after an interruption.

    A subclass must be importable by its module and name, since other processes rebuild it.
    """

    @abstractmethod
    def run(self, workbench: Workbench, environment: Environment) -> Any:
        """Do the work, and return a value that JSON can hold."""

    @abstractmethod
    def to_json(self) -> Any:
        """All that `from_json` needs."""

    @classmethod
    @abstractmethod
    def from_json(cls, stored: Any) -> Self:
        """The job whose `to_json()` this is."""

    #: Whether its peak memory is recorded. Preparing for that costs a fifth of a second.
    reports_memory: ClassVar[bool] = True

    @property
    def model(self) -> str:
        """The job's model. A worker that has loaded PyTorch for one model serves no other."""
        return ""

    def prepare(self, workbench: Workbench) -> None:  # noqa: B027
        """Load what should not count towards the job's peak memory. Errors are ignored."""

    def keep(self, outcome: Outcome, environment: Environment) -> None:  # noqa: B027
        """Store the outcome. Called where the job ran, if it can outlive the command."""


def attempt(job: Job, workbench: Workbench, environment: Environment) -> Outcome:
    """Run the job in this process."""
    try:
        value = job.run(workbench, environment)
    except (Exception, SystemExit) as error:
        return Outcome(problem=f"failed: {type(error).__name__}: {error}")
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        return Outcome(problem=f"gave a result that cannot be stored: {error}")
    return Outcome(value)


def packed(job: Job) -> dict[str, Any]:
    """The job and its class, as JSON values."""
    return {"module": type(job).__module__, "class": type(job).__name__, "job": job.to_json()}


def unpacked(stored: dict[str, Any]) -> Job:
    kind: type[Job] = getattr(importlib.import_module(stored["module"]), stored["class"])
    return kind.from_json(stored["job"])
