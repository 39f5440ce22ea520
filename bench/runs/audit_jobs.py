"""The per-example audit's models, counted beforehand and spread over a launcher's jobs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from bench.core.errors import InputError
from bench.runs import clock
from bench.runs.audit import SIDES, AuditModels
from bench.runs.cache import ModelCache
from bench.runs.job import Job
from bench.runs.plan import NOT_RUN
from bench.runs.record import Environment, Record
from bench.runs.scenario import Workbench, scenario_keys
from bench.runs.spec import RunSpec


@dataclass(frozen=True)
class AuditJob(Job):
    """Caches the scores of one pair of models, for all the runs that share a request and a model.

    It reports no error: the run makes whatever is still missing, and records why it cannot.
    """

    specs: list[RunSpec]
    number: int

    @property
    def model(self) -> str:
        return self.specs[0].model

    def prepare(self, workbench: Workbench) -> None:
        workbench.scenario(self.specs[0])

    def run(self, workbench: Workbench, environment: Environment) -> None:
        with clock.using_threads(environment.get("threads")):
            for spec in self.specs:
                with suppress(Exception):
                    models = _models(spec, workbench)
                    for side in SIDES:
                        models.scores_of(side, self.number)

    def to_json(self) -> Any:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        return cls([RunSpec(**spec) for spec in stored["specs"]], stored["number"])


@dataclass
class AuditWork:
    """What the audits of some runs still need."""

    jobs: list[AuditJob] = field(default_factory=list)
    fits: int = 0
    unlearnings: int = 0

    def __str__(self) -> str:
        return (
            f"The per-example audit needs {self.fits:,} fits that are not cached, and "
            f"{self.unlearnings:,} of its models must still be unlearned."
        )


def audit_work(runs: Sequence[Record], workbench: Workbench) -> AuditWork | None:
    """None if no run that is still to do has a per-example audit."""
    specs = [run.spec for run in runs if run.reason == NOT_RUN and run.spec.audit == "lira"]
    jobs: dict[tuple[str, str, int], AuditJob] = {}
    fits, unlearnings = set(), 0
    for spec in specs:
        # A login node cannot name the GPU, which is part of a model's identity.
        with suppress(InputError):
            for side, number, fit in _models(spec, workbench).missing():
                fits.add(fit)
                unlearnings += side == "inside"
                key = scenario_keys(spec)[-1], spec.model, number
                if spec not in (job := jobs.setdefault(key, AuditJob([], number))).specs:
                    job.specs.append(spec)
    return AuditWork(list(jobs.values()), len(fits - {None}), unlearnings) if specs else None


def _models(spec: RunSpec, workbench: Workbench) -> AuditModels:
    scenario = workbench.scenario(spec)
    cache = ModelCache(workbench.folders.cache, None, scenario.data.sources)
    return AuditModels(workbench.method(spec), scenario, spec.requests, cache)
