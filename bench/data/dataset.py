"""The contract of a data set."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bench.core import hashing
from bench.core.arrays import Ints, Mask
from bench.core.plugin import OptionsT, Plugin
from bench.core.storage import user_cache
from bench.data.interactions import Interactions

#: How a note starts that doubts how the data was read.
CHECK = "Check: "


@dataclass(frozen=True)
class Folders:
    """Where a data set's files are looked for, and where it may keep what it derives."""

    data: Path
    cache: Path
    #: False where no parsed file may be kept, as it would outlast a deletion.
    keeps_parsed: bool = True

    @classmethod
    def choose(cls, data: str | Path | None = None, cache: str | Path | None = None) -> "Folders":
        """The given folders, else $BENCH_DATA_DIR and $BENCH_CACHE_DIR, else the user's cache."""
        data = data or os.environ.get("BENCH_DATA_DIR") or user_cache() / "data"
        cache = cache or os.environ.get("BENCH_CACHE_DIR") or user_cache() / "cache"
        return cls(Path(data).expanduser().absolute(), Path(cache).expanduser().absolute())


@dataclass(frozen=True, eq=False)
class Data:
    """A loaded data set, before any split."""

    interactions: Interactions
    #: The test pairs of the split `given`, one flag per pair.
    given_test: Mask | None = None
    #: The item rows in each category.
    categories: dict[str, Ints] = field(default_factory=dict)
    #: Replaces the data set's label in reports, as in "Pinterest (partial)".
    label: str = ""
    #: How the files were read: printed by every run, one line each.
    notes: tuple[str, ...] = ()
    #: The position and the name ("" without a header) of the columns `user` and `item`, if the
    #: data was a table. Lists of deletions are read by the same names.
    columns: dict[str, tuple[int, str]] = field(default_factory=dict)
    #: The names of that table's other columns.
    other_columns: tuple[str, ...] = ()
    #: The name, or else the position, of each of its columns `rating`, `time`, `clock`, `basket`.
    detail_columns: dict[str, str] = field(default_factory=dict)
    #: The ids that a filter left without pairs, as in `dropped["the k-core"]["user"]`.
    dropped: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    #: The `file` options that the Python API read it with, as JSON values and without any path.
    file_options: dict[str, Any] = field(default_factory=dict)
    #: The files that it was read from, by which the cache can be purged.
    sources: tuple[Path, ...] = ()
    #: Whether it is a log of events. Splits then hold out events and not pairs, and a test user
    #: without training pairs is a new session.
    ordered: bool = False

    @property
    def masks_seen(self) -> bool:
        """Whether a user's own items are left out of rankings: unless the log has them return."""
        return self.interactions.repeats is None and self.interactions.baskets is None

    @property
    def checks(self) -> tuple[str, ...]:
        """The notes that doubt how the data was read."""
        return tuple(note for note in self.notes if note.startswith(CHECK))

    @property
    def default_split(self) -> str:
        if self.given_test is not None:
            return "given"
        if self.interactions.baskets is not None:
            return "last_basket"
        return "leave_one" if self.interactions.times is None else "leave_last"

    @property
    def training_part(self) -> Interactions:
        """All pairs but the data's own test pairs."""
        pairs = self.interactions
        return pairs if self.given_test is None else pairs.take(~self.given_test)

    @cached_property
    def digest(self) -> str:
        names = sorted(self.categories)
        members = (self.categories[name] for name in names)
        own = self.interactions.digest, self.given_test, names, *members
        return hashing.digest(*own, *["ordered"] * self.ordered)


def dropped_ids(before: Interactions, after: Interactions) -> dict[str, list[str]]:
    """The users and items that have pairs `before` a filter and none `after`; both share ids."""
    sides = {
        "user": (before.user_ids, before.user_degrees, after.user_degrees),
        "item": (before.item_ids, before.item_degrees, after.item_degrees),
    }
    return {
        role: [ids[row] for row in np.flatnonzero((had > 0) & (has == 0)).tolist()]
        for role, (ids, had, has) in sides.items()
    }


class Dataset(Plugin[OptionsT], ABC):
    """Knows where a data set lives and how it is read."""

    #: Set where the data is published, so that a sweep's records may name its users.
    public: ClassVar[bool] = False

    @abstractmethod
    def load(self, folders: Folders) -> Data:
        """The data, or an `InputError` that says what to put where."""
