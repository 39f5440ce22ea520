"""Import paths and names of earlier releases, which keep working through one table."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

#: Old path → present path. `module` is a whole module, and `module:name` one name in it. A name
#: in a module that has moved is listed under the module's present path.
ALIASES = {
    "bench.arrays": "bench.core.arrays",
    "bench.clustering": "bench.unlearning.clustering",
    "bench.errors": "bench.core.errors",
    "bench.hashing": "bench.core.hashing",
    "bench.influence": "bench.unlearning.influence",
    "bench.kernels.row_step": "bench.methods.local_newton.step",
    "bench.kernels.search": "bench.kernels.graph",
    "bench.method": "bench.unlearning.method",
    "bench.options": "bench.core.options",
    "bench.plugin": "bench.core.plugin",
    "bench.plugin_files": "bench.plugins.files",
    "bench.ram": "bench.core.memory",
    "bench.registry": "bench.plugins.registry",
    "bench.runs.source": "bench.plugins.source",
    "bench.sharding": "bench.unlearning.sharding",
    "bench.solver": "bench.unlearning.solver",
    "bench.storage": "bench.core.storage",
    "bench.data.files.source:Source": "bench.data.files.source:InputFile",
    "bench.data.files.table:Table": "bench.data.files.table:RawTable",
    "bench.measures.catalogue:Group": "bench.measures.family:Topic",
    "bench.models.bpr.training:Seating": "bench.models.bpr.training:RowPermutation",
    "bench.models.patched:Table": "bench.models.patched:PatchedTable",
    "bench.plugins.source:share_nothing": "bench.plugins.source:disable_cache",
    "bench.runs.plan:YARDSTICKS": "bench.runs.plan:BASELINES",
    "bench.runs.plan:check_method": "bench.runs.plan:require_runnable",
    "bench.runs.tuning:Outcome": "bench.runs.tuning:Trial",
    "bench.runs.record:Attack": "bench.measures.attack:Attack",
    "bench.runs.record:Embedding": "bench.measures.preference:Embedding",
    "bench.runs.record:Preference": "bench.measures.preference:Preference",
    "bench.runs.record:Queue": "bench.runs.record:QueueHistory",
    "bench.runs.record:Details": "builtins:dict",
    "bench.runs.record:UserPreference": "bench.measures.preference:UserPreference",
    **{
        f"bench.measures.ratings:{name}": f"bench.data.privacy:{name}"
        for name in ("Bins", "Privacy", "RATING_BINS", "RELEASE_BINS", "privacy")
    },
}
_WITH_OLD_NAMES = {old.partition(":")[0] for old in ALIASES if ":" in old}


def install() -> None:
    """Make the old paths importable."""
    sys.meta_path.insert(0, _Finder())


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in ALIASES:
            return ModuleSpec(name, _MovedModule())
        spec = PathFinder.find_spec(name, path) if name in _WITH_OLD_NAMES else None
        if spec and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
        return spec


class _MovedModule(Loader):
    """Both paths give one module object, so classes and caches are not duplicated."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(ALIASES[module.__name__])


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        def old_name(name: str) -> object:
            if (target := ALIASES.get(f"{module.__name__}:{name}")) is None:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            home, _, present = target.partition(":")
            return getattr(importlib.import_module(home), present)

        super().exec_module(module)
        vars(module)["__getattr__"] = old_name
