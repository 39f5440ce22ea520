"""The guard that every edit of a trained model must pass.

Forgetting anything at most takes parameters back towards their start, so no sound step moves a
parameter by more than twice the largest one.
"""

from collections.abc import Iterable

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.core.errors import NumericalError
from bench.data.interactions import Interactions
from bench.models.fitted import Factors, Fitted, require_finite
from bench.models.patched import Patched, PatchedTable, tables_of

#: Rows of a table that give a first, low estimate of its largest value.
_SAMPLED_ROWS = 64


def require_sound_step(theta: Floats, step: Floats, advice: str) -> None:
    """Raise `NumericalError` for a step that is not finite, or would plainly wreck the model."""
    _require_within(_largest([step]), _largest([theta]), advice)


def require_sound_edit(before: Fitted, after: Fitted, pairs: Interactions, advice: str) -> None:
    """The same for the step between two states, after forgetting `pairs`.

    For a sound `Patched` state, the cost follows the changed rows and not the model's size.
    """
    if isinstance(before, Factors) and isinstance(after, Patched):
        tables = zip(tables_of(before), after.tables, (pairs.users, pairs.items), strict=True)
        moved, at_least = np.max([_patch(*table) for table in tables], axis=0)
        if moved <= 2 * at_least:
            return
    old = {name: a for name, a in before.arrays().items() if a.dtype.kind == "f"}
    steps = []
    for name, array in after.arrays().items():
        if name in old and old[name].shape == array.shape:
            # An unchanged value is no step, even if it is infinite, as in a mask.
            changed = array != old[name]
            steps.append(np.subtract(array, old[name], np.zeros_like(old[name]), where=changed))
        elif array.dtype.kind == "f":
            require_finite("The step", array, advice=advice)
    _require_within(_largest(steps), _largest(old.values()), advice)


def _patch(old: PatchedTable, new: PatchedTable, touched: Ints) -> tuple[float, float]:
    """The largest move, or infinity if it is not cheap to know, and a large value of `old`."""
    if (new.base.ctypes.data, new.base.shape) != (old.base.ctypes.data, old.base.shape):
        return np.inf, 0.0
    rows = np.unique(touched)
    rows = rows[new.slots[rows] != old.slots[rows]]
    if len(rows) != len(new.changed) - len(old.changed):  # Rows outside the request moved too.
        rows = np.flatnonzero(new.slots != old.slots)
    values = _rows(old, rows)
    sample = _rows(old, np.arange(0, len(old.base), max(1, len(old.base) // _SAMPLED_ROWS)))
    return _largest([_rows(new, rows) - values]), _largest([values, sample])


def _rows(table: PatchedTable, rows: Ints) -> Floats:
    values, slots = table.base[rows], table.slots[rows]
    values[slots >= 0] = table.changed[slots[slots >= 0]]
    return values


def _largest(arrays: Iterable[Floats]) -> float:
    """The largest magnitude, or NaN if any value is NaN."""
    ends = [end for array in arrays if array.size for end in (array.max(), -array.min())]
    return float(np.max(ends, initial=0))


def _require_within(moved: float, largest: float, advice: str) -> None:
    if not moved <= 2 * largest:
        raise NumericalError(
            f"The step would move a parameter by {moved:.3g}, in a model whose largest is "
            f"{largest:.3g}. {advice}".strip()
        )
