"""What the caches hold, and which of it can go. Only files with the caches' own names count."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from bench.core.storage import leftovers
from bench.data.provenance import origin_notes

Kind = Literal["models", "data", "kernels", "leftovers"]
_DIGEST = re.compile(r"[0-9a-f]{16,}")
_KERNEL = re.compile(r"(?P<family>[0-9a-f]{16,})-[0-9a-f]{16,}\.kernel")
#: Release 0.1.0 kept Numba's own files, in one folder for each version of the code.
_NUMBA_FILE = re.compile(r".*\.nb[ic](\.tmp\.\w+)?")


@dataclass(frozen=True)
class Entry:
    """A model, a parsed data set, a compiled kernel or a folder of them, or a broken-off write."""

    kind: Kind
    path: Path
    files: tuple[Path, ...]
    size: int
    #: When it was last used, in seconds since the epoch.
    used: float


def entries(cache: Path, kernels: Path) -> list[Entry]:
    """Everything cached, the longest unused first."""
    found = []
    for kind, path, files in _candidates(cache, kernels):
        with suppress(FileNotFoundError):  # A sweep or another pruning may be at work.
            if stats := [file.lstat() for file in files]:
                size, used = sum(s.st_size for s in stats), max(s.st_mtime for s in stats)
                found.append(Entry(kind, path, tuple(files), size, used))
    return sorted(found, key=lambda entry: entry.used)


def surplus(held: list[Entry], max_age: float | None, max_size: float | None) -> list[Entry]:
    """Leftovers, older versions of kernels, and what is beyond the limits, in seconds and bytes.

    `held` is in the order of `entries`.
    """
    kernels = [entry for entry in held if entry.kind == "kernels"]
    old_kernels = set(kernels) - set({_family(entry): entry for entry in kernels}.values())
    oldest = -float("inf") if max_age is None else time.time() - max_age
    chosen = {e for e in held if e.kind == "leftovers" or e in old_kernels or e.used < oldest}
    size = sum(entry.size for entry in held if entry not in chosen)
    for entry in held:
        if max_size is not None and size > max_size and entry not in chosen:
            chosen.add(entry)
            size -= entry.size
    return [entry for entry in held if entry in chosen]


def made_from(held: list[Entry], cache: Path, source: Path | None = None) -> list[Entry]:
    """The entries that were made from this data file, or with None, from any known file."""
    names = {note.name for note in origin_notes(cache, source)}
    return [entry for entry in held if entry.path.stem in names]


def remove(entry: Entry) -> bool:
    """False if a sweep is using the entry at this moment. One that needs it later rebuilds it."""
    lock = entry.path.with_suffix(".lock")
    try:
        with FileLock(lock, timeout=0) if entry.kind == "models" else nullcontext():
            for file in entry.files:
                file.unlink(missing_ok=True)
            if entry.kind == "models":
                with suppress(OSError):
                    lock.unlink()
    except Timeout:
        return False
    if entry.kind == "kernels" and entry.path.is_dir():
        for folder in (*{file.parent for file in entry.files}, entry.path):
            with suppress(OSError):
                folder.rmdir()
    return True


def _candidates(cache: Path, kernels: Path) -> Iterator[tuple[Kind, Path, list[Path]]]:
    kinds: tuple[Kind, ...] = ("models", "data")
    for kind in kinds:
        for path in _named_by_digest((cache / kind).glob("*.safetensors")):
            yield kind, path, [path] if path.is_file() else []
        for path in leftovers(cache / kind):
            yield "leftovers", path, [path]
    for path in kernels.glob("*.kernel"):
        if _KERNEL.fullmatch(path.name) and path.is_file():
            yield "kernels", path, [path]
    for path in leftovers(kernels):
        yield "leftovers", path, [path]
    for path in _named_by_digest(kernels.glob("*")):
        yield "kernels", path, [f for f in path.glob("*/*") if _NUMBA_FILE.fullmatch(f.name)]


def _family(kernel: Entry) -> str:
    """What the versions of one kernel have in common. The folders of 0.1.0 are one family."""
    match = _KERNEL.fullmatch(kernel.path.name)
    return match["family"] if match else ""


def _named_by_digest(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if _DIGEST.fullmatch(path.stem) and not path.is_symlink()]
