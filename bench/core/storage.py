"""Files that are whole or absent, and arrays on disk without pickle."""

import errno
import json
import os
import re
import stat
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from bench.core.arrays import Array, Arrays
from bench.core.errors import InputError
from bench.core.hashing import digest

ARRAYS_FORMAT = 1
PRIVATE = stat.S_IRUSR | stat.S_IWUSR
_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")
#: Seconds without a write after which a partial file is taken to be abandoned.
_ABANDONED = 3600


class DamagedFile(InputError):
    """A stored file is cut short, altered or of another kind."""


def user_cache() -> Path:
    """The folder under which data, models and compiled kernels are kept by default."""
    return platformdirs.user_cache_path("rec-unlearn-bench")


def kernel_folder() -> Path:
    """Kernels suit one machine, so they are not kept with the models, which many may share."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache() / "kernels")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` in one step if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{digest(path.name)[:16]}{uuid.uuid4().hex[-16:]}.partial")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)  # A full disk's error does not say which disk.
        raise
    finally:
        partial.unlink(missing_ok=True)


def partials_of(path: Path) -> Iterator[Path]:
    """What `replacing` is writing for this path, or left when its process was killed."""
    return path.parent.glob(f".{digest(path.name)[:16]}*.partial")


def leftovers(folder: Path, age: float = _ABANDONED) -> Iterator[Path]:
    """What `replacing` left in this folder, and has not written to for `age` seconds."""
    for path in folder.glob(".*.partial"):
        with suppress(FileNotFoundError):
            if _PARTIAL.fullmatch(path.name) and path.stat().st_mtime < time.time() - age:
                yield path


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as partial:
        partial.write_bytes(text.encode("utf-8", "backslashreplace"))


def printable(text: str) -> str:
    """With escapes for what UTF-8 cannot hold, such as the stray bytes of a file's name."""
    return text.encode("utf-8", "backslashreplace").decode()


@contextmanager
def locked(path: Path, *, strictly: bool = False) -> Iterator[None]:
    """Hold a lock on this file, for which other processes wait.

    Some network file systems cannot lock. There the block runs without one or, if `strictly`,
    under a marker file, which a killed process may leave behind.
    """
    from filelock import FileLock, SoftFileLock

    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path))
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in (errno.ENOLCK, errno.ENOTSUP):
                raise
            if strictly:
                held.enter_context(SoftFileLock(f"{path}.held", timeout=600))
        yield


def check_format(path: Path, found: Any, newest: int) -> None:
    """Refuse a file without a format version, or from a later release."""
    if type(found) is not int or found < 1:
        raise DamagedFile(f"{path} has no format version.")
    if found > newest:
        raise InputError(
            f"{path} has format {found}, and this release reads up to {newest}. "
            "Upgrade rec-unlearn-bench."
        )


def save_arrays(
    path: Path, arrays: Mapping[str, Array], about: Mapping[str, Any], *, private: bool = False
) -> None:
    """Write arrays and a JSON description as one safetensors file with a checksum.

    Only its owner can read a `private` file. Any other keeps the permissions that it had.
    """
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(dict(about))
    header = {"format": str(ARRAYS_FORMAT), "about": text, "digest": _checksum(tensors, text)}
    with replacing(path) as partial:
        partial.touch(PRIVATE if private else 0o666)
        if not private:
            copy_permissions(path, partial)
        partial.write_bytes(save(tensors, header))


def copy_permissions(source: Path, target: Path) -> None:
    """Give `target` the group and the mode of `source`, if that exists. Its owner keeps access."""
    with suppress(OSError):
        found = source.stat()
        # If the group cannot be set, the mode would open the file to another one.
        if found.st_mode & stat.S_IRWXG and found.st_gid != target.stat().st_gid:
            os.chown(target, -1, found.st_gid)
        target.chmod(stat.S_IMODE(found.st_mode) | PRIVATE)


@contextmanager
def privately(wanted: bool = True) -> Iterator[None]:
    """If `wanted`, only their owner can read the files that the block creates."""
    with ExitStack() as restored:
        if wanted:
            restored.callback(os.umask, os.umask(0o077))
        yield


def load_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """Read what `save_arrays` wrote, or raise `DamagedFile`."""
    require_readable(path)
    try:
        with safe_open(path, "np") as stored:
            header = stored.metadata() or {}
            version = int(header["format"])
            arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, OSError) as error:
        raise DamagedFile(f"{path} is damaged, or was not saved by bench: {error}") from error
    check_format(path, version, ARRAYS_FORMAT)
    if header.get("digest") != _checksum(arrays, header.get("about", "")):
        raise DamagedFile(f"{path} is damaged: its checksum does not match.")
    return arrays, json.loads(header["about"])


def require_readable(path: Path) -> None:
    try:
        path.open("rb").close()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def description_of(path: Path) -> dict[str, Any] | None:
    """The JSON description from a file's header alone. None unless `save_arrays` wrote it."""
    require_readable(path)
    try:
        with safe_open(path, "np") as stored:
            return dict(json.loads((stored.metadata() or {})["about"]))
    except (SafetensorError, OSError, KeyError, TypeError, ValueError):
        return None


def _checksum(arrays: Mapping[str, Array], text: str) -> str:
    names = sorted(arrays)
    return digest(text, names, *(arrays[name] for name in names))
