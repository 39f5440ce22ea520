"""The attack `lira` on Replay's stored snapshots, all taken together.

python -m benchmarks.snapshots
"""

import argparse

import numpy as np

import bench
from bench.core.arrays import Floats


class Snapshots(bench.Attack[bench.NoOptions]):
    """Looks at the forgotten pairs' scores in each of Replay's snapshots."""

    name = "snapshots"

    def features(self, probe: bench.Probe) -> Floats:
        if (sides := getattr(probe.state, "snapshots", None)) is None:
            raise bench.Unsupported("the state has no snapshots")
        dim, numbers = probe.state.vectors()[0].shape[1], range(len(sides[0].scales))
        stored = (bench.Factors(*(side.table(n, dim) for side in sides)) for n in numbers)
        return np.column_stack([probe.of(model).pair_scores for model in stored])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--dataset", default="ml-1m")
    columns = ("lira_auc", "snapshots_auc")
    results = bench.compare(
        parser.parse_args().dataset,
        method="replay",
        plugins=[Snapshots],
        measures={"only": columns},
    )
    print(results[["method", *columns]].to_string(index=False))


if __name__ == "__main__":
    main()
