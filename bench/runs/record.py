"""What a run leaves behind. Reports and the regression check read nothing else."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from bench.runs.spec import RunSpec

RECORD_FORMAT = 1
Status = Literal["ok", "skipped", "failed"]


class Preference(TypedDict):
    """PNPR of the requesting users' pairs of each kind; None where there are none."""

    forgotten: float | None
    retained: float | None
    held_out: float | None


class UserPreference(Preference):
    user: str
    n_forget: int


class Embedding(TypedDict):
    """Vectors for t-SNE. Row 0 is the user, then come the positives, then the negatives."""

    user: str
    #: Whether each positive was forgotten.
    forgotten: list[bool]
    before: list[list[float]]
    after: list[list[float]]
    #: Over this user's forgotten pairs.
    pnpr_before: float | None
    pnpr_after: float | None


class Attack(TypedDict):
    """The membership attack: a 95% bootstrap interval of the AUC, and the ROC curve."""

    auc_low: float
    auc_high: float
    fpr: list[float]
    tpr: list[float]


class QueuePoint(TypedDict):
    """Measures over everything forgotten once `served` requests are done."""

    served: int
    measures: dict[str, float]


class Queue(TypedDict):
    #: Each request's time. None where Retrain skipped a request that the next one supersedes.
    seconds: list[float | None]
    points: list[QueuePoint]


class Details(TypedDict):
    """What figures and tables need beyond one number per measure."""

    pnpr: NotRequired[Preference]
    #: The users who lost most pairs, most first.
    pnpr_users: NotRequired[list[UserPreference]]
    embedding: NotRequired[Embedding]
    attack: NotRequired[Attack]
    queue: NotRequired[Queue]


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

    def to_json(self) -> dict[str, Any]:
        return {"format": RECORD_FORMAT, **asdict(self)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        values = {name: value for name, value in stored.items() if name != "format"}
        return cls(**{**values, "spec": RunSpec(**values["spec"])})
