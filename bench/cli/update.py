"""`update`: add new events to a saved recommender."""

from bench.cli import console
from bench.cli.keys import key_parser, plain_warnings, plugins_and_device
from bench.cli.overrides import parse_keys
from bench.serving.updating import update

_KEYS = """keys:
  device=cpu  plugins=[FILE,...]
  file.key=value   where EVENTS has another form than the log, such as file.user=customer"""


def main(argv: list[str]) -> int:
    parser = key_parser(
        "update", "Add new events, users and items, less what MODEL's ledger has deleted.", _KEYS
    )
    parser.add_argument("model", metavar="MODEL", help="a saved recommender")
    parser.add_argument("events", metavar="EVENTS", help="a file in the form of the model's log")
    parser.add_argument("--out", metavar="NEW", help="the file to write; by default MODEL")
    parser.add_argument("keys", nargs="*", metavar="key=value")
    arguments = parser.parse_intermixed_args(argv)
    options = parse_keys(arguments.keys, "file")
    shared = plugins_and_device(options)
    with plain_warnings():
        done = update(arguments.model, arguments.events, out=arguments.out, **shared, **options)
    lines = [
        *done.notes,
        f"Learned {done.learned:,} event(s), with {done.users:,} new user(s) and {done.items:,} "
        "new item(s).",
        *[f"{done.known:,} event(s) changed nothing."] * bool(done.known),
        *[f"Left out as deleted: {done.left_out:,} event(s)."] * bool(done.left_out),
        f"Saved {arguments.out or arguments.model}, with {done.pairs:,} pairs and the digest "
        f"{done.digest_after}.",
    ]
    for line in lines:
        console.say(line)
    return 0
