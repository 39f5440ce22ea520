"""Data in the forms that a notebook has it in."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.options import NoOptions, build, fields_of, values_of, with_content
from bench.data.dataset import Data, Dataset, Folders
from bench.data.events import Events
from bench.data.files.options import FileOptions
from bench.data.interactions import Interactions
from bench.data.memory import as_data
from bench.data.merge import Filters, Rows, assemble
from bench.plugins.registry import Registry

#: What `dataset_name` gives for data that the options of `dataset=file` apply to.
_OWN = (None, "file")


def read(
    source: Any, test: Any, options: dict[str, Any], registry: Registry, folders: Folders
) -> Data:
    if test is not None:
        data = _with_test(source, test, options, registry, folders)
    else:
        data = _without_test(source, options, registry, folders)
    if isinstance(source, Data | Interactions) or dataset_name(source, registry) not in _OWN:
        return data
    used = values_of(build(FileOptions, options, "file"))
    return replace(data, file_options={k: v for k, v in used.items() if not k.endswith("path")})


def _without_test(
    source: Any, options: dict[str, Any], registry: Registry, folders: Folders
) -> Data:
    if not isinstance(source, str | os.PathLike):
        return as_data(source, **options)
    name = dataset_name(source, registry)
    if name is None:
        name, options = "file", {**options, "path": source}
    kind = registry.load("dataset", name)
    data: Data = kind(build(kind.Options, options, name)).load(folders)
    return data


def dataset_name(source: Any, registry: Registry) -> str | None:
    """The data set that `source` names. None for a path, or for data in memory."""
    if isinstance(source, type) and issubclass(source, Dataset):
        return source.name
    if not isinstance(source, str):
        return None
    entry, path = registry.find(source), Path(source)
    if (entry is None or entry.kind != "dataset") and (
        path.exists() or path.suffix or len(path.parts) > 1 or "*" in source
    ):
        return None
    return registry.entry("dataset", source).name


def as_dataset(data: Data) -> type[Dataset[Any]]:
    """A plugin that hands out `data`. Its digest is an option, so runs on other data differ."""

    class Memory(Dataset[Any]):
        name = "memory"
        label = "Your data"
        Options = with_content(NoOptions, data.digest)

        def load(self, folders: Folders) -> Data:
            return data

    return Memory


def _with_test(
    source: Any, test: Any, options: dict[str, Any], registry: Registry, folders: Folders
) -> Data:
    if dataset_name(source, registry):
        raise InputError(f"test goes with your own data, not with the data set {source!r}.")
    # The filters wait until both parts are joined, as they do for file.test_path.
    filters = build(FileOptions, options).filters
    late = {"core", *(field.name for field in fields_of(Filters))}
    early = {name: value for name, value in options.items() if name not in late}
    train, held = (read(part, None, early, registry, folders) for part in (source, test))
    if train.given_test is not None:
        raise InputError("The data has test pairs already; leave out test.")
    data = assemble(_rows(train, train.checks), _rows(held), filters, train.ordered).data
    before, after = train.interactions.item_ids, data.interactions.item_ids
    moved = {name: after.find(before[r] for r in rows) for name, rows in train.categories.items()}
    categories = {name: rows[rows >= 0] for name, rows in moved.items()}
    sources = (*train.sources, *held.sources)
    data = replace(data, columns=train.columns, other_columns=train.other_columns)
    data = replace(data, detail_columns=train.detail_columns)
    return replace(data, categories=categories, label=train.label, sources=sources)


def _rows(data: Data, checks: tuple[str, ...] = ()) -> Rows:
    pairs = data.interactions
    ids = pairs.user_ids, pairs.item_ids
    events = Events.of(pairs)
    details = {name: getattr(events, name) for name in pairs.details()}
    return Rows(events.users, events.items, *ids, notes=(*data.notes[:1], *checks), **details)
