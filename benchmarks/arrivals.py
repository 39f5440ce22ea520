"""What the default way of learning new events loses against a refit, and what a step costs.

python -m benchmarks.arrivals
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import bench
from bench.runs.store import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", nargs="*", default=["ml-1m", "ml-100k", "gowalla"])
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--on", default="test", help="test or valid")
    args = parser.parse_args()
    print("| data | NDCG@10, learned | refitted | first ten steps, ms | last ten | a fit, ms |")
    print("|---" + "|---:" * 5 + "|")
    for data in args.data:
        with tempfile.TemporaryDirectory() as out:
            only = {"only": ("ndcg@10", "unlearn_seconds")}
            keys = {"requests": 50, "arrivals": 0.2, "forget_ratio": 0.001, "evaluate_on": args.on}
            found = bench.compare(
                data, method="retrain", seed=args.seeds, audit="basic", measures=only, out=out,
                report=False, progress=False, **keys,
            )  # fmt: skip
            queues = (run.details["queue"] for run in Store(Path(out)).load().records)
            steps = [
                list(one["learn_seconds"].values()) for one in queues if "learn_seconds" in one
            ]
        means = found.groupby("method")[["ndcg@10", "retrain_seconds"]].mean()
        ends = [
            statistics.median(s for one in steps for s in one[at])
            for at in (slice(10), slice(-10, None))
        ]
        times = " | ".join(f"{1000 * s:.0f}" for s in (*ends, means["retrain_seconds"].mean()))
        learned, refitted = means["ndcg@10"][["original", "retrain"]]
        print(f"| {data} | {learned:.4f} | {refitted:.4f} | {times} |", flush=True)


if __name__ == "__main__":
    main()
