"""The PyTorch models on a GPU beside the CPU: a fit, a Hessian-vector product, and their bits.

    python -m benchmarks.devices --devices cpu cuda

Times include the transfers. Each is the median of `--repeats`, after one call that is not timed.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench import hashing
from bench.core.arrays import Floats
from bench.data.dataset import Folders
from bench.data.interactions import Interactions
from bench.data.splits import LeaveLast
from bench.models.model import IterativeModel
from bench.plugins.registry import Registry
from bench.runs import clock


def repeated(call: Callable[[], Floats], repeats: int) -> tuple[Floats, float, bool]:
    """The result, its seconds, and whether every call gave the same bits."""
    first, seconds, same = call(), [], True
    for _ in range(repeats):
        start = time.perf_counter()
        again = call()
        seconds.append(time.perf_counter() - start)
        same &= np.array_equal(first, again)
    return first, statistics.median(seconds), same


def trained(model: IterativeModel[Any], train: Interactions) -> Floats:
    return model.parameters(model.fit(train))


def compare(name: str, train: Interactions, devices: list[str], repeats: int) -> None:
    kind, reference = Registry().load("model", name), None
    for device in devices:
        model = kind(kind.Options(), 0, device)
        theta, fit, same = repeated(partial(trained, model, train), repeats)
        reference = theta if reference is None else reference
        objective = model.objective(train)
        terms = objective.terms(train, 1, hashing.key("benchmark"))
        hessian = objective.curvature(theta, terms, gauss_newton=True)
        _, product, same_product = repeated(partial(hessian.product, theta), repeats)
        apart = np.linalg.norm(theta - reference) / np.linalg.norm(reference)
        print(
            f"| {name} | {device} | {fit:.2f} | {product:.4f} "
            f"| {'yes' if same and same_product else 'no'} | {apart:.1e} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("dataset", nargs="?", default="ml-1m")
    parser.add_argument("--models", nargs="+", default=["bpr_torch", "lightgcn"])
    parser.add_argument("--devices", nargs="+", default=["cpu", "cuda"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    data = Registry().load("dataset", args.dataset)().load(Folders.choose())
    train = LeaveLast().split(data, 0).train
    with clock.using_threads(args.threads) as threads:
        print(f"{args.dataset}, {len(train):,} pairs, {threads} threads of {clock.cpu()}")
        print(
            "| model | device | fit (s) | product (s) | repeats its bits | from the first device |"
        )
        print("|---|---|---:|---:|---|---:|")
        for name in args.models:
            compare(name, train, args.devices, args.repeats)


if __name__ == "__main__":
    main()
