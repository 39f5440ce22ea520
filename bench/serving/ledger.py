"""The ledger beside a saved model: a SQLite file that chains every fit, deletion and verification.

It holds no raw id and no ticket, only their keyed hashes. The deleted subjects of all entries lie
in one value, so that a fit reads them in one step however many requests there were.
"""

import errno
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bench.core.arrays import Array
from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.core.storage import PRIVATE, DamagedFile, check_format, require_readable
from bench.serving.secret import Secret
from bench.serving.subjects import SUBJECT, Deleted

LEDGER_FORMAT = 1
SUFFIX = ".ledger"
_APPLICATION = int.from_bytes(b"RUBL")
_SCHEMA = (
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, uid TEXT UNIQUE, kind, facts, link)",
    "CREATE TABLE state (name TEXT PRIMARY KEY, value)",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {LEDGER_FORMAT}",
)
_NO_SUBJECTS = np.zeros(0, SUBJECT)
Kind = Literal["fit", "update", "deletion", "save", "verification"]


@dataclass(frozen=True)
class LedgerEntry:
    #: Tells an entry that a ledger has already, when another ledger is carried into it.
    uid: str
    kind: Kind
    #: JSON values. All have `time`, and `digest_after`, which is the model's digest.
    facts: dict[str, Any]
    subjects: Array = field(default_factory=lambda: _NO_SUBJECTS)


class Ledger:
    """A ledger that does not exist is empty, and the first entry creates it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def beside(cls, model: Path) -> "Ledger":
        return cls(Path(f"{model.expanduser().resolve()}{SUFFIX}"))

    @classmethod
    def named(cls, given: Path) -> "Ledger":
        """The ledger at this path, or that of the model there. It must exist."""
        given = given.expanduser().resolve()
        ledger = cls(given) if given.suffix == SUFFIX else cls.beside(given)
        require_readable(ledger.path)
        return ledger

    @property
    def deletions(self) -> int:
        """How many requests it has."""
        return int(self._state("deletions") or 0)

    @property
    def pending(self) -> int:
        """The number of an entry whose files may not be in place yet, or 0."""
        return int(self._state("pending") or 0)

    def secret(self) -> Secret | None:
        """None before the first deletion. Raises `MissingKey`."""
        name = self._state("key")
        if name is None and self.deletions:
            raise DamagedFile(f"{self.path} is damaged: it does not name its key.")
        return name and Secret.named(name, self.path)

    def deleted(self) -> Deleted | None:
        """None before the first deletion. Raises `MissingKey`."""
        secret = self.secret()
        return Deleted(self._subjects(), secret) if secret else None

    def last_change(self) -> LedgerEntry | None:
        """The last entry that wrote the model, without its subjects."""
        query = "SELECT uid, kind, facts FROM entries WHERE kind != 'verification'"
        rows = self._rows(f"{query} ORDER BY number DESC LIMIT 1")
        return LedgerEntry(rows[0][0], rows[0][1], json.loads(rows[0][2])) if rows else None

    def entries(self) -> list[LedgerEntry]:
        """All of them, the oldest first. Raises `DamagedFile` where the chain is broken."""
        subjects, link, found = self._subjects(), "", []
        rows = self._rows("SELECT number, uid, kind, facts, link FROM entries ORDER BY number")
        ends = np.searchsorted(subjects["entry"], np.arange(len(rows) + 1), "right")
        for at, (number, uid, kind, facts, stored) in enumerate(rows):
            own = subjects[ends[at] : ends[at + 1]]
            link = _link(link, uid, kind, facts, own)
            if (number, stored) != (at + 1, link):
                raise DamagedFile(f"The chain of {self.path} is broken at entry {at + 1}.")
            found.append(LedgerEntry(uid, kind, json.loads(facts), own))
        if link != (self._state("link") or "") or ends[-1] != len(subjects):
            raise DamagedFile(f"The chain of {self.path} has lost its last entries.")
        return found

    def among(self, uids: Sequence[str]) -> set[str]:
        """Those of these entries that it has."""
        query = "SELECT uid FROM entries WHERE uid IN (SELECT value FROM json_each(?))"
        return {uid for (uid,) in self._rows(query, json.dumps(uids))}

    def append(self, entries: Sequence[LedgerEntry], secret: Secret | None, pending: bool) -> None:
        """Add all of them or none. With `pending`, `settle` must follow."""
        self.path.touch(PRIVATE)
        subjects, link, deletions = [self._subjects()], self._state("link") or "", self.deletions
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            for statement in () if self._has_tables(database) else _SCHEMA:
                database.execute(statement)
            ((last,),) = database.execute("SELECT coalesce(max(number), 0) FROM entries")
            rows = []
            for number, entry in enumerate(entries, last + 1):
                own, facts = entry.subjects.copy(), json.dumps(entry.facts, sort_keys=True)
                own["entry"], link = number, _link(link, entry.uid, entry.kind, facts, own)
                subjects.append(own)
                rows.append((number, entry.uid, entry.kind, facts, link))
            database.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", rows)
            state: dict[str, Any] = {"link": link, "pending": (last + len(rows)) * pending}
            if added := sum(entry.kind == "deletion" for entry in entries):
                assert secret is not None
                packed = b"".join(own.tobytes() for own in subjects)
                state |= {"key": secret.name, "deletions": deletions + added}
                state |= {"subjects": packed, "checksum": digest(packed)}
            database.executemany("REPLACE INTO state VALUES (?, ?)", state.items())
            database.execute("COMMIT")

    def settle(self) -> None:
        """Note that the last entry's files are in place."""
        self._rows("REPLACE INTO state VALUES ('pending', 0)")

    def _subjects(self) -> Array:
        packed, checksum = self._state("subjects"), self._state("checksum")
        if packed is None and checksum is None and not self.deletions:
            return _NO_SUBJECTS
        if not isinstance(packed, bytes) or digest(packed) != checksum:
            raise DamagedFile(f"{self.path} is damaged: its deletions do not match their checksum.")
        return np.frombuffer(packed, SUBJECT)

    def _state(self, name: str) -> Any:
        rows = self._rows("SELECT value FROM state WHERE name = ?", name)
        return rows[0][0] if rows else None

    def _rows(self, query: str, *values: Any) -> list[Any]:
        if not self.path.exists():
            return []
        with self._open() as database:
            return database.execute(query, values).fetchall() if self._has_tables(database) else []

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        """False for the empty file that a kill may leave of a new ledger."""
        ((application,),) = database.execute("PRAGMA application_id")
        if application != _APPLICATION:
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise InputError(f"{self.path} is a database, but no ledger.")
            return False
        ((version,),) = database.execute("PRAGMA user_version")
        check_format(self.path, version, LEDGER_FORMAT)
        return True

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        require_readable(self.path)
        try:
            with closing(sqlite3.connect(self.path, timeout=600, isolation_level=None)) as database:
                yield database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(
                ("SQLITE_ERROR", "SQLITE_CORRUPT", "SQLITE_NOTADB")
            ):
                raise DamagedFile(f"{self.path} is damaged, or is no ledger: {error}.") from None
            raise OSError(errno.EIO, str(error), str(self.path)) from None


def _link(previous: str, uid: str, kind: str, facts: str, subjects: Array) -> str:
    """The entry's number is left out, since it changes where ledgers are joined."""
    own = subjects.copy()
    own["entry"] = 0
    return digest(previous, uid, kind, facts, own.tobytes())
