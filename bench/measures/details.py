"""What measures store in a record beyond one number each."""

from typing import NotRequired, TypedDict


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


class QueueHistory(TypedDict):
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
    queue: NotRequired[QueueHistory]
