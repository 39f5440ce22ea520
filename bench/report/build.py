"""Everything that a report leaves in a folder."""

from pathlib import Path

from bench.report.results import results_frame
from bench.report.table import write_csv
from bench.runs.store import Stored
from bench.storage import write_text


def write_report(stored: Stored, out: Path) -> Path:
    """Write the report into `out`, and return the page's path."""
    frame = results_frame(stored.records)
    write_csv(out / "results.csv", frame)
    write_text(out / "report.html", frame.to_html())
    return out / "report.html"
