"""The study of Lu and Du (2017): accuracy, time and privacy of releasing ratings in batches."""

from collections.abc import Callable
from pathlib import Path

from bench.data.dataset import Folders


def run(out: Path, folders: Folders, quick: bool, say: Callable[[str], None]) -> Path:
    """Run the trials that `out` lacks, draw them, and return the path of the summary."""
    from bench.studies.svd.ratings import load_split
    from bench.studies.svd.settings import load_settings
    from bench.studies.svd.summary import write_summary
    from bench.studies.svd.trials import run_trials

    settings = load_settings(quick)
    # All are loaded first, so that a missing file stops the study before any work.
    splits = {
        (name, number): load_split(name, source, number, folders)
        for name, source in settings.datasets.items()
        for number in (*source.splits, *source.other_splits)
    }
    return write_summary(out, run_trials(settings, splits, out / "trials", say))
