"""A queue of deletions through `Recommender`, at one and at ten million pairs.

    python -m benchmarks.deleting

Each request forgets one pair by raw id, and then recommends ten items to its user. The first
request, which builds the indexes and loads the kernels, is timed on its own.
"""

import argparse
import os
import tempfile
import time
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bench
from bench.data.deletions.entries import Entries
from bench.data.ids import Ids
from bench.serving.history import Step
from bench.serving.ledger import Ledger
from bench.serving.secret import Secret

_SMALL = {"users": 20_000, "items": 5_000, "interactions": 1_000_000}


def queue(factor: float, method: str, requests: int) -> str:
    sizes = {name: int(size * factor) for name, size in _SMALL.items()}
    # The cost of a request does not depend on how long the model was trained.
    recommender = bench.fit("synthetic", synthetic=sizes, method=method, bpr={"epochs": 3})
    data, seconds = recommender.data, []
    for at in np.random.default_rng(0).choice(len(data), requests + 1, replace=False):
        user, item = data.user_ids[data.users[at]], data.item_ids[data.items[at]]
        start = time.perf_counter()
        recommender = recommender.unlearn(pairs=[(user, item)])
        between = time.perf_counter()
        recommender.recommend(user)
        seconds.append((between - start, time.perf_counter() - between))
    first, *rest = 1000 * np.array(seconds)
    both = np.sum(rest, axis=1)
    cells = *np.median(rest, axis=0), np.median(both), both.mean(), np.quantile(both, 0.99)
    times = " | ".join(f"{cell:.2f}" for cell in cells)
    return f"| {len(data):,} | {data.n_users:,} | {data.n_items:,} | {times} | {first.sum():,.0f} |"


def many_ids(count: int) -> str:
    """Save and load a recommender with so many users, each with a UUID and one pair."""
    ids = bench.Ids(str(uuid.UUID(int=number)) for number in range(count))
    data = bench.Interactions.from_rows(np.arange(count), np.arange(count) % 1000, ids, 1000)
    recommender = bench.fit(data, method="original", bpr={"dim": 4, "epochs": 1})
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "model"), time.perf_counter()
        recommender.save(path)
        between = time.perf_counter()
        loaded = bench.load(path)
        times = f"saved in {between - start:.1f} s, loaded in {time.perf_counter() - between:.1f} s"
        if loaded.data.user_ids.names != ids.names:
            raise SystemExit("The loaded ids differ from the saved ones.")
        return f"{count:,} UUIDs: {path.stat().st_size / 1e6:.0f} MB, {times}"


def ledger(requests: int) -> str:
    """What a ledger of so many requests adds to a fit. Nine in ten are for a pair of the log."""
    data = bench.load_data("synthetic", **_SMALL).interactions
    chosen = data.take(np.sort(np.random.default_rng(0).choice(len(data), requests, replace=False)))
    users, items = data.user_ids.take(chosen.users).names, data.item_ids.take(chosen.items).names
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BENCH_KEY_DIR"], book = folder, Ledger.beside(Path(folder, "model"))
        secret, entries, now = Secret.usual(), [], np.array([time.time()])
        for number, (user, item) in enumerate(zip(users, items, strict=True)):
            named = Entries([user], [item]) if number % 10 else Entries([f"gone{number}"], [""])
            entries.append(Step("deletion", {}, (named, now)).entry(secret, digest_after=""))
        book.append(entries, secret, pending=False)
        left = bench.fit(data, ledger=book.path, bpr={"epochs": 1}).data

        def seconds(pairs: bench.Interactions, name: str, **keys: Any) -> float:
            # New ids, so that no call gains from the hashes of an earlier one.
            ids = Ids(pairs.user_ids.names), Ids(pairs.item_ids.names)
            fresh, start = replace(pairs, user_ids=ids[0], item_ids=ids[1]), time.perf_counter()
            bench.fit(fresh, **keys).save(Path(folder, name))
            return time.perf_counter() - start

        # Both train on the same pairs, and for one epoch: a whole fit varies by more than is added.
        short: dict[str, Any] = {"bpr": {"epochs": 1}}
        added = [
            seconds(data, "model", ledger=book.path, **short) - seconds(left, "plain", **short)
            for _ in range(15)
        ]
        plain = np.median([seconds(data, "plain") for _ in range(5)])
    return f"{requests:,} requests add {np.median(added):.3f} s to a fit and save of {plain:.2f} s."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--method", default="local_newton")
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--millions", type=float, nargs="*", default=[1, 10], help="of pairs")
    parser.add_argument("--ids", type=int, default=5_000_000, help="UUIDs to save and load")
    parser.add_argument("--ledger", type=int, default=100_000, help="requests in a ledger")
    args = parser.parse_args()
    print("Milliseconds per request. The first three are medians.\n")
    print("| pairs | users | items | unlearn | recommend | both | mean | 99% | first |")
    print("|---:" * 9 + "|")
    for factor in args.millions:
        print(queue(factor, args.method, args.requests), flush=True)
    if args.ids:
        print(f"\n{many_ids(args.ids)}")
    if args.ledger:
        print(f"\n{ledger(args.ledger)}")


if __name__ == "__main__":
    main()
