"""`python -m bench report`: tables, figures and the page, from stored records."""

import argparse
from pathlib import Path

from bench.cli.console import say
from bench.cli.summary import print_summary
from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.report.build import CURVES, write_report
from bench.report.merging import load_folders, select
from bench.runs.record import measures_of
from bench.runs.store import Stored


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench report",
        description="Rebuild the report from the records of one or more sweeps. Nothing is run.",
    )
    parser.add_argument(
        "words",
        nargs="+",
        metavar="DIR|key=value",
        help="sweeps' folders, and filters such as method=ubpr,sisa or forget_ratio=0.02%%",
    )
    parser.add_argument(
        "--out", type=Path, help="where to write; needed with several folders or with a filter"
    )
    parser.add_argument(
        "--curves",
        default=",".join(CURVES),
        help="ranking measures to draw against K (default: %(default)s)",
    )
    arguments = parser.parse_intermixed_args(argv)
    filters = [word for word in arguments.words if "=" in word and not Path(word).is_dir()]
    folders = [Path(word) for word in arguments.words if word not in filters]
    if not folders:
        raise InputError("Name at least one sweep's folder.")
    stored = load_folders(folders)
    curves = _curves(arguments.curves, stored)
    stored = Stored(select(stored.records, filters), stored.damaged)
    if arguments.out is None and (filters or len(folders) > 1):
        raise InputError(
            "Give --out DIR: a merged or filtered report would replace the sweep's own."
        )
    out = arguments.out or folders[0]
    try:
        page = write_report(stored, out, curves)
    except OSError as error:
        raise InputError(f"Cannot write the report to {out}: {error}") from error
    print_summary(stored)
    say(f"Report: {page}")
    return int(bool(stored.damaged) or any(r.status == "failed" for r in stored.records))


def _curves(text: str, stored: Stored) -> list[str]:
    known = {name.partition("@")[0] for name in measures_of(stored.records) if "@" in name}
    names = list(dict.fromkeys(canonical(word) for word in text.split(",") if word))
    for name in names:
        if name not in known:
            raise unknown("ranking measure", name, known)
    return names
