"""The key of the ledgers' hashes. It lies apart, as with it anyone could test a guess at an id."""

import json
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

import numpy as np
import platformdirs

from bench.core.arrays import Array
from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.core.storage import DamagedFile, check_format, privately, require_readable, write_text

KEY_FORMAT = 1


class MissingKey(InputError):
    """A ledger's key is not in the folder of keys."""


def key_folder() -> Path:
    given = os.environ.get("BENCH_KEY_DIR")
    return (
        Path(given).expanduser()
        if given
        else platformdirs.user_data_path("rec-unlearn-bench") / "keys"
    )


@dataclass(frozen=True)
class Secret:
    key: bytes = field(repr=False)

    @classmethod
    def named(cls, name: str, ledger: Path) -> "Secret":
        """The key that this ledger was written with."""
        if not (path := key_folder() / f"{name}.key").exists():
            raise MissingKey(
                f"The key of {ledger} is missing, so nobody can tell what was deleted. Restore "
                f"{path}, or set BENCH_KEY_DIR to the folder that has it."
            )
        return cls._read(path)

    @classmethod
    def usual(cls) -> "Secret":
        """The key for a ledger that has none yet. All share one, so that one backup is enough."""
        if found := sorted(key_folder().glob("*.key")):
            return cls._read(found[0])
        new = cls(secrets.token_bytes(32))
        with privately():
            write_text(new.path, json.dumps({"format": KEY_FORMAT, "key": new.key.hex()}) + "\n")
        return new

    @classmethod
    def _read(cls, path: Path) -> "Secret":
        require_readable(path)
        try:
            stored = json.loads(path.read_bytes())
            check_format(path, stored["format"], KEY_FORMAT)
            found = cls(bytes.fromhex(stored["key"]))
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise DamagedFile(f"The key {path} is damaged: {error}") from None
        if found.name != path.stem:
            raise DamagedFile(f"The key {path} is damaged: it does not match its name.")
        return found

    @property
    def name(self) -> str:
        return digest("ledger key", self.key)

    @property
    def path(self) -> Path:
        return key_folder() / f"{self.name}.key"

    def hashes(self, purpose: str, texts: Iterable[str]) -> Array:
        """A keyed hash of 64 bits for each text, and 0 for an empty one."""
        start, found = blake2b(digest_size=8, key=self.key, person=purpose.encode()), []
        for text in texts:
            (state := start.copy()).update(text.encode("utf-8", "surrogatepass"))
            found.append(state.digest() if text else bytes(8))
        return np.frombuffer(b"".join(found), "<u8")

    def hash(self, purpose: str, text: str) -> str:
        return self.hashes(purpose, [text]).tobytes().hex() if text else ""
