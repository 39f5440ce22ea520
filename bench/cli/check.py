"""`python -m bench check`: a sweep against a committed baseline, or against bounds."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

from bench.cli.console import out, say
from bench.cli.overrides import parse_filters
from bench.cli.summary import print_wrapped, ruled_table
from bench.core.errors import InputError
from bench.core.storage import write_text
from bench.report.gate import output
from bench.report.gate.baseline import baseline_of, read_baseline, write_baseline
from bench.report.gate.bounds import require
from bench.report.gate.compare import RunCheck, compare
from bench.report.markup import one_line
from bench.report.problems import problems, tally
from bench.runs.staleness import version_notes
from bench.runs.store import Store, Stored


def main(argv: list[str]) -> int:
    arguments = _parser().parse_intermixed_args(argv)
    _check_flags(arguments)
    stored = Store(arguments.folder).load()
    junit = arguments.junit or arguments.folder / "check.xml"
    summary = arguments.summary or arguments.folder / "check.md"
    files = [path.resolve() for path in (arguments.baseline, junit, summary) if path]
    if len(set(files)) < len(files):
        raise InputError("--baseline, --junit and --summary must be three different files.")
    for note in version_notes(stored.records):
        say(one_line(f"note: {note}"))
    try:
        if arguments.update:
            return _update(stored, arguments.baseline, times=arguments.times is not None)
        outcomes = []
        if arguments.baseline:
            outcomes += compare(stored, read_baseline(arguments.baseline), arguments.times)
        if arguments.require:
            outcomes += require(stored, arguments.require, parse_filters(arguments.filters))
        _print(outcomes)
        write_text(junit, output.to_junit(outcomes))
        write_text(summary, output.to_summary(outcomes))
    except OSError as error:
        raise InputError(f"Cannot write the check's files: {error}") from error
    return int(any(outcome.fails for outcome in outcomes))


def _check_flags(arguments: argparse.Namespace) -> None:
    if arguments.times is not None and not 1 < arguments.times < math.inf:
        raise InputError(f"--times must be a factor above 1; got {arguments.times:g}.")
    if not arguments.baseline and (arguments.update or arguments.times or not arguments.require):
        raise InputError("Give --baseline FILE, or a bound such as --require 'ndcg@10>=0.04'.")
    if arguments.update and arguments.require:
        raise InputError("--update checks nothing, so it takes no --require.")
    if arguments.filters and not arguments.require:
        raise InputError(f"{arguments.filters[0]} would limit --require, and none is given.")
    if odd := [word for word in arguments.filters if "=" not in word]:
        raise InputError(f"check takes one folder, and then key=value filters; got {odd[0]!r}.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench check",
        description="Compare every measure of every run with a baseline, or with bounds. Exit 1 on "
        "a regression or a broken bound, and on a run that is missing, failed or stale.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a sweep's folder")
    add("filters", nargs="*", metavar="key=value", help="limit --require, as in method=ubpr")
    add("--baseline", type=Path, metavar="FILE", help="the baseline, as JSON")
    add(
        "--require",
        action="append",
        metavar="BOUND",
        help="'ndcg@10>=0.04', or forgets; repeatable",
    )
    add("--update", action="store_true", help="write the baseline from DIR")
    add(
        "--times",
        type=float,
        nargs="?",
        const=2.0,
        metavar="FACTOR",
        help="also gate times, as ratios to Retrain's, which may grow by this factor (default: 2)",
    )
    add("--junit", type=Path, metavar="FILE", help="default: DIR/check.xml")
    add("--summary", type=Path, metavar="FILE", help="Markdown; default: DIR/check.md")
    return parser


def _update(stored: Stored, path: Path, *, times: bool) -> int:
    failed = [f"{p.runs}: {p.reason}" for p in problems(stored.records) if p.status == "failed"]
    if broken := [*failed, *stored.damaged]:
        for message in broken:
            print_wrapped(f"failed: {message}")
        say(f"{path} was not written: a baseline cannot hold failed runs.")
        return 1
    if any(record.stale for record in stored.records):
        say(f"{path} was not written: a baseline cannot hold stale runs.")
        return 1
    if not any(record.status == "ok" for record in stored.records):
        raise InputError("The sweep has no run that ended well, so there is nothing to keep.")
    baseline = baseline_of(stored.records, times=times)
    if path.exists():
        # Reading it first keeps its tolerances, and refuses to replace a file of another kind.
        earlier = read_baseline(path)
        baseline.tolerances = earlier.tolerances
        moved = [o for o in compare(stored, earlier) if o.moves or o.problem]
        _print_moves(moved, "replaced")
    write_baseline(baseline, path)
    say(f"Wrote {path} ({tally(stored.records)}).")
    return 0


def _print(outcomes: Sequence[RunCheck]) -> None:
    told = output.noteworthy(outcomes)
    _print_moves([outcome for outcome in told if not outcome.fails], "note")
    _print_moves([outcome for outcome in told if outcome.fails], "FAILED")
    say(output.headline(outcomes))


def _print_moves(outcomes: Sequence[RunCheck], word: str) -> None:
    for outcome in outcomes:
        print_wrapped(f"{word}: {outcome.run}")
        if rows := output.move_rows(outcome):
            table = ruled_table()
            for place, heading in enumerate(output.COLUMNS):
                table.add_column(heading, justify="right" if place else "left", overflow="fold")
            for row in rows:
                table.add_row(*map(one_line, row))
            out.print(table)
        for line in output.lines_of(outcome):
            print_wrapped(f"  {line}")
        say("")
