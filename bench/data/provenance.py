"""Which cache entries were made from which data file, so that all of them can be purged.

An entry is noted under its file's path and not its content: a log is often scrubbed in place, or
deleted, before the cache is purged.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bench.core.hashing import digest


def note_origin(cache: Path, entry: Path, sources: Iterable[Path]) -> None:
    """Note that the file `entry`, in a subfolder of `cache`, is made from `sources`."""
    for source in sources:
        with suppress(OSError):  # Where no note can be written, no entry can be.
            notes = _notes(cache, source)
            notes.mkdir(parents=True, exist_ok=True)
            (notes / entry.stem).touch()


def origin_notes(cache: Path, source: Path | None = None) -> list[Path]:
    """The notes of one data file, or of all. Each has the stem of its entry."""
    return list(_notes(cache, source).glob("*") if source else cache.glob("sources/*/*"))


def _notes(cache: Path, source: Path) -> Path:
    return cache / "sources" / digest(str(source.expanduser().resolve()))
