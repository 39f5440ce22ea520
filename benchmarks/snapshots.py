"""The per-example audit on Replay's stored snapshots, each taken as a model.

    python -m benchmarks.snapshots

Whoever holds a saved recommender holds its snapshots too, so they must forget as its tables do.
"""

import argparse

import numpy as np

from bench import Factors, Fitted, Folders
from bench.measures.family import AuditScores
from bench.measures.gaps import centred
from bench.measures.lira import log_ratios
from bench.measures.roc import Roc
from bench.plugins.registry import Registry
from bench.runs import clock
from bench.runs.audit import with_seed
from bench.runs.config import Config
from bench.runs.scenario import Workbench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--dataset", default="ml-1m")
    parser.add_argument("--models", type=int, default=16)
    args = parser.parse_args()
    workbench = Workbench(Registry(), Folders.choose())
    keys = {"method": "replay", "dataset": args.dataset}
    spec = Config(keys, workbench.registry).spec("leave_one")
    scenario, method = workbench.scenario(spec), workbench.method(spec)
    request, retained, dim = scenario.request, scenario.retained, method.iterative.dim

    def scores(state: Fitted) -> list[object]:
        sides = state.snapshots  # type: ignore[attr-defined]
        stored = (
            Factors(*(side.table(n, dim) for side in sides)) for n in range(len(sides[0].scales))
        )
        return [centred(model, request.pairs) for model in (*stored, state)]

    found = []
    with clock.using_threads(None):
        for number in range(args.models):
            inside, outside = (with_seed(method, 1000 + 2 * number + side) for side in (0, 1))
            original = inside.fit(scenario.train)
            states = original, inside.unlearn(original, request, retained), outside.fit(retained)
            found.append([scores(state) for state in states])
    print("| snapshot | AUC before the request | AUC after it |\n|---|---:|---:|")
    by_snapshot = np.array(found).transpose(2, 1, 0, 3)
    for number, (*sides, never) in enumerate(by_snapshot):
        before, after = (Roc(*log_ratios(AuditScores(side, never))).auc() for side in sides)
        name = number if number < len(by_snapshot) - 1 else "model"
        print(f"| {name} | {before:.3f} | {after:.3f} |")


if __name__ == "__main__":
    main()
