"""A sweep in this process, as a table."""

import itertools
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from bench.api.data import as_dataset, dataset_name, read
from bench.api.naming import Plugins, name_of, registry_of, take_section, warn_of_problems
from bench.api.vectors import Vectors
from bench.core.errors import InputError
from bench.core.options import canonical
from bench.models.model import Model
from bench.report.results import results_frame
from bench.runs.config import flattened, settings_of
from bench.runs.executors.in_process import InProcessExecutor
from bench.runs.scenario import Workbench
from bench.runs.store import Store
from bench.runs.sweep import run_sweep
from bench.unlearning.method import Method

if TYPE_CHECKING:
    import pandas as pd

MethodChoice: TypeAlias = str | type[Method[Any]]
ModelChoice: TypeAlias = str | type[Model[Any]] | Vectors


def compare(
    data: Any = "synthetic",
    *,
    method: MethodChoice | Sequence[MethodChoice] = "ubpr",
    model: ModelChoice | Sequence[ModelChoice] = "bpr",
    test: Any = None,
    out: str | os.PathLike[str] | None = None,
    plugins: Plugins = (),
    **keys: Any,
) -> "pd.DataFrame":
    """Run every combination, and return one row per run with the columns of `results.csv`.

    `data` is a data set's name or class, a path, a DataFrame or a SciPy matrix, and `test` your
    own test pairs. `keys` are those of the command line, with a plugin's options as a dict under
    its name. A list sweeps: `seed=[0, 1], sisa={"shards": [4, 8]}`. With `out`, records and the
    report are written there, and finished runs are not repeated.

    Bad input raises `InputError` before any run. A run that fails is a row and a warning.
    """
    flat = flattened(keys)
    if "dataset" in flat or "timeout" in flat:
        raise InputError(
            "The data set is the first argument, `data`."
            if "dataset" in flat
            else "timeout needs the command line, where runs have a process of their own."
        )
    methods, models = _values("method", method), _values("model", model)
    settings = settings_of([flat])
    registry = registry_of(plugins, [data, *methods, *models])
    wrapped = [each for each in models if isinstance(each, Vectors)]
    if len(wrapped) > 1:
        raise InputError("One comparison takes one set of Vectors.")

    dataset = dataset_name(data, registry)
    if dataset is None and test is None and not wrapped and isinstance(data, str | os.PathLike):
        dataset, flat["file.path"] = "file", os.fspath(data)
    elif dataset is None or test is not None or wrapped:
        options = take_section(flat, canonical(dataset or "file"))
        loaded = read(dataset or data, test, options, registry, settings.folders)
        if wrapped and loaded.given_test is None:
            raise InputError(
                "Vectors have seen all their training pairs, so none of those can be held out. "
                "Pass the pairs that they were trained on as data, and your test pairs as test."
            )
        models = [m.model(data, loaded) if isinstance(m, Vectors) else m for m in models]
        dataset = (memory := as_dataset(loaded)).name
        registry = registry_of(plugins, [memory, *methods, *models])
    warn_of_problems(registry)

    grid = {key: _values(key, value) for key, value in flat.items()} | {
        "dataset": [dataset],
        "method": [name_of(each, "method") for each in methods],
        "model": [name_of(each, "model") for each in models],
    }
    configs = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    workbench = Workbench(registry, settings.folders)
    executor = InProcessExecutor(workbench, "bench.compare", settings.threads)
    folder = None if out is None else Path(out).expanduser()
    records = run_sweep(configs, workbench, executor, folder)
    if folder:
        from bench.report.build import write_report

        write_report(Store(folder).load(), folder)
    for reason in dict.fromkeys(run.reason for run in records if run.status == "failed"):
        warnings.warn(reason, stacklevel=2)
    return results_frame(records)


def _values(key: str, given: Any) -> list[Any]:
    """What a key is swept over. For a plugin's option, a tuple is one value."""
    if isinstance(given, np.ndarray | np.generic):
        given = given.tolist()
    if not isinstance(given, list | range) and not (isinstance(given, tuple) and "." not in key):
        return [given]
    if not len(given):
        raise InputError(f"{key} has no values to sweep over.")
    return list(given)
