"""The built-in measures: those of every family in this package."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from bench.measures.audit import built_in_attacks, family_of
from bench.measures.family import Measure as Measure
from bench.measures.family import MeasureFamily
from bench.measures.utility import KS as KS
from bench.measures.utility import SAMPLED_NEGATIVES as SAMPLED_NEGATIVES


def _families() -> list[type[MeasureFamily[Any]]]:
    # Kernels are left out, so that a report need not import Numba.
    names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [importlib.import_module(f"{__package__}.{n}") for n in names if n != "kernels"]
    found = [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, MeasureFamily)
        if value.__module__ == module.__name__ and value.name
    ]
    found += map(family_of, built_in_attacks())
    return sorted(found, key=lambda family: family.position)


FAMILIES = _families()
#: In the order of the columns of `results.csv`.
MEASURES: dict[str, Measure] = {one.name: one for family in FAMILIES for one in family.measures}
