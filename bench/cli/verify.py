"""`verify`: compare a saved recommender with a fresh fit on the scrubbed log."""

from bench.cli import console
from bench.cli.keys import key_parser, plain_warnings, plugins_and_device
from bench.cli.overrides import parse_keys
from bench.core.options import build
from bench.data.files.options import FileOptions
from bench.serving.verification import verify

_EPILOG = """keys:
  device=cpu  plugins=[FILE,...]
  file.key=value   replaces an option that the first log was read with

exit status: 0 if they are equal, 1 if not, and 2 if equality cannot be checked"""


def main(argv: list[str]) -> int:
    parser = key_parser(
        "verify", "Check that a model equals a fresh fit on the scrubbed log.", _EPILOG
    )
    parser.add_argument("model", metavar="MODEL", help="a saved recommender")
    parser.add_argument("log", metavar="SCRUBBED_LOG", help="the log without the deleted rows")
    parser.add_argument("keys", nargs="*", metavar="key=value")
    arguments = parser.parse_intermixed_args(argv)
    options = parse_keys(arguments.keys, "file")
    shared = plugins_and_device(options)
    build(FileOptions, options, "file")  # A mistyped key must not wait for a large model.
    with plain_warnings():
        found = verify(arguments.model, arguments.log, **shared, **options)
    console.say(found.message)
    return 0 if found else 1
