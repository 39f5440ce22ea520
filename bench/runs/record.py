"""What a run leaves behind. Reports and the regression check read nothing else."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypedDict

from bench.measures.details import Details
from bench.runs.spec import RunSpec

#: Format 2 adds fields and options, which a record of format 1 gets with their defaults.
RECORD_FORMAT = 2
Status = Literal["ok", "skipped", "failed"]


class Environment(TypedDict, total=False):
    command: str
    #: Of bench, Python and the numeric libraries.
    versions: dict[str, str]
    cpu: str
    #: Only if the model ran on one.
    gpu: str
    threads: int
    #: Whether other jobs of the sweep ran on the same cores.
    shared_cores: bool
    finished: str


@dataclass
class Record:
    """One run. A measure is in `measures` as a finite number, or in `empty` with the reason."""

    #: A hash of the configuration, the data, the request and the code.
    id: str
    spec: RunSpec
    status: Status
    #: Why it was skipped, or at which stage it failed and how.
    reason: str = ""
    traceback: str = ""
    #: How to show the `dataset`, `model` and `method`.
    labels: dict[str, str] = field(default_factory=dict)
    #: The method's `role`, `exactness` and `remark`.
    traits: dict[str, str] = field(default_factory=dict)
    #: Of the `data` (whatever the seed), the `request` and the `code`.
    hashes: dict[str, str] = field(default_factory=dict)
    #: `n_forget`, `n_train`, `n_test`, and what was left out or sampled.
    counts: dict[str, int] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)
    empty: dict[str, str] = field(default_factory=dict)
    #: The unlearned state's notes, such as `users_reset` or `shards_retrained`.
    notes: dict[str, Any] = field(default_factory=dict)
    details: Details = field(default_factory=Details)
    environment: Environment = field(default_factory=Environment)
    #: The fields of the method's `Look`, if it declares one.
    look: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {"format": RECORD_FORMAT, **asdict(self)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        values = {name: value for name, value in stored.items() if name != "format"}
        return cls(**{**values, "spec": RunSpec.from_json(values["spec"])})
