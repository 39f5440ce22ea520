"""`forget`: honour a list of deletions in a saved recommender."""

from bench.cli import console
from bench.cli.keys import key_parser, options_help, plain_warnings, plugins_and_device
from bench.cli.overrides import parse_keys
from bench.core.options import build
from bench.data.deletions.entries import UNITS
from bench.data.deletions.options import ListedOptions
from bench.serving.receipts import Receipt, forget, receipt_path


def main(argv: list[str]) -> int:
    parser = key_parser(
        "forget",
        "Forget the users, items and pairs of a list, erase their ids, and write a receipt.",
        f"keys:\n  device=cpu  plugins=[FILE,...]\n{options_help(ListedOptions, 'path')}",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a saved recommender")
    add("list", metavar="LIST", help="a row with * as its item names a whole user, and vice versa")
    add("--out", metavar="NEW", required=True, help="the file to write; it may be MODEL")
    add("keys", nargs="*", metavar="key=value")
    arguments = parser.parse_intermixed_args(argv)
    options = parse_keys(arguments.keys, "listed")
    shared = plugins_and_device(options)
    build(ListedOptions, options, "listed")  # A mistyped key must not wait for a large model.
    with plain_warnings():
        receipt = forget(arguments.model, arguments.list, out=arguments.out, **shared, **options)
    for line in _lines(receipt):
        console.say(line)
    console.say(f"Wrote {arguments.out} and {receipt_path(arguments.out)}.")
    return 0


def _lines(receipt: Receipt) -> list[str]:
    lines = [" " * 10 + "".join(f"{unit:>10}" for unit in UNITS)]
    for name in ("asked", "found", "removed", "erased"):
        counts = getattr(receipt, name).values()
        lines.append(f"{name:<10}" + "".join(f"{count:>10,}" for count in counts))
    if receipt.outside_core:
        lines.append(f"{receipt.outside_core:,} of the removed pairs fell out of the k-core.")
    if receipt.bad_rows:
        lines.append(f"{receipt.bad_rows:,} bad row(s) of the list were skipped.")
    checkable = "can" if receipt.verifiable else "cannot"
    return [
        *lines,
        "",
        f"{receipt.method} on {receipt.model} is {receipt.exactness}. {receipt.guarantee}",
        f"`verify` {checkable} confirm that it equals a fresh fit on the scrubbed log.",
        f"Digest before: {receipt.digest_before}",
        f"Digest after:  {receipt.digest_after}",
    ]
