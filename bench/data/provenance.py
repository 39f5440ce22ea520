"""Which cache entries were made from which data file, so that all of them can be purged.

An entry is noted under its file's path, since a log is often scrubbed in place, or deleted, before
the cache is purged. The contents that the path has had are noted too, since it may be renamed.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bench.core.hashing import digest

_PATH = "path"


def note_origin(cache: Path, entry: Path, sources: Iterable[Path]) -> None:
    """Note that the file `entry`, in a subfolder of `cache`, is made from `sources`."""
    for source in sources:
        _note(cache, source, entry.stem)


def note_content(cache: Path, source: Path, content: str) -> None:
    """Note that this file has had the content with this hash."""
    _note(cache, source, content)


def origins(cache: Path) -> list[Path]:
    """A folder for each data file. Its notes have the stems of the entries."""
    return list(cache.glob("sources/*"))


def origins_of(cache: Path, source: Path, content: str | None) -> list[Path]:
    """Those of this path, and of any other path that has had this content."""
    own = _notes(cache, source)
    return [one for one in origins(cache) if one == own or (content and (one / content).exists())]


def is_lost(origin: Path) -> bool:
    """Whether the file is no longer where it was read, so that it may now have any name."""
    try:
        return not Path(os.fsdecode((origin / _PATH).read_bytes())).exists()
    except OSError:
        return True


def _note(cache: Path, source: Path, name: str) -> None:
    with suppress(OSError):  # Where no note can be written, no entry can be.
        if not (note := _notes(cache, source) / name).exists():
            note.parent.mkdir(parents=True, exist_ok=True)
            note.with_name(_PATH).write_bytes(os.fsencode(source.expanduser().resolve()))
            note.touch()


def _notes(cache: Path, source: Path) -> Path:
    return cache / "sources" / digest(str(source.expanduser().resolve()))
