"""Training with `draws=ids` against `draws=rows`: speed and ranking quality.

    python -m benchmarks.draws

The two take turns, seed by seed. Times are medians, and include hashing the ids. NDCG is the mean
over the seeds, on the data set's default split.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench.data.dataset import Folders
from bench.data.ids import Ids
from bench.data.request import Request
from bench.measures.findings import Findings
from bench.measures.utility import Utility
from bench.plugins.registry import Registry
from bench.runs.config import Config
from bench.runs.scenario import Workbench

_CASES = "retrain:bpr,sisa:bpr,retrain:wmf,retrain:bpr_torch,retrain:lightgcn"


def measured(
    workbench: Workbench, keys: dict[str, object], clock: Callable[[], float]
) -> tuple[float, float]:
    """The seconds of one fit, and its NDCG@10."""
    config = Config(keys, workbench.registry)
    spec = config.spec(workbench.data(*config.dataset()).default_split)
    scenario, method = workbench.scenario(spec), workbench.method(spec)
    train = scenario.train
    fresh = replace(train, user_ids=Ids(train.user_ids.names), item_ids=Ids(train.item_ids.names))
    start = clock()
    fitted = method.fit(fresh)
    seconds, found = clock() - start, Findings()
    nothing = Request(train, np.arange(0))
    Utility(nothing, scenario.test, spec.seed, scenario.options).measure(fitted, found)
    return seconds, found.values["ndcg@10"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--datasets", default="ml-100k,ml-1m")
    parser.add_argument("--cases", default=_CASES, help="method:model,...")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="in place of the wall clock")
    args = parser.parse_args()
    workbench = Workbench(Registry(), Folders.choose())
    clock = time.process_time if args.cpu_time else time.perf_counter
    print("| data | method | model | rows (s) | ids (s) | speed | NDCG@10, rows | NDCG@10, ids |")
    print("|---|---|---|---:|---:|---:|---:|---:|")
    for dataset in args.datasets.split(","):
        for method, model in (case.split(":") for case in args.cases.split(",")):
            keys = {"dataset": dataset, "method": method, "model": model}
            found: dict[str, list[tuple[float, float]]] = {"rows": [], "ids": []}
            for draws in found:  # Load the kernels.
                measured(workbench, keys | {"draws": draws, f"{model}.epochs": 1}, clock)
            for seed in range(args.seeds):
                for draws, runs in found.items():
                    runs.append(measured(workbench, keys | {"draws": draws, "seed": seed}, clock))
            rows, ids = (statistics.median(s for s, _ in runs) for runs in found.values())
            ndcg = " | ".join(f"{statistics.fmean(n for _, n in r):.4f}" for r in found.values())
            times = f"{rows:.3g} | {ids:.3g} | {rows / ids:.2f}"
            print(f"| `{dataset}` | `{method}` | `{model}` | {times} | {ndcg} |", flush=True)


if __name__ == "__main__":
    main()
