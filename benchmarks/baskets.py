"""The basket models on TaFeng, and TIFU-KNN beside Cornac's, which needs `pip install cornac`.

python -m benchmarks.baskets
"""

import argparse
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import bench
from bench.core.arrays import Floats, Ints
from bench.data.events import Events
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.data.splits import LastBasket
from bench.models.basket.tifu import TifuKNN
from bench.runs import clock


def ours(train: Interactions, users: Ints) -> Floats:
    return bench.given(TifuKNN().fit(train), Inputs(train)).scores(users)


def cornacs(train: Interactions, whole: Interactions, users: Ints) -> tuple[Floats, float, float]:
    """Its scores, and the seconds of its fit and its ranking. It drops each user's last basket."""
    import cornac

    events, earlier = Events.of(whole), Inputs(train).of_users(users, "baskets")
    rows = zip(
        events.users.tolist(), events.basket_numbers.tolist(), events.items.tolist(), strict=True
    )
    maps = {
        f"global_{r}id_map": {n: n for n in range(c)}
        for r, c in (("u", whole.n_users), ("i", whole.n_items))
    }
    dataset = cornac.data.BasketDataset.build(list(rows), fmt="UBI", **maps)
    model, start = cornac.models.TIFUKNN(n_neighbors=300, n_groups=7), time.perf_counter()
    model.fit(dataset)
    fitted, scores = time.perf_counter(), []
    for user, at in zip(users, map(slice, earlier.starts, earlier.stops), strict=True):
        ends = np.flatnonzero(np.diff(np.asarray(earlier.baskets)[at])) + 1
        scores.append(model.score(user, [list(b) for b in np.split(earlier.items[at], ends)]))
    return np.array(scores), fitted - start, time.perf_counter() - fitted


def on_new_users() -> float:
    """DNNTSP's Recall@10 when it is trained on four fifths of the users, last baskets included."""
    from bench.models.basket.dnntsp import DNNTSP

    data = bench.load_data("tafeng")
    whole, split = data.interactions, LastBasket().split(data, 0)
    new = bench.hashing.uniform(bench.hashing.key("tested"), whole.user_ids.keys) < 0.2
    state, users = DNNTSP().fit(whole.take(~new[whole.users])), np.flatnonzero(new)
    return _recall(bench.given(state, Inputs(split.train)).scores(users), split.test, users)


def _recall(scores: Floats, test: Interactions, users: Ints) -> float:
    wanted = test.matrix()[users].toarray()
    hits = np.take_along_axis(wanted, np.argpartition(-scores, 10)[:, :10], axis=1).sum(axis=1)
    return float((hits / wanted.sum(axis=1)).mean())


def race(count: int) -> Iterator[str]:
    data = bench.load_data("tafeng")
    split = LastBasket().split(data, 0)
    users = np.linspace(0, split.train.n_users - 1, count).astype(np.int64)
    scores, seconds = clock.timed(lambda: partial(ours, split.train, users), steady=True)
    theirs, fitting, ranking = cornacs(split.train, data.interactions, users)
    for name, own, spent in (("ours", scores, seconds), ("Cornac", theirs, fitting + ranking)):
        recall = _recall(own, split.test, users)
        yield f"{name}: {spent:.2f} s to fit and rank {count} users, Recall@10 {recall:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--users", type=int, default=200, help="how many both rank")
    parser.add_argument("--models", nargs="*", default=["top_frequency", "tifu_knn", "dnntsp"])
    args = parser.parse_args()
    if args.models:
        columns = ("recall@10", "ndcg@10", "recall@20", "fit_seconds")
        keys: dict[str, Any] = {"baselines": False, "audit": "basic", "measures": {"only": columns}}
        found = bench.compare(
            "tafeng", model=args.models, method="original", forget="baskets", **keys
        )
        print(found[["model", *columns]].to_string(index=False))
    if "dnntsp" in args.models:
        print(f"dnntsp on new users: Recall@10 {on_new_users():.4f}")
    print(*race(args.users) if args.users else (), sep="\n")


if __name__ == "__main__":
    main()
