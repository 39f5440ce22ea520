"""The ids, pairs and lists that a caller passes, as rows or as entries of a list of deletions."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.data.deletions.entries import Entries, Reading, lacking
from bench.data.deletions.options import ListedOptions
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.data.lookup import id_texts

_FILE_NAME = re.compile(r".+\.(csv|tsv|txt|dat|jsonl?|parquet|xlsx?|gz|zip)", re.IGNORECASE)


@dataclass(frozen=True)
class Arguments:
    """Reads arguments for `data`, as `log` says that its log was read."""

    data: Interactions
    log: Reading

    def whole(self, given: Any, role: str) -> Entries:
        """One user or item, several, a table of one column, or the `Path` of a list."""
        if isinstance(given, os.PathLike) or (hasattr(given, "columns") and given.shape[1] == 1):
            return self.listed(given, ListedOptions(unit="users" if role == "user" else "items"))
        if getattr(given, "ndim", 1) > 1:
            if given.shape[1:] != (1,):
                raise InputError(
                    f"{role}s must be one column of ids; got a table of shape {given.shape}. Pass "
                    f"the {role} column alone, or the table as pairs= or listed=."
                )
            given = np.asarray(given)[:, 0]
        several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        texts = id_texts(given if several else [given], f"The column of {role}s", self._ids(role))
        unknown = isinstance(given, str) and texts[0] not in self._ids(role)
        if unknown and (_FILE_NAME.fullmatch(given) or os.path.isfile(given)):  # noqa: PTH113
            raise InputError(
                f"The data has no {role} {given!r}, which looks like the name of a file. To read "
                f"ids from it, pass {role}s=Path({given!r})."
            )
        blank = [""] * len(texts)
        return Entries(texts, blank) if role == "user" else Entries(blank, texts)

    def pairs(self, given: Any) -> Entries:
        """(user, item) tuples, or anything with named columns that `listed` takes."""
        rows = given if _is_table(given) else _as_rows(given)
        if _is_table(rows):
            return self.listed(rows, ListedOptions(unit="pairs"))
        for pair in rows:
            if isinstance(pair, str | bytes) or not isinstance(pair, Iterable) or len(pair) != 2:  # type: ignore[arg-type]
                raise InputError(
                    f"Pairs are written [(user, item), ...]; one of these is {pair!r}."
                )
        sides = zip(("user", "item"), list(zip(*rows, strict=True)) or [(), ()], strict=True)
        users, items = (id_texts(ids, f"The column of {r}s", self._ids(r)) for r, ids in sides)
        if "" in users or "" in items:
            raise InputError("A pair lacks an id. Pass whole users as users=, and items as items=.")
        return Entries(users, items)

    def listed(self, given: Any, options: ListedOptions) -> Entries:
        """A path, a data frame, a dict of columns, or a list of dicts or of tuples."""
        import pandas as pd

        from bench.data.deletions.reader import read_file, read_frame

        if isinstance(given, str | os.PathLike):
            return read_file(replace(options, path=os.fspath(given)), self.data, self.log)
        if not isinstance(given, pd.DataFrame):
            if isinstance(given, Mapping) and not any(
                map(pd.api.types.is_list_like, given.values())
            ):
                given = [given]
            try:
                # As objects, since a gap would turn a column of large numbers into floats.
                given = pd.DataFrame(given, dtype=object)
            except (TypeError, ValueError) as error:
                raise InputError(f"A {type(given).__name__} is not a table: {error}") from None
        return read_frame(given, options, self.data, self.log)

    def rows(self, texts: list[str], role: str) -> Ints:
        """The rows of users or items that must exist."""
        rows = self._ids(role).find(texts)
        if (rows < 0).any():
            raise InputError("T" + lacking(role, texts[int(rows.argmin())], self.log)[1:])
        return rows

    def _ids(self, role: str) -> Ids:
        return self.data.user_ids if role == "user" else self.data.item_ids


def _is_table(given: Any) -> bool:
    return isinstance(given, str | os.PathLike | Mapping) or hasattr(given, "itertuples")


def _as_rows(given: Any) -> Any:
    """A list of plain pairs, or a data frame if the rows name their fields."""
    if not isinstance(given, Iterable):
        raise InputError(f"Pairs are written [(user, item), ...]; got {given!r}.")
    if all(getattr(given, "names", [None])) and hasattr(given, "to_frame"):  # A MultiIndex.
        return given.to_frame(index=False)
    rows = list(given)
    if not any(hasattr(row, "keys") or hasattr(row, "_asdict") for row in rows):
        return rows
    import pandas as pd

    try:
        records = [row._asdict() if hasattr(row, "_asdict") else dict(row) for row in rows]
    except (TypeError, ValueError):
        raise InputError("Some of these pairs name their fields, and others do not.") from None
    return pd.DataFrame(records, dtype=object)
