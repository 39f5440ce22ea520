"""`forget`: honour a list of deletions in a saved recommender."""

from bench.cli import console
from bench.cli.keys import key_parser, options_help, plain_warnings, plugins_and_device
from bench.cli.overrides import parse_keys
from bench.core.errors import InputError
from bench.core.options import build
from bench.data.deletions.entries import EVENTS
from bench.data.deletions.options import ListedOptions
from bench.serving.forgetting import forget, preview
from bench.serving.model_file import ModelFile
from bench.serving.receipt import Receipt
from bench.serving.resolving import Resolved

#: A dry run shows so many rows of the list.
_SHOWN = 20


def main(argv: list[str]) -> int:
    parser = key_parser(
        "forget",
        "Forget the users, items and pairs of a list, erase their ids, and write a receipt.",
        f"keys:\n  device=cpu  plugins=[FILE,...]\n{options_help(ListedOptions, 'path')}",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a saved recommender")
    add("list", metavar="LIST", help="a row with * as its item names a whole user, and vice versa")
    add("--out", metavar="NEW", help="the file to write; it may be MODEL")
    add("--ticket", metavar="REF", default="", help="a reference, by which `receipt` finds it")
    add("--dry-run", action="store_true", help="show what would go, and change nothing")
    add("keys", nargs="*", metavar="key=value")
    arguments = parser.parse_intermixed_args(argv)
    options = parse_keys(arguments.keys, "listed")
    shared = plugins_and_device(options)
    form = build(ListedOptions, options, "listed")
    if not (arguments.out or arguments.dry_run):
        raise InputError("Give --out NEW, which may be MODEL itself, or --dry-run.")
    model, listed = arguments.model, arguments.list
    with plain_warnings():
        if arguments.dry_run:
            receipt, resolved = preview(model, listed, form, **shared)
            lines = [*_entries(resolved), "", *_counts(receipt), "", "Nothing was changed."]
        else:
            receipt = forget(
                model, listed, out=arguments.out, ticket=arguments.ticket, **shared, **options
            )
            lines = [*_counts(receipt), "", *_outcome(receipt, model, arguments.out)]
    for line in lines:
        console.say(line)
    return 0


def _entries(resolved: Resolved) -> list[str]:
    """The first rows of the list, each with the number of pairs that it removes."""
    lines, data = [], resolved.request.train
    for each in resolved.matches:
        for at, row in enumerate(each.found[:_SHOWN].tolist()):
            user, item = each.entries.users[at], each.entries.items[at]
            named = [f"user {user!r}"] * bool(user) + [f"item {item!r}"] * bool(item)
            degrees = data.user_degrees if user else data.item_degrees
            pairs = 0 if row < 0 else 1 if user and item else degrees[row]
            found = f"{pairs:,} pair(s)"
            if each.units[at] == EVENTS:
                found = "no event" if row < 0 else "only the events of that time or basket"
            lines.append(f"{' with '.join(named) or 'a basket'}: {found}")
        lines += [f"and {len(each.found) - _SHOWN:,} more"] * (len(each.found) > _SHOWN)
    return lines or ["The list is empty."]


def _counts(receipt: Receipt) -> list[str]:
    lines = [" " * 10 + "".join(f"{unit:>10}" for unit in receipt.asked)]
    for name in ("asked", "found", "removed", "erased"):
        counts = getattr(receipt, name).values()
        lines.append(f"{name:<10}" + "".join(f"{count:>10,}" for count in counts))
    if receipt.outside_core:
        lines.append(f"{receipt.outside_core:,} of the removed pairs fell out of the k-core.")
    if receipt.bad_rows:
        lines.append(f"{receipt.bad_rows:,} bad row(s) of the list were skipped.")
    if receipt.repeated:
        lines.append(f"{receipt.repeated:,} row(s) of the list had been deleted before.")
    if receipt.reapplied:
        lines.append(
            f"{receipt.reapplied:,} of the removed pairs are earlier deletions of the ledger."
        )
    return lines


def _outcome(receipt: Receipt, model: str, out: str) -> list[str]:
    checkable, old, new = (
        "can" if receipt.verifiable else "cannot",
        ModelFile(model),
        ModelFile(out),
    )
    lines = [
        f"{receipt.method} on {receipt.model} is {receipt.exactness}. {receipt.guarantee}",
        f"`verify` {checkable} confirm that it equals a fresh fit on the scrubbed log.",
        f"Digest before: {receipt.digest_before}",
        f"Digest after:  {receipt.digest_after}",
        f"Wrote {out}, {new.ledger.path.name} and {new.receipt.name}.",
    ]
    if new.ledger.deletions == 1 and (secret := new.ledger.secret()):
        lines.append(f"Back up the ledger's key, {secret.path}. No later fit runs without it.")
    if old.path != new.path and any(receipt.removed.values()):
        lines.append(f"The old model {model} still holds what was deleted. Remove it when you can.")
    return lines
