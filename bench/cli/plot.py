"""`python -m bench plot`: a figure from stored records."""

from pathlib import Path

from bench.api.results import plot_of
from bench.cli import console
from bench.cli.selecting import folders_and_filters, parser_for, selection_of
from bench.report.groups import slug
from bench.report.markup import one_line


def main(argv: list[str]) -> int:
    parser = parser_for("plot", "Any measure against a key, an option or another measure.")
    add = parser.add_argument
    add("--x", default="forget_ratio", help="a key, an option or a measure (default: %(default)s)")
    add("--y", default="ndcg@10", help="a measure (default: %(default)s)")
    add("--by", default="method", help="a line for each value of this key (default: %(default)s)")
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help="a .pdf, .png, .svg or .csv; without a suffix, PDF, PNG and CSV (default: DIR/plots/)",
    )
    args = parser.parse_intermixed_args(argv)
    made = plot_of(selection_of(args), args.x, args.y, args.by)
    folders, filters = folders_and_filters(args.words)
    words = [args.y, "against", args.x, *["by", args.by] * (args.by != "method")]
    words += [f"{key}={','.join(map(str, values))}" for key, values in filters]
    name = slug(*(word.replace("@", "").replace(".", "-").replace("=", "-") for word in words))
    console.say(one_line(made.caption))
    for path in made.save(args.out or folders[0] / "plots" / name):
        console.say(f"Wrote {path}")
    return 0
