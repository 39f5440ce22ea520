"""The receipt of a deletion."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from bench.data.deletions.counts import Counts
from bench.unlearning.method import Method
from bench.unlearning.roles import ROLES

RECEIPT_FORMAT = 2
_GUARANTEES = {
    "exact": "No trained parameter depends on the removed pairs.",
    "exact given its plan": "The removed pairs still shaped the method's plan, such as its "
    "partition. Given that plan, no trained parameter depends on them.",
    "approximate": "A trace of the removed pairs remains in the parameters.",
}


@dataclass(frozen=True)
class Receipt(Counts):
    """What `forget` did. It holds no raw id, no ticket and no path."""

    #: The listed users, items and pairs that an earlier request had deleted.
    repeated: int
    #: The removed pairs that the list did not name, but that the ledger had deleted before.
    reapplied: int
    method: str
    model: str
    exactness: str
    #: What that exactness means, in a sentence.
    guarantee: str
    #: Whether `verify` is promised to find the model equal to a fresh fit on the scrubbed log.
    verifiable: bool
    #: `Recommender.digest`. After a dry run, the second is empty.
    digest_before: str
    digest_after: str
    time: str
    version: str

    @classmethod
    def of(cls, facts: Mapping[str, Any]) -> "Receipt":
        """From the facts of its entry in the ledger."""
        return cls(**{field.name: facts[field.name] for field in fields(cls)})

    def to_json(self) -> dict[str, Any]:
        return {"kind": "receipt", "format": RECEIPT_FORMAT, **asdict(self)}


def about_method(method: Method[Any]) -> dict[str, Any]:
    """What a receipt and the ledger say of the method."""
    guarantee = _GUARANTEES[method.exactness]
    if not ROLES[method.role].acts:
        guarantee = "The method ignores requests: only the pairs and the ids are gone."
    names = {"method": method.name, "model": method.model.name, "draws": method.model.draws}
    return names | {
        "exactness": method.exactness,
        "guarantee": guarantee,
        "refits": method.retrains,
    }
