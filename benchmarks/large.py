"""From a Parquet file to Replay's measures, at 10 and at 100 million interactions.

    python -m benchmarks.large

Each size is one sweep from the command line, with an empty cache. It reads the file, fits BPR,
forgets 0.002% of the pairs, retrains, and takes the measures that need no further model.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.data.dataset import Folders
from bench.plugins.registry import Registry
from bench.runs.store import Store
from benchmarks.scaling import sweep

#: Users are generated in parts of so many interactions, to bound the generator's own memory.
_PART = 5_000_000
_PAIRS_PER_USER, _PAIRS_PER_ITEM = 100, 1000
_SHOWN = (
    *("fit_seconds", "retrain_seconds", "unlearn_seconds"),
    *("twin_gap_closed", "influence_removed", "neighbour_gap_closed"),
)


def write_log(path: Path, interactions: int) -> None:
    """The parts share their items, and each has users of its own."""
    synthetic, part = Registry().load("dataset", "synthetic"), min(_PART, interactions)
    users, items = part // _PAIRS_PER_USER, interactions // _PAIRS_PER_ITEM
    generator = synthetic(synthetic.Options(users, items, part))
    with pq.ParquetWriter(path, pa.schema({"user": pa.int32(), "item": pa.int32()})) as file:
        for number in range(interactions // part):
            own, chosen = generator.pairs(number)
            columns = {"user": own + number * users, "item": chosen}
            file.write_table(pa.table({k: v.astype(np.int32) for k, v in columns.items()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--methods", default="replay")
    parser.add_argument("--logs", type=Path, default=Folders.choose().cache / "large")
    parser.add_argument("overrides", nargs="*", help="key=value, for every sweep")
    args = parser.parse_args()
    args.logs.mkdir(parents=True, exist_ok=True)
    for millions in args.millions:
        if not (log := args.logs / f"{millions}.parquet").exists():
            write_log(log, millions * 10**6)
        keys = [f"method={args.methods}", "dataset=file", f"file.path={log}", "forget_ratio=0.002%"]
        keys += ["baselines=false", "measures.noise_ratio=false", "report=false", *args.overrides]
        with tempfile.TemporaryDirectory(dir=args.logs) as folder:
            start = time.perf_counter()
            most = sweep(Path(folder), {}, keys)
            seconds, records = time.perf_counter() - start, Store(Path(folder)).load().records
        print(f"{millions} million: {seconds:.0f} s, all processes at most {most / 1e9:.1f} GB")
        for record in records:
            found = (f"{n} {record.measures[n]:.3g}" for n in _SHOWN if n in record.measures)
            peak = record.measures.get("peak_rss_bytes", 0) / 1e9
            print(
                f"  {record.spec.method}: {record.reason or ', '.join(found)}, peak {peak:.1f} GB"
            )


if __name__ == "__main__":
    main()
