"""Finds a published data set's files, or downloads and verifies them."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from bench.core.errors import InputError
from bench.core.storage import locked, replacing
from bench.data.dataset import Data, Folders

_TIMEOUT_S = 30
_LARGEST_MEMBER = 4 << 30


@dataclass(frozen=True)
class Remote:
    """One file on a publisher's server."""

    url: str
    #: Such as "md5:0e33...". Where none is published, `locate` needs a `verify`.
    checksum: str | None
    #: For a zip archive, the names of the files to take from it.
    members: tuple[str, ...] = ()

    @property
    def filename(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def files(self) -> tuple[str, ...]:
        return self.members or (self.filename,)


def found(folders: Folders, folder: str, name: str) -> Path | None:
    """The file in the data folder, or among the downloads that could not be put there."""
    # Unzipping into a folder of the archive's name nests it twice.
    places = (folders.data / folder, folders.data / folder / folder, _spare(folders, folder))
    return next((place / name for place in places if (place / name).is_file()), None)


def locate(
    folders: Folders,
    folder: str,
    remotes: Sequence[Remote],
    verify: Callable[[Path], None] | None = None,
) -> list[Path]:
    """The remotes' files, in order. `verify` raises `InputError` for a wrong download."""
    for remote in remotes:
        if not all(found(folders, folder, name) for name in remote.files):
            try:
                _fetch(folders, folder, remote, verify)
            except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                raise InputError(_advice(folders.data / folder, remotes, error)) from error
    paths = (found(folders, folder, name) for remote in remotes for name in remote.files)
    return [path for path in paths if path is not None]


def compared(data: Data, label: str, published: tuple[int, int, int]) -> Data:
    """Data whose (interactions, users, items) are not the published ones is labelled so."""
    pairs = data.interactions
    if (len(pairs), pairs.n_users, pairs.n_items) == published:
        return data
    note = "These are not the published files: {} has {:,} interactions, {:,} users, {:,} items."
    notes = (*data.notes, note.format(label, *published))
    return replace(data, label=f"{label} (altered)", notes=notes)


def _spare(folders: Folders, folder: str) -> Path:
    return folders.cache / "downloads" / folder


def _fetch(
    folders: Folders, folder: str, remote: Remote, verify: Callable[[Path], None] | None
) -> None:
    spare = _spare(folders, folder)
    spare.parent.mkdir(parents=True, exist_ok=True)
    with locked(Path(f"{spare}.lock")), tempfile.TemporaryDirectory(dir=spare.parent) as name:
        missing = [file for file in remote.files if not found(folders, folder, file)]
        if not missing:
            return  # Another job fetched them while this one waited.
        scratch = Path(name)
        by_hand = (folders.data / folder / remote.filename, folders.data / remote.filename)
        archive = next((path for path in by_hand if remote.members and path.is_file()), None)
        fetched = archive or _download(remote, scratch)
        if remote.members:
            _unpack(fetched, missing, scratch)
        for file in missing:
            if verify and not archive:
                verify(scratch / file)
            try:
                _copy(scratch / file, folders.data / folder / file)
            except OSError:
                _copy(scratch / file, spare / file)


def _download(remote: Remote, folder: Path) -> Path:
    import pooch

    path = folder / remote.filename
    pooch.HTTPDownloader(timeout=_TIMEOUT_S)(remote.url, str(path), None)
    if remote.checksum:
        algorithm, _, expected = remote.checksum.partition(":")
        actual = pooch.file_hash(str(path), algorithm)
        if actual != expected:
            raise InputError(
                f"the {algorithm} checksum of {remote.filename} is {actual}, not {expected}"
            )
    return path


def _unpack(archive: Path, names: Sequence[str], folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        members = {PurePosixPath(info.filename).name: info for info in opened.infolist()}
        for name in names:
            if name not in members or members[name].file_size > _LARGEST_MEMBER:
                raise InputError(f"{archive.name} does not hold the published {name}")
            with opened.open(members[name]) as packed, (folder / name).open("wb") as plain:
                shutil.copyfileobj(packed, plain)


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as partial:
        shutil.copyfile(source, partial)


def _advice(folder: Path, remotes: Sequence[Remote], error: Exception) -> str:
    unreachable = type(error).__name__.endswith(("ConnectionError", "Timeout", "ProxyError"))
    cause = "the server cannot be reached" if unreachable else str(error).rstrip(".")
    if type(error).__name__ == "SSLError":
        cause = "the server's certificate cannot be verified, and may have expired"
    steps = [
        f"  get {remote.url} and put {', '.join(remote.files)}"
        f"{' from it' if remote.members else ''} in {folder}"
        for remote in remotes
    ]
    return "\n".join(
        [
            f"{folder.name} is not in the data folder, and fetching it failed: {cause}. By hand:",
            *steps,
            "or name the folder that holds it with data_dir= or BENCH_DATA_DIR.",
        ]
    )
