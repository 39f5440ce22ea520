"""A benchmark harness for machine unlearning in recommenders.

The public names are imported on first use, so that `import bench` costs nothing.
"""

import importlib
import time
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core import aliases as _aliases
from bench.core import threads as _threads

__version__ = "0.1.0"
#: A plugin whose files are newer than this may differ from what is in memory.
IMPORTED_AT = time.time()

# In a checkout, methods/, datasets/ and conf/ lie beside the package; installed, inside it.
if not (Path(__file__).parent / "methods").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

_aliases.install()
_threads.shorten_spinning()

_HOMES = {
    "api.comparing": ("compare",),
    "api.data": ("load_data",),
    "api.forgetting": ("Receipt", "forget"),
    "api.results": ("load_results", "plot", "table"),
    "api.verifying": ("Verification", "verify"),
    "data.compaction": ("Compaction",),
    "api.recommender": ("Recommender", "fit", "load"),
    "api.vectors": ("Vectors",),
    "data.dataset": ("Data", "Dataset", "Folders"),
    "data.ids": ("Ids",),
    "data.interactions": ("Interactions",),
    "data.request": ("Request",),
    "core.errors": ("InputError", "NumericalError", "Unsupported"),
    "unlearning.look": ("Look",),
    "unlearning.method": ("EditOptions", "EditingMethod", "Method", "PlannedMethod"),
    "unlearning.tensors": ("Differentiable", "differentiable"),
    "measures.family": ("Measure", "MeasureFamily", "MeasuredRun"),
    "measures.findings": ("Findings",),
    "models.fitted": ("Factors", "Fitted"),
    "models.given": ("HistoryState", "given"),
    "data.histories": ("Histories", "Inputs"),
    "models.sequence.model": ("SequenceModel",),
    "models.sequence.options": ("SequenceOptions",),
    "models.model": ("IterativeModel", "Model", "Schedule"),
    "models.pytorch.model": ("TorchModel",),
    "models.pytorch.network": ("TorchOptions", "Weight"),
    "core.options": ("NoOptions", "Range", "option"),
}

if TYPE_CHECKING:
    from bench.api.comparing import compare as compare
    from bench.api.data import load_data as load_data
    from bench.api.forgetting import Receipt as Receipt
    from bench.api.forgetting import forget as forget
    from bench.api.recommender import Recommender as Recommender
    from bench.api.recommender import fit as fit
    from bench.api.recommender import load as load
    from bench.api.results import load_results as load_results
    from bench.api.results import plot as plot
    from bench.api.results import table as table
    from bench.api.vectors import Vectors as Vectors
    from bench.api.verifying import Verification as Verification
    from bench.api.verifying import verify as verify
    from bench.core import hashing as hashing
    from bench.core.errors import InputError as InputError
    from bench.core.errors import NumericalError as NumericalError
    from bench.core.errors import Unsupported as Unsupported
    from bench.core.options import NoOptions as NoOptions
    from bench.core.options import Range as Range
    from bench.core.options import option as option
    from bench.data.compaction import Compaction as Compaction
    from bench.data.dataset import Data as Data
    from bench.data.dataset import Dataset as Dataset
    from bench.data.dataset import Folders as Folders
    from bench.data.histories import Histories as Histories
    from bench.data.histories import Inputs as Inputs
    from bench.data.ids import Ids as Ids
    from bench.data.interactions import Interactions as Interactions
    from bench.data.request import Request as Request
    from bench.measures.family import Measure as Measure
    from bench.measures.family import MeasuredRun as MeasuredRun
    from bench.measures.family import MeasureFamily as MeasureFamily
    from bench.measures.findings import Findings as Findings
    from bench.models.fitted import Factors as Factors
    from bench.models.fitted import Fitted as Fitted
    from bench.models.given import HistoryState as HistoryState
    from bench.models.given import given as given
    from bench.models.model import IterativeModel as IterativeModel
    from bench.models.model import Model as Model
    from bench.models.model import Schedule as Schedule
    from bench.models.pytorch.model import TorchModel as TorchModel
    from bench.models.pytorch.network import TorchOptions as TorchOptions
    from bench.models.pytorch.network import Weight as Weight
    from bench.models.sequence.model import SequenceModel as SequenceModel
    from bench.models.sequence.options import SequenceOptions as SequenceOptions
    from bench.unlearning.look import Look as Look
    from bench.unlearning.method import EditingMethod as EditingMethod
    from bench.unlearning.method import EditOptions as EditOptions
    from bench.unlearning.method import Method as Method
    from bench.unlearning.method import PlannedMethod as PlannedMethod
    from bench.unlearning.tensors import Differentiable as Differentiable
    from bench.unlearning.tensors import differentiable as differentiable
else:  # Hidden from type checkers, which would otherwise accept any name.

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"bench.{home}"), name)
        if f"bench.{name}" in _aliases.ALIASES:
            return importlib.import_module(f"bench.{name}")
        raise AttributeError(f"module 'bench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        # Without the names that need PyTorch, as tools fetch every name that is listed.
        heavy = ("models.pytorch", "models.sequence", "unlearning.tensors")
        light = (names for home, names in _HOMES.items() if not home.startswith(heavy))
        return sorted([*globals(), *(name for names in light for name in names)])
