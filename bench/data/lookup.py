"""From ids as a caller gives them to the text that the data has for them, and so to rows."""

import numbers
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from bench.core.errors import InputError
from bench.data.files.options import Form
from bench.data.ids import Ids

_NO_IDS = Ids(())


def id_texts(given: Iterable[Any], what: str, known: Ids = _NO_IDS) -> list[str]:
    """Each id as the reader would have read it in a table; "" for a missing value.

    So 7, 7.0, "7" and " 7" are one id, "007" is another, and a float that is too large to tell ids
    apart is an `InputError`. Where a value has two spellings, the one in `known` is taken.
    `known.find` then gives the rows. `what` names the values in messages.
    """
    # Iterating over a Series would widen its floats, and hide how few digits they hold.
    floats = getattr(getattr(given, "dtype", None), "kind", "") == "f"
    values = list(given.to_numpy() if floats and hasattr(given, "to_numpy") else given)
    texts, by_type = [], defaultdict(list)
    for at, value in enumerate(values):
        plain = isinstance(value, str | numbers.Integral)
        texts.append(str(value))
        if not (plain and texts[at] in known):
            by_type[type(value)].append(at)
    for kind, places in by_type.items():
        if issubclass(kind, Iterable) and not issubclass(kind, str | bytes):
            raise InputError(f"{what} must be single ids; one of them is {values[places[0]]!r}.")
        for at, text in zip(places, _as_read([values[at] for at in places], what), strict=True):
            spellings = (each for each in (text, *_others(values[at])) if each in known)
            texts[at] = text and next(spellings, text)
    return texts


def _as_read(cells: list[Any], what: str) -> list[str]:
    import pandas as pd

    from bench.data.files import values
    from bench.data.files.typed import Frame

    (column,), _ = Frame(pd.DataFrame({"id": cells}, dtype=object), Form()).read([0])
    rows, ids = values.ids(column, what)
    return [ids[row] for row in rows.tolist()]


def _others(value: Any) -> list[str]:
    """Bytes are read as text only if their whole column is text, and a file can have "7.0"."""
    if isinstance(value, bytes):
        return [value.hex(), value.decode(errors="replace").strip()]
    return [str(value)]
