"""What has been done to a recommender in memory, which saving enters in the ledger."""

import secrets
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.arrays import Floats
from bench.data.deletions.entries import Entries
from bench.serving.ledger import Kind, Ledger, LedgerEntry
from bench.serving.secret import Secret
from bench.serving.subjects import Deleted, subjects_of


@dataclass(frozen=True)
class Step:
    kind: Kind
    #: JSON values without any id.
    facts: dict[str, Any]
    #: For a deletion: what it named, the time up to which each is deleted, and its reference.
    named: tuple[Entries, Floats] | None = None
    ticket: str = ""
    seconds: float = field(default_factory=time.time)
    uid: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(self.seconds, UTC).isoformat(timespec="seconds")

    def entry(self, secret: Secret | None, **more: Any) -> LedgerEntry:
        facts = {"time": self.time} | self.facts | more
        if self.named is None:
            return LedgerEntry(self.uid, self.kind, facts)
        assert secret is not None
        facts["ticket"] = secret.hash("ticket", self.ticket)
        return LedgerEntry(self.uid, self.kind, facts, subjects_of(*self.named, secret))


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """Adding a step does not copy the earlier ones, so a long queue stays fast."""

    #: The ledger that the recommender was loaded or fitted with, and how many requests it had.
    ledger: Ledger | None = None
    deletions: int = 0
    #: The file that it was loaded from, whose permissions a saved copy keeps.
    file: Path | None = None
    #: The last step, and the same for those before it.
    steps: tuple[Step, Any] | None = None

    def then(self, step: Step) -> "History":
        return History(self.ledger, self.deletions, self.file, (step, self.steps))

    def deleted(self) -> list[Deleted]:
        """What its ledger has deleted, and what its own steps have."""
        found = [one] if self.ledger and (one := self.ledger.deleted()) else []
        if named := [step.named for step in self if step.named]:
            secret, entries = Secret(secrets.token_bytes(32)), Entries.joined([n[0] for n in named])
            until = np.concatenate([n[1] for n in named])
            found.append(Deleted(subjects_of(entries, until, secret), secret))
        return found

    def __iter__(self) -> Iterator[Step]:
        found, rest = [], self.steps
        while rest:
            step, rest = rest
            found.append(step)
        return reversed(found)
