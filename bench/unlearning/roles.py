"""The part that a method plays in a comparison."""

from dataclasses import dataclass
from typing import Literal

RoleName = Literal["original", "twin", "reseed", "method", "control"]


@dataclass(frozen=True)
class Role:
    #: What the report says in place of a verdict.
    description: str = ""
    #: Whether it can be ranked, and be marked as the best.
    competes: bool = False
    #: Whether it is one of the rows that every request gets, to compare the others with.
    baseline: bool = False
    #: Whether it is kept beside the runs that a filter selects.
    reference: bool = False
    #: Whether it is the Retrain row, which gives the others their targets.
    retrained: bool = False
    #: Whether it serves requests at all, so that it has a time and a state of its own.
    acts: bool = True
    #: Whether its state holds the pairs that it was asked to forget.
    hides: bool = False


#: In the order of a table's rows.
ROLES: dict[str, Role] = {
    "original": Role(
        "baseline: the model before the request, which forgets nothing",
        baseline=True,
        reference=True,
        acts=False,
    ),
    "twin": Role(
        "baseline: trained anew without the forgotten pairs",
        baseline=True,
        reference=True,
        retrained=True,
    ),
    "reseed": Role("baseline: trained anew, with fresh draws", baseline=True),
    "method": Role(competes=True),
    "control": Role("control: known to forget nothing; not ranked", hides=True),
}
