"""`inspect`: how a file is read, and what is in it."""

import json
from datetime import UTC, datetime
from typing import Any

import numpy as np

from bench.cli.console import say
from bench.cli.keys import key_parser, options_help
from bench.cli.overrides import parse_keys
from bench.core.arrays import Array
from bench.core.options import build
from bench.data.files.loading import load_files
from bench.data.files.options import FileOptions
from bench.data.merge import Assembled

FORMAT = 1
_FIRST_ROWS = 5


def main(argv: list[str]) -> int:
    summary = "Say how a file is read, and what is in it."
    parser = key_parser("inspect", summary, options_help(FileOptions, "path"))
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("options", nargs="*", metavar="file.key=value")
    parser.add_argument("--json", action="store_true", help="print the same as JSON")
    arguments = parser.parse_intermixed_args(argv)
    given = {"path": arguments.file.removeprefix("file.path=")}
    given |= parse_keys(arguments.options, "file")
    facts = _facts(load_files(build(FileOptions, given, "file")))
    for line in [json.dumps(facts, indent=2)] if arguments.json else _lines(facts):
        say(line)
    return 0


def _facts(read: Assembled) -> dict[str, Any]:
    data, pairs = read.data, read.data.interactions
    columns = {"rating": pairs.ratings, "time": pairs.times}
    ratings = None
    if pairs.ratings is not None:
        zeros, negatives = int((pairs.ratings == 0).sum()), int((pairs.ratings < 0).sum())
        ratings = {**_spread(pairs.ratings), "zeros": zeros, "negatives": negatives}
    return {
        "format": FORMAT,
        "reading": list(data.notes),
        "checks": list(data.checks),
        "users": pairs.n_users,
        "items": pairs.n_items,
        "interactions": len(pairs),
        "density": len(pairs) / (pairs.n_users * pairs.n_items),
        **read.counts,
        "test_interactions": None if data.given_test is None else int(data.given_test.sum()),
        "categories": len(data.categories),
        "per_user": _spread(pairs.user_degrees),
        "per_item": _spread(pairs.item_degrees),
        "ratings": ratings,
        "times": None if pairs.times is None else _spread(pairs.times),
        "split": data.default_split,
        "digest": data.digest,
        "first_rows": [
            {
                "user": pairs.user_ids[pairs.users[at]],
                "item": pairs.item_ids[pairs.items[at]],
                **{name: float(each[at]) for name, each in columns.items() if each is not None},
            }
            for at in range(min(_FIRST_ROWS, len(pairs)))
        ],
    }


def _spread(values: Array) -> dict[str, float]:
    measures = {"min": np.min, "median": np.median, "mean": np.mean, "max": np.max}
    return {name: float(measure(values)) for name, measure in measures.items()}  # type: ignore[operator]


def _lines(facts: dict[str, Any]) -> list[str]:
    def spread(name: str) -> str:
        return ", ".join(f"{word} {round(value, 2):,.10g}" for word, value in facts[name].items())

    dropped = ("bad_rows", "below_min_rating", "outside_core", "test_pairs_in_training")
    table = {name: f"{facts[name]:,}" for name in ("users", "items", "interactions")}
    table["density"] = f"{100 * facts['density']:.3g}%"
    table["rows"] = (
        f"{facts['rows']:,} read, {facts['merged']:,} merged, "
        f"{sum(facts[name] for name in dropped):,} dropped"
    )
    table |= {"per user": spread("per_user"), "per item": spread("per_item")}
    table["ratings"] = spread("ratings") if facts["ratings"] else "none"
    times = facts["times"]
    table["times"] = f"{_moment(times['min'])} to {_moment(times['max'])}" if times else "none"
    table["default split"] = facts["split"]
    rows = [list(facts["first_rows"][0])]
    rows += [[_cell(*each) for each in row.items()] for row in facts["first_rows"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        *facts["reading"],
        "",
        *(f"{name:<15}{value}" for name, value in table.items()),
        "",
        "First rows, by user and item:",
        *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
    ]


def _cell(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)
    return _moment(value) if name == "time" else f"{value:g}"


def _moment(seconds: float) -> str:
    """Small numbers are an order, not dates."""
    if not 1e8 <= seconds < 1e11:
        return f"{seconds:.12g}"
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"
