"""What the caches hold, and which of it can go. Only files with the caches' own names count."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from bench.core.storage import leftovers

Kind = Literal["models", "data", "kernels", "leftovers"]
#: The versions of one kernel share the part before the dash.
_NAME = re.compile(r"[0-9a-f]{16,}(\.safetensors|-[0-9a-f]{16,}\.kernel)")


@dataclass(frozen=True)
class CachedFile:
    """A model, a parsed data set, a compiled kernel, or a broken-off write."""

    kind: Kind
    path: Path
    size: int
    #: When it was last used, in seconds since the epoch.
    used: float


def entries(cache: Path, kernels: Path, *, unfinished: bool = False) -> list[CachedFile]:
    """Everything cached, the longest unused first. `unfinished` adds what may still be written."""
    found = []
    for kind, path in _candidates(cache, kernels, unfinished):
        with suppress(FileNotFoundError):  # A sweep or another pruning may be at work.
            stat = path.stat()
            found.append(CachedFile(kind, path, stat.st_size, stat.st_mtime))
    return sorted(found, key=lambda entry: entry.used)


def surplus(
    held: list[CachedFile], max_age: float | None, max_size: float | None
) -> list[CachedFile]:
    """Leftovers, older versions of kernels, and what is beyond the limits, in seconds and bytes.

    `held` is in the order of `entries`.
    """
    kernels = [entry for entry in held if entry.kind == "kernels"]
    newest = {entry.path.name.partition("-")[0]: entry for entry in kernels}
    old_kernels = set(kernels) - set(newest.values())
    oldest = -float("inf") if max_age is None else time.time() - max_age
    chosen = {e for e in held if e.kind == "leftovers" or e in old_kernels or e.used < oldest}
    size = sum(entry.size for entry in held if entry not in chosen)
    for entry in held:
        if max_size is not None and size > max_size and entry not in chosen:
            chosen.add(entry)
            size -= entry.size
    return [entry for entry in held if entry in chosen]


def made_from(held: list[CachedFile], origins: list[Path]) -> list[CachedFile]:
    """The entries that were made from the data files with these folders of notes."""
    names = {note.name for origin in origins for note in origin.glob("*")}
    return [entry for entry in held if entry.path.stem in names]


def remove(entry: CachedFile) -> bool:
    """False if a sweep is using the entry at this moment. One that needs it later rebuilds it."""
    lock = entry.path.with_suffix(".lock")
    try:
        with FileLock(lock, timeout=0) if entry.kind == "models" else nullcontext():
            entry.path.unlink(missing_ok=True)
            if entry.kind == "models":
                with suppress(OSError):
                    lock.unlink()
    except Timeout:
        return False
    return True


def _candidates(cache: Path, kernels: Path, unfinished: bool) -> Iterator[tuple[Kind, Path]]:
    places: dict[Kind, Path] = {"models": cache / "models", "data": cache / "data"}
    places["kernels"] = kernels
    for kind, folder in places.items():
        named = (path for path in folder.glob("*") if _NAME.fullmatch(path.name))
        yield from ((kind, path) for path in named if path.is_file() and not path.is_symlink())
        partial = (
            leftovers(folder, -math.inf) if unfinished and kind != "kernels" else leftovers(folder)
        )
        yield from (("leftovers", path) for path in partial)
