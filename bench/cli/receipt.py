"""`receipt`: a statement on one request, for a privacy officer."""

from pathlib import Path

from bench.cli import console
from bench.cli.keys import key_parser
from bench.core.errors import InputError
from bench.serving.statement import statement


def main(argv: list[str]) -> int:
    parser = key_parser(
        "receipt",
        "Write one page that says whether and when a request was honoured. It names no id.",
        "exit status: 0 if it was honoured, and 1 if not",
    )
    parser.add_argument("model", metavar="MODEL", help="a saved recommender with its ledger")
    asked = parser.add_mutually_exclusive_group(required=True)
    asked.add_argument("--id", help="of a user or an item")
    asked.add_argument("--ticket", metavar="REF", default="", help="as given to `forget`")
    parser.add_argument("--out", metavar="PAGE", type=Path, help="default: MODEL.statement-*.html")
    arguments = parser.parse_args(argv)
    if arguments.out and arguments.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an .html file; got {arguments.out}.")
    found = statement(arguments.model, id=arguments.id, ticket=arguments.ticket)
    page = arguments.out or f"{arguments.model}.statement-{found.reference}.html"
    found.save(page)
    for line in str(found).splitlines():
        console.say(line)
    console.say(f"\nWrote {page}.")
    return 0 if found else 1
