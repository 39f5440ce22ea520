"""Vectors as a shared base plus changed rows, so that a small request copies nothing large."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bench.core.arrays import Array, Floats, Ints, frozen
from bench.models.fitted import Factors, Fitted

#: Past this share of changed rows, one plain table is the cheaper form.
_MOST_CHANGED = 0.25
#: Each request copies the changed rows, so a large table also limits them by its size's root.
_MOST_PER_ROOT = 16
#: So many pairs are scored without putting the tables together.
_FEW_PAIRS = 1024


class PatchedTable(NamedTuple):
    """Row r is `changed[slots[r]]`, or `base[r]` where the slot is −1."""

    base: Floats
    changed: Floats
    slots: Ints

    @classmethod
    def of(cls, base: Array, dtype: Any = np.float32) -> "PatchedTable":
        base = frozen(base, dtype)
        return cls(base, base[:0], frozen(np.full(len(base), -1, np.int32)))

    def with_rows(self, rows: Ints, values: Floats) -> "PatchedTable":
        """The table with these distinct rows replaced."""
        if not len(rows):
            return self
        size = len(self.base)
        most = min(_MOST_CHANGED * size, _MOST_PER_ROOT * math.sqrt(size * len(rows)))
        table = self if len(self.changed) <= most else self.of(self.whole(), self.base.dtype)
        slots = table.slots.copy()
        slots[rows] = np.arange(len(table.changed), len(table.changed) + len(rows))
        changed = np.concatenate([table.changed, values], dtype=self.base.dtype)
        return PatchedTable(table.base, frozen(changed), frozen(slots))

    def take(self, rows: Ints) -> Floats:
        values, slots = self.base[rows], self.slots[rows]
        values[slots >= 0] = self.changed[slots[slots >= 0]]
        return values

    def whole(self) -> Floats:
        if not len(self.changed):
            return self.base
        whole, rows = self.base.copy(), np.flatnonzero(self.slots >= 0)
        whole[rows] = self.changed[self.slots[rows]]
        return frozen(whole)


class Patched(Factors):
    """The tables are put together when they are first needed whole, as for saving.

    What is saved has no replaced row in it; the base in memory does.
    """

    def __init__(self, users: PatchedTable, items: PatchedTable) -> None:
        super().__init__(users.base, items.base)
        self.tables = users, items

    def vectors(self) -> tuple[Floats, Floats]:
        return self._whole

    def with_zeros(self, users: Ints, items: Ints) -> "Patched":
        """The state with these rows set to zero."""
        if not len(users) + len(items):
            return self
        tables = (
            table.with_rows(rows, np.zeros((len(rows), table.base.shape[1]), table.base.dtype))
            for table, rows in zip(self.tables, (users, items), strict=True)
        )
        return Patched(*tables)

    def user_scores(self, user: int) -> Floats:
        users, items = self.tables
        vector, changed = users.take(np.array([user]))[0], np.flatnonzero(items.slots >= 0)
        scores: Floats = items.base @ vector
        scores[changed] = (items.changed @ vector)[items.slots[changed]]
        return scores

    def pair_scores(self, users: Ints, items: Ints) -> Floats:
        if len(users) > _FEW_PAIRS:
            return super().pair_scores(users, items)
        each = np.arange(len(users))
        rows = self.tables[0].take(users), self.tables[1].take(items)
        return Factors(*rows).pair_scores(each, each)

    @cached_property
    def _whole(self) -> tuple[Floats, Floats]:
        return self.tables[0].whole(), self.tables[1].whole()


def tables_of(fitted: Fitted) -> tuple[PatchedTable, PatchedTable]:
    """The user and item tables of a factorisation, without copying them."""
    if isinstance(fitted, Patched):
        return fitted.tables
    users, items = fitted.vectors()
    return PatchedTable.of(users), PatchedTable.of(items)
