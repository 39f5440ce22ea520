"""The request that the user wrote down."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from bench.core import hashing
from bench.core.arrays import Ints
from bench.core.errors import InputError
from bench.core.options import option
from bench.data.dataset import Data
from bench.data.files.options import Form
from bench.data.files.source import InputFile, existing
from bench.data.interactions import Interactions
from bench.data.request import RequestKind, Selection
from bench.data.splits import Split

if TYPE_CHECKING:
    from bench.data.files.reader import Fields
    from bench.data.files.table import RawTable

_ROLES = {"users": ("user",), "items": ("item",), "pairs": ("user", "item")}


@dataclass(frozen=True)
class ListedOptions(Form):
    section: ClassVar[str] = "listed"

    unit: Literal["auto", "users", "items", "pairs"] = option("auto", "what each row names")
    skip_unknown: bool = option(False, "skip and count the rows that the data lacks")


class Listed(RequestKind[ListedOptions]):
    """The users, items or pairs in listed.path, by raw id."""

    name = "listed"
    Options = ListedOptions
    uses_ratio = False

    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        whole = data.interactions
        table, fields = _read(self.options, whole)
        ids = {"user": whole.user_ids, "item": whole.item_ids}
        rows = {role: ids[role].find(names.names)[at] for role, (at, names) in fields.ids.items()}
        known = np.logical_and.reduce([each >= 0 for each in rows.values()])
        if len(rows) == 2:
            known &= whole.find(rows["user"], rows["item"]) >= 0
        if not (known.all() or (self.options.skip_unknown and known.any())):
            raise _unknown(table, fields, rows, np.flatnonzero(~known))

        def subjects(users: Ints, items: Ints) -> Ints:
            """One number for each user, item or pair, whichever is listed."""
            if len(rows) == 2:
                return users.astype(np.int64) * whole.n_items + items
            return users if "user" in rows else items

        blank = np.zeros(len(known), np.int32)
        listed = np.unique(subjects(rows.get("user", blank), rows.get("item", blank))[known])
        trained = subjects(split.train.users, split.train.items)
        positions = np.flatnonzero(np.isin(trained, listed))
        tested = np.isin(subjects(split.test.users, split.test.items), listed)
        if not len(positions) or tested.all():
            problem = "every test pair" if len(positions) else "only pairs held out of training"
            raise InputError(f"{table.origin} lists {problem}. Try another split or seed.")
        # A queue serves the units in a seeded order, as the order of rows changes nothing.
        random_keys = hashing.draw(hashing.key(seed, "listed"), trained[positions])
        units = np.unique(random_keys, return_inverse=True)[1]
        order = np.argsort(units, kind="stable")
        unit = next(name for name, roles in _ROLES.items() if set(roles) == set(rows))
        counts = {
            "listed_repeats": int(known.sum()) - len(listed),
            "listed_unknown": int((~known).sum()),
            "listed_bad_rows": table.skipped,
            "listed_in_test": int(tested.sum()),
        }
        counts = {f"listed_{unit}": len(listed), **{k: n for k, n in counts.items() if n}}
        kept = Split(split.train, split.test.take(~tested))
        return Selection(kept, positions[order], units[order], counts=counts)


def _read(options: ListedOptions, whole: Interactions) -> tuple[RawTable, Fields]:
    from bench.data.files import columns
    from bench.data.files.grid import Grid
    from bench.data.files.reader import Fields, open_table, read_fields
    from bench.data.files.shapes import Lists, shape_of

    source = InputFile(existing(options.path, options.named("path")), options)
    table = open_table(source, single=options.unit in ("users", "items"))
    wanted = _ROLES.get(options.unit, ("user", "item"))
    if len(wanted) == 2 and isinstance(table, Grid) and shape_of(table) == "lists":
        lists = Lists(table)
        return lists, read_fields(lists, {"user": 0, "item": 1})
    roles, _ = columns.chosen(table, wanted)
    if table.width == 1 and not roles and options.unit != "pairs":
        fields = read_fields(table, {"row": 0})
        role = wanted[0] if len(wanted) == 1 else _role_of(table, fields, whole)
        return table, Fields({role: fields.ids["row"]}, {}, fields.lines)
    if table.names is None and (options.unit != "auto" or not roles):
        if len(wanted) == 2:
            both = columns.of_interactions(table)
            roles = {role: both[role] for role in wanted}
        elif not roles:
            roles = {wanted[0]: int(wanted == ("item",))}
    elif options.unit == "auto" and len(roles) == 1:
        _check_single(table, roles, whole)
    if not roles or options.unit != "auto":
        columns.require(table, roles, wanted)
    return table, read_fields(table, roles)


def _check_single(table: RawTable, roles: dict[str, int], whole: Interactions) -> None:
    """Pairs under an unusual name must not be taken for whole users, or whole items."""
    ((role, column),) = roles.items()
    other, ids = ("item", whole.item_ids) if role == "user" else ("user", whole.user_ids)
    for at in range(table.width):
        cells = table.sample(at)
        if at != column and cells and (ids.find(cells) >= 0).mean() > 0.5:
            raise InputError(
                f"{table.origin}: {table.label(at)} may hold {other}s. To forget pairs, set "
                f"listed.{other}={at}; to forget whole {role}s, set listed.unit={role}s."
            )


def _role_of(table: RawTable, fields: Fields, whole: Interactions) -> str:
    """An unnamed column is of users or of items, if only one of them has its ids."""
    names = fields.ids["row"][1].names
    users, items = whole.user_ids.find(names) >= 0, whole.item_ids.find(names) >= 0
    only_users, only_items = (users & ~items).any(), (items & ~users).any()
    if only_users != only_items or not users.any():
        return "item" if only_items else "user"
    raise InputError(
        f"{table.origin} has ids that could be users or items. Set listed.unit=users or "
        "listed.unit=items, or start the file with a line `user` or `item`."
    )


def _unknown(table: RawTable, fields: Fields, rows: dict[str, Ints], unknown: Ints) -> InputError:
    at = unknown[0]
    named = {role: f"{role} {ids[codes[at]]!r}" for role, (codes, ids) in fields.ids.items()}
    lacking = [text for role, text in named.items() if rows[role][at] < 0]
    what = lacking[0] if lacking else f"pair of {' and '.join(named.values())}"
    advice = "listed.skip_unknown=true skips and counts such rows."
    if len(unknown) == len(fields.lines):
        advice = "No row of the list is in the data."
    elif len(unknown) > 1:
        advice = f"It lacks {len(unknown) - 1:,} more; {advice}"
    return InputError(
        f"{table.origin}, {table.unit} {fields.lines[at]}: the data has no {what}. {advice}"
    )
