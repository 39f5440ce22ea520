"""The cache of parsed data sets.

An entry is valid for the bytes of its files, its options and the source of the reader. File
times are not trusted, since an edit can keep both size and time.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bench.core import hashing, storage
from bench.core.errors import InputError
from bench.data.dataset import Data, Folders
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.data.provenance import note_content, note_origin

FORMAT = 2
_SLICE = 16 << 20


def cached(
    folders: Folders, files: Sequence[Path], options: Any, parse: Callable[[], Data]
) -> Data:
    """`parse()`, which depends on `files` and the JSON value `options`, or its stored result."""
    if not folders.keeps_parsed:
        return replace(parse(), sources=tuple(files))
    # Named by where it comes from, so that an edited file replaces its entry.
    name = hashing.digest([str(file.absolute()) for file in files], options)
    entry = folders.cache / "data" / f"{name}.safetensors"
    stamps, contents = _stamps(files), [content_hash(file) for file in files]
    note_origin(folders.cache, entry, files)
    for file, content in zip(files, contents, strict=True):
        note_content(folders.cache, file, content)
    source = Path(parse.__code__.co_filename)
    caller = source.read_bytes() if source.is_file() else b""
    key = hashing.digest(FORMAT, _reader(), caller, options, contents)
    with suppress(InputError, KeyError):
        arrays, about = storage.load_arrays(entry)
        if about["key"] == key:
            return replace(_restored(arrays, about), sources=tuple(files))
    data = parse()
    if _stamps(files) == stamps:
        # A full or read-only cache folder costs time, not the run.
        with suppress(OSError):
            _store(entry, key, data)
    return replace(data, sources=tuple(files))


def content_hash(path: Path) -> str:
    """A hash of a file's bytes, taken in slices on several cores."""

    def of_slice(start: int) -> str:
        with path.open("rb") as file:
            file.seek(start)
            return hashlib.sha256(file.read(_SLICE)).hexdigest()

    try:
        with ThreadPoolExecutor(4) as pool:
            return hashing.digest(list(pool.map(of_slice, range(0, path.stat().st_size, _SLICE))))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _stamps(files: Sequence[Path]) -> list[tuple[int, int]]:
    return [(stat.st_size, stat.st_mtime_ns) for stat in (file.stat() for file in files)]


@cache
def _reader() -> str:
    here = Path(__file__).parent
    modules = ("parsed", "merge", "events", "repeats", "ids", "interactions", "dataset", "download")
    sources = [*sorted(here.glob("files/*.py")), *(here / f"{name}.py" for name in modules)]
    libraries = [version(name) for name in ("chardet", "numpy", "pandas", "pyarrow")]
    return hashing.digest(libraries, *(source.read_bytes() for source in sources))


def _store(entry: Path, key: str, data: Data) -> None:
    pairs = data.interactions
    # The ids go among the arrays: a safetensors header is limited in size.
    ids = json.dumps(
        [pairs.user_ids.names, pairs.item_ids.names, list(data.categories), data.dropped]
    )
    arrays = {
        **pairs.columns(),
        "given_test": data.given_test,
        "ids": np.frombuffer(ids.encode(), np.uint8),
        "members": np.concatenate([np.empty(0, np.int32), *data.categories.values()]),
        "sizes": np.array([len(rows) for rows in data.categories.values()], np.int64),
    }
    present = {name: array for name, array in arrays.items() if array is not None}
    about: dict[str, Any] = {
        "key": key,
        "label": data.label,
        "notes": data.notes,
        "columns": data.columns,
    }
    about |= {"ordered": data.ordered, "other_columns": data.other_columns}
    about["detail_columns"] = data.detail_columns
    storage.save_arrays(entry, present, about, private=True)


def _restored(arrays: dict[str, Any], about: dict[str, Any]) -> Data:
    users, items, categories, dropped = json.loads(arrays["ids"].tobytes())
    pairs = Interactions.from_columns(arrays, Ids(users), Ids(items))
    members = np.split(arrays["members"], np.cumsum(arrays["sizes"]))[:-1]
    return Data(
        pairs,
        arrays.get("given_test"),
        dict(zip(categories, members, strict=True)),
        about["label"],
        tuple(about["notes"]),
        columns={role: (at, name) for role, (at, name) in about["columns"].items()},
        other_columns=tuple(about["other_columns"]),
        detail_columns=about["detail_columns"],
        dropped=dropped,
        ordered=about["ordered"],
    )
