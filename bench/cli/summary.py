"""A sweep's results in the terminal."""

from bench.cli.console import say
from bench.report.results import results_frame
from bench.runs.store import Stored


def print_summary(stored: Stored) -> None:
    """Print the main measures of each run."""
    columns = ["status", "method", "seed", "ndcg@10", "influence_removed", "twin_gap_closed"]
    say(results_frame(stored.records)[[*columns, "reason"]].to_string(index=False))
