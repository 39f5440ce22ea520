"""Time and peak memory of loading a CSV file with string ids, parsed and then from the cache.

    python benchmarks/loading.py --rows 1000000 10000000

Each load runs in a fresh process, and its time includes the imports. Needs Linux or macOS.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_BATCH = 500_000


def write_log(path: Path, rows: int, id_length: int, dates: bool) -> None:
    """A seeded log in random order: 20 rows a user, and a long tail of items."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    random = np.random.default_rng(0)

    def ids(prefix: str, count: int) -> pa.Array:
        digits = id_length - 1
        return pa.array(prefix + random.bytes(digits).hex()[:digits] for _ in range(count))

    users, items = ids("u", max(rows // 20, 2)), ids("i", max(rows // 100, 2))
    with path.open("wb") as file:
        file.write(b"user_id,item_id,rating,timestamp\n")
        for start in range(0, rows, _BATCH):
            size = min(_BATCH, rows - start)
            times = random.integers(1_500_000_000, 1_700_000_000, size)
            columns = {
                "user": users.take(random.integers(len(users), size=size)),
                "item": items.take((random.random(size) ** 3 * len(items)).astype(np.int64)),
                "rating": random.integers(1, 11, size) / 2,
                "time": times.astype("datetime64[s]") if dates else times,
            }
            options = csv.WriteOptions(include_header=False, quoting_style="none")
            csv.write_csv(pa.table(columns), file, options)


def load_once(path: Path) -> dict[str, float]:
    import resource

    start = time.perf_counter()
    from bench.data.dataset import Folders
    from bench.data.files.options import FileOptions
    from bench.plugins.registry import Registry

    dataset = Registry().load("dataset", "file")(FileOptions(str(path)))
    pairs = dataset.load(Folders(path.parent, path.parent / "cache")).interactions
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return {"pairs": len(pairs), "seconds": seconds, "gigabytes": peak / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000_000])
    parser.add_argument("--id-length", type=int, default=14, help="a UUID has 36 characters")
    parser.add_argument("--dates", action="store_true", help="write times as ISO dates")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--load", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write_log(arguments.write, arguments.rows[0], arguments.id_length, arguments.dates)
        return
    if arguments.load:
        print(json.dumps(load_once(arguments.load)))
        return
    print("| rows | file (MB) | pairs | load | seconds | peak (GB) |\n|---|---|---|---|---|---|")
    # The file is written by a child too, since a process inherits its parent's peak memory.
    child = [sys.executable, __file__, *sys.argv[1:]]
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "log.csv"
            subprocess.run([*child, "--rows", str(rows), "--write", path], check=True)
            for load in ("first", "second"):
                got = json.loads(subprocess.check_output([*child, "--load", path]))
                print(
                    f"| {rows:,} | {path.stat().st_size / 1e6:.0f} | {got['pairs']:,} | {load} "
                    f"| {got['seconds']:.1f} | {got['gigabytes']:.2f} |"
                )


if __name__ == "__main__":
    # Lets the script run from a checkout that is not installed.
    sys.path.append(str(Path(__file__).parent.parent))
    main()
