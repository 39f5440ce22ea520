"""A WMF fit beside implicit's, at equal dimensions, sweeps, solver steps and threads.

python -m benchmarks.wmf [DATASET] [--threads N] [--repeats N]
"""

import argparse
import time
from collections.abc import Callable

import numba
import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from bench.data.dataset import Folders
from bench.data.interactions import Interactions
from bench.models.wmf.model import WMF, WMFOptions
from bench.registry import Registry


def fit_seconds(
    train: Interactions, options: WMFOptions, threads: int, repeats: int = 3
) -> dict[str, float]:
    """Each library's best time, in turns, after an untimed fit. Both build their item index."""
    from implicit.cpu.als import AlternatingLeastSquares

    pairs = (np.ones(len(train), np.float32), (train.users, train.items))
    matrix = csr_matrix(pairs, shape=(train.n_users, train.n_items))

    def theirs() -> None:
        peer = AlternatingLeastSquares(
            factors=options.dim,
            regularization=options.ridge,
            alpha=1 + options.alpha,
            iterations=options.epochs,
            num_threads=threads,
            random_state=0,
        )
        peer.cg_steps = options.cg_steps
        peer.fit(matrix, show_progress=False)

    fits: dict[str, Callable[[], object]] = {
        "wmf": lambda: WMF(options).fit(train.unindexed()),
        "implicit": theirs,
    }
    seconds: dict[str, list[float]] = {name: [] for name in fits}
    usual = numba.get_num_threads()
    numba.set_num_threads(threads)
    try:
        # implicit calls BLAS from its own threads, and asks that BLAS add none.
        with threadpool_limits(1, "blas"):
            for _ in range(1 + repeats):
                for name, fit in fits.items():
                    start = time.perf_counter()
                    fit()
                    seconds[name].append(time.perf_counter() - start)
    finally:
        numba.set_num_threads(usual)
    return {name: min(times[1:]) for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("dataset", nargs="?", default="ml-1m")
    most = numba.get_num_threads()
    parser.add_argument("--threads", type=int, default=most, choices=range(1, most + 1))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    train = Registry().load("dataset", args.dataset)().load(Folders.choose()).interactions
    seconds = fit_seconds(train, WMFOptions(), args.threads, max(1, args.repeats))
    for name, best in seconds.items():
        print(f"{name:10}{best:8.3f} s  {best / seconds['implicit']:5.2f} × implicit's time")


if __name__ == "__main__":
    main()
