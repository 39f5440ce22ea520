"""A check's outcomes as a table, a Markdown summary and JUnit XML."""

from collections.abc import Sequence
from xml.etree import ElementTree

from bench.report.gate.compare import Move, RunCheck
from bench.report.markup import markdown, one_line
from bench.report.table import Table, to_markdown

COLUMNS = ("Measure", "Baseline", "Now", "Change", "Tolerance", "Result")
#: A changed model moves every K of every ranking measure; the XML lists them all.
MOVES_SHOWN = 8


def headline(outcomes: Sequence[RunCheck]) -> str:
    failed = sum(outcome.fails for outcome in outcomes)
    checked = sum(not outcome.unchecked for outcome in outcomes)
    if failed:
        kinds = {outcome.problem.partition(":")[0] for outcome in outcomes}
        more = "".join(f"are {kind}, " for kind in ("stale", "out of bounds") if kind in kinds)
        return f"Check failed: {failed} of {checked} runs {more}regressed, failed or are missing."
    compared = sum(outcome.compared for outcome in outcomes)
    better = sum(len(outcome.moves) for outcome in outcomes)
    hint = f" {better} improved: keep that with --update." if better else ""
    return f"Check passed: {compared:,} measures of {checked} runs.{hint}"


def noteworthy(outcomes: Sequence[RunCheck]) -> list[RunCheck]:
    """Those with something to tell, failures first."""
    found = [o for o in outcomes if o.problem or o.moves or o.remarks or o.unchecked]
    return sorted(found, key=lambda outcome: not outcome.fails)


def lines_of(outcome: RunCheck) -> list[str]:
    """What is said of a run besides its table of moves."""
    left_out = len(outcome.moves) - MOVES_SHOWN
    more = f"and {left_out} more measures moved" if left_out > 0 else ""
    return list(filter(None, [outcome.problem, outcome.unchecked, more, *outcome.remarks]))


def move_rows(outcome: RunCheck) -> list[list[str]]:
    """The moves that matter most: failures, and among them first those that are not per K."""
    moves = sorted(outcome.moves, key=lambda move: (not move.fails, "@" in move.measure))
    return [_row(move) for move in moves[:MOVES_SHOWN]]


def _row(move: Move) -> list[str]:
    found = "empty" if move.found is None else f"{move.found:.5g}"
    change = "" if move.found is None else f"{move.found - move.expected:+.3g}"
    return [move.measure, f"{move.expected:.5g}", found, change, f"{move.allowed:.2g}", move.kind]


def to_summary(outcomes: Sequence[RunCheck]) -> str:
    """Markdown, as for a pull request or a CI job's summary."""
    parts = [f"## {headline(outcomes)}\n"]
    for outcome in noteworthy(outcomes):
        caption = f"{'FAILED' if outcome.fails else 'Note'}: {outcome.run}"
        if rows := move_rows(outcome):
            parts.append(to_markdown(Table(caption, COLUMNS, rows, lines_of(outcome))))
        else:
            parts.append(markdown(f"{caption}: {'; '.join(lines_of(outcome))}") + "\n")
    return "\n".join(parts)


def to_junit(outcomes: Sequence[RunCheck]) -> str:
    """A test case per run."""
    suites = ElementTree.Element("testsuites")
    counts = {
        "tests": len(outcomes),
        "failures": sum(outcome.fails for outcome in outcomes),
        "errors": 0,
        "skipped": sum(bool(outcome.unchecked) for outcome in outcomes),
    }
    attributes = {name: str(count) for name, count in counts.items()}
    suite = ElementTree.SubElement(suites, "testsuite", attributes, name="bench check")
    for outcome in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname="bench.check", name=one_line(outcome.run)
        )
        moves = ["{} {} -> {} ({}, tolerance {}): {}".format(*_row(m)) for m in outcome.moves]
        text = "\n".join(map(one_line, [*moves, *outcome.remarks]))
        if outcome.fails:
            failing = ", ".join(move.measure for move in outcome.moves if move.fails)
            message = one_line(outcome.problem or f"regressed: {failing}")
            ElementTree.SubElement(case, "failure", message=message).text = text
        elif outcome.unchecked:
            ElementTree.SubElement(case, "skipped", message=outcome.unchecked)
        elif text:
            ElementTree.SubElement(case, "system-out").text = text
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "unicode", xml_declaration=False) + "\n"
