"""Raw ids, which are the user's text, and the row numbers that stand for them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import blake2b

import numpy as np

from bench.core import hashing
from bench.core.arrays import Array, Ints, frozen
from bench.core.errors import InputError


class Ids:
    """The distinct ids of users or of items, in row order."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)

    @classmethod
    def sorting(cls, distinct: Sequence[str]) -> tuple["Ids", Ints]:
        """Distinct ids in an order that no table's row order affects, and the row of each.

        Whole numbers come first, by value, then other text.
        """
        order = sorted(range(len(distinct)), key=lambda at: _sort_key(distinct[at]))
        rows = np.empty(len(distinct), np.int32)
        rows[order] = np.arange(len(distinct))
        return cls(distinct[at] for at in order), rows

    @classmethod
    def numbered(cls, count: int) -> "Ids":
        """The ids "0", "1", ..."""
        return cls(map(str, range(count)))

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, row: int) -> str:
        return self.names[row]

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def take(self, rows: Ints) -> "Ids":
        """The ids of these rows."""
        taken = Ids(map(self.names.__getitem__, rows.tolist()))
        if "keys" in vars(self):
            taken.keys = frozen(self.keys[rows])
        return taken

    def find(self, names: Iterable[object]) -> Ints:
        """The row of each id, or −1."""
        return np.array([self._rows.get(str(name), -1) for name in names], np.int32)

    def rows(self, names: Iterable[object], what: str = "id") -> Ints:
        """The row of each id; an unknown one is an `InputError`."""
        wanted = list(names)
        rows = self.find(wanted)
        if (rows < 0).any():
            raise InputError(f"The data has no {what} {str(wanted[int(rows.argmin())])!r}.")
        return rows

    def lookalikes(self, name: str) -> list[str]:
        """The other ids that differ from this one only as `folded` says."""
        plain = folded(name)
        found = [*[plain] * (plain in self), *self._unusual.get(plain, ())]
        return [other for other in found if other != name]

    @cached_property
    def _unusual(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.names:
            if (plain := folded(name)) != name:
                found[plain].append(name)
        return found

    @cached_property
    def keys(self) -> Array:
        """`hashing.key` of each raw id, at a third of its cost."""
        texts = (str(name).encode("utf-8", "surrogatepass") for name in self.names)
        hashes = b"".join([blake2b(text, digest_size=8).digest() for text in texts])
        return frozen(np.frombuffer(hashes, "<u8"), np.uint64)

    @cached_property
    def digest(self) -> str:
        return hashing.digest(self.names)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}


def folded(name: str) -> str:
    """An id without what exports often change: case, width, spaces and a trailing `.0`."""
    plain = name.lower() if name.isascii() else unicodedata.normalize("NFKC", name).casefold()
    plain = "".join(plain.split())
    whole, point, rest = plain.rpartition(".")
    return whole if point and rest and not rest.strip("0") else plain


def _sort_key(name: str) -> tuple[int, int, str, str]:
    if name.isascii() and name.isdigit():
        value = name.lstrip("0")
        return 0, len(value), value, name
    return 1, 0, name, name
