"""What `bench.audit` adds to the time of the user's own code. It needs `pip install implicit`.

python -m benchmarks.own_model
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

import bench


def overhead(data: str, iterations: int, reader: str) -> str:
    from implicit.cpu.als import AlternatingLeastSquares

    spent: dict[str, list[float]] = {"fit": [], "other": []}

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start, result = time.perf_counter(), function(*arguments)
            spent[name].append(time.perf_counter() - start)
            return result

        return call

    def fit(matrix: Any, seed: int) -> Any:
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(64, 10.0, iterations=iterations, random_state=seed)
            model.fit(matrix.sign(), show_progress=False)
        return model

    def delete(model: Any, forgotten: Any, retained: Any) -> Any:
        model.user_factors[forgotten.nonzero()[0]] = 0
        return model

    readers: dict[str, Any] = {
        "scores": lambda model, users: model.user_factors[users] @ model.item_factors.T,
        "vectors": lambda model: (model.user_factors, model.item_factors),
    }
    functions: dict[str, Any] = {"fit": timed("fit", fit), reader: timed("other", readers[reader])}
    loaded, start = bench.load_data(data), time.perf_counter()
    bench.audit(
        loaded, **functions, unlearn=delete, forget="users", forget_ratio="0.5%", progress=False
    )
    fits, whole = sum(spent["fit"]), time.perf_counter() - start
    added = whole - fits - sum(spent["other"])
    return (
        f"{reader}: {len(spent['fit'])} fits of up to {max(spent['fit']):.1f} s take {fits:.0f} s, "
        f"the other functions {sum(spent['other']):.1f} s, and the harness {added:.1f} s "
        f"({added / fits:.0%})."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", default="ml-1m")
    parser.add_argument("--iterations", type=int, default=15)
    parser.add_argument("--readers", nargs="*", default=["vectors", "scores"])
    args = parser.parse_args()
    overhead("synthetic", 1, "vectors")  # This loads the kernels.
    for reader in args.readers:
        print(overhead(args.data, args.iterations, reader), flush=True)


if __name__ == "__main__":
    main()
