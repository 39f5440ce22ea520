"""Ids as a caller writes them: numbers or text, one or many."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bench.core.errors import InputError


def raw_ids(given: Any) -> list[str]:
    """One id or several, as text. 7, 7.0 and "7" are the same id; "007" is another."""
    if getattr(given, "ndim", 1) > 1:
        raise InputError(f"Expected one column of ids; got a table of shape {given.shape}.")
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    return [_text(each) for each in (given if several else [given])]


def raw_pairs(given: Any) -> tuple[list[str], list[str]]:
    """The users and the items of (user, item) pairs, or of a table with those two columns."""
    if hasattr(given, "itertuples"):
        if {"user", "item"} <= set(given.columns):
            given = given[["user", "item"]]
        given = given.itertuples(index=False, name=None)
    pairs = [raw_ids(pair) for pair in given]
    for pair in pairs:
        if len(pair) != 2:
            raise InputError(f"Pairs are written [(user, item), ...]; one of these is {pair}.")
    return [user for user, _ in pairs], [item for _, item in pairs]


def _text(value: Any) -> str:
    # pandas turns whole numbers into floats wherever a column has a gap, or a row a rating.
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
