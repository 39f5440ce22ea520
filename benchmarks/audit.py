"""What the audit costs in time and memory, and how much its figures depend on the pool's seeds.

python -m benchmarks.audit
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import bench
from bench.auditing.attacks.lira import Lira
from bench.auditing.statistics import auc
from bench.data.dataset import Folders
from bench.plugins.registry import Registry
from bench.runs.cache import ModelCache
from bench.runs.plan import plan_sweep
from bench.runs.pool import CachedPool
from bench.runs.scenario import Workbench

_EDITS = "ubpr", "ifru", "local_newton"


def sweep(dataset: str, *keys: str) -> tuple[float, float, float, float]:
    """From an empty cache, the seconds of the sweep, of a fit and of all edits, and the peak GB."""
    with tempfile.TemporaryDirectory() as folder:
        words = [f"dataset={dataset}", f"method={','.join(_EDITS)}", "tuned=true", "report=false"]
        words += [f"out={folder}/out", f"cache_dir={folder}/cache", *keys]
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "bench", "-m", *words], check=True, capture_output=True
        )
        seconds = time.perf_counter() - start
        rows = bench.load_results(Path(folder, "out")).set_index("method")
    edits, peak = rows.loc[list(_EDITS), "unlearn_seconds"].sum(), rows["peak_rss_bytes"].max()
    return seconds, rows["unlearn_seconds"]["retrain"], edits, peak / 1e9


def cost(dataset: str) -> None:
    sweep(dataset, "audit=basic")  # Compiles the kernels.
    basic = sweep(dataset, "audit=basic")[0]
    for seeds in (8, 32):
        seconds, fit, edits, peak = sweep(dataset, f"measures.models={seeds}")
        added = (seconds - basic - 2 * seeds * edits) / fit
        print(
            f"{seeds} seeds: {seconds:.0f} s against {basic:.0f} s without the audit. Beside the "
            f"edits, that adds {added:.1f} fits of {fit:.2f} s. The peak is {peak:.2f} GB."
        )


def spread(dataset: str, choices: int) -> None:
    """The split and the request stay, and only the pool's seeds and halves change."""
    workbench = Workbench(Registry(), Folders.choose())
    spec = plan_sweep([{"dataset": dataset, "method": "replay"}], workbench).runs[-1].spec
    design, found = workbench.scenario(spec).design, []
    for choice in range(choices):
        with tempfile.TemporaryDirectory() as folder:
            other, cache = replace(design, seed=choice, kept={}), ModelCache(Path(folder), None)
            pool = CachedPool(workbench.method(spec), other, [Lira()], 8, cache)
            found.append(auc(pool.evidence(Lira(), 1).ratios).value)
    mean, deviation = statistics.mean(found), statistics.stdev(found)
    print(
        f"Replay's lira_auc over {choices} pools: {mean:.4f}, with a deviation of {deviation:.4f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--dataset", default="ml-1m")
    parser.add_argument("--pools", type=int, default=10)
    arguments = parser.parse_args()
    cost(arguments.dataset)
    spread(arguments.dataset, arguments.pools)


if __name__ == "__main__":
    main()
