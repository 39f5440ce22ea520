"""A paper's claims, each marked by a rule that is printed with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.report.groups import Group, Series
from bench.report.numbers import cell
from bench.report.table import Cell, Table


@dataclass(frozen=True)
class Claim:
    """`text` has the rule in it."""

    text: str
    subject: str
    measured: str
    holds: bool


def claims_table(claims: Sequence[Claim], notes: Sequence[str] = ()) -> Table:
    order = list(dict.fromkeys(claim.text for claim in claims))
    rows = [
        [claim.text, claim.subject, claim.measured, "holds" if claim.holds else "does not hold"]
        for claim in sorted(claims, key=lambda claim: order.index(claim.text))
    ]
    return Table("The paper's claims.", ["Claim", "For", "Measured", "Verdict"], rows, notes, True)


def one(group: Group, method: str) -> Series | None:
    """The first variant of a method, if it has finished runs."""
    return next(iter(group.named(method)), None)


def cells(series: Series, names: Sequence[str]) -> list[Cell]:
    return [cell(name, series.estimate(name)) for name in names]


def published_cells(values: Sequence[float] | None, count: int = 2) -> list[Cell]:
    return [Cell(f"{value:.3f}", value) for value in values] if values else [Cell()] * count
