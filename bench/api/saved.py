"""The file of a saved recommender.

Format 1 has the ids in the header, which safetensors limits to 100 MB. Format 2 has them among the
arrays, and adds what the draws are keyed on and how the log was read. Both hold only arrays and
JSON values: the method and the model are names, which are looked up among the installed plugins.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import __version__
from bench.api import vectors
from bench.api.naming import Plugins, registry_of
from bench.core import hashing
from bench.core.arrays import Arrays, prefixed, under
from bench.core.errors import InputError
from bench.core.options import build, values_of
from bench.core.storage import DamagedFile, check_format, holds_arrays, load_arrays, save_arrays
from bench.data.deletions.entries import Reading
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.model import Model
from bench.unlearning.method import Method

RECOMMENDER_FORMAT = 2
_IDS = ("user_ids", "item_ids")


@dataclass(frozen=True)
class Contents:
    """What a recommender's file holds."""

    method: Method[Any]
    fitted: Fitted
    data: Interactions
    #: The loss of vectors that were trained elsewhere.
    loss: str | None
    log: Reading

    def write(self, path: Path) -> None:
        require_savable(type(self.method))
        arrays, about = self._parts()
        stamp = {"kind": "recommender", "format": RECOMMENDER_FORMAT, "version": __version__}
        # Replacing a link would leave the old model at its target.
        save_arrays(path.resolve(), arrays, stamp | about)

    @classmethod
    def read(cls, path: Path, plugins: Plugins, device: str) -> "Contents":
        arrays, about = load_arrays(path)
        if about.get("kind") != "recommender":
            raise DamagedFile(f"{path} is not a saved recommender.")
        check_format(path, about.get("format"), RECOMMENDER_FORMAT)
        try:
            method = _method(about, plugins, device)
        except InputError as error:
            raise InputError(
                f"{path} needs the method {about['method']['name']!r} and the model "
                f"{about['model']['name']!r}; pass your own as plugins=[...]. {error}"
            ) from error
        names = (
            about if about["format"] == 1 else {k: json.loads(arrays[k].tobytes()) for k in _IDS}
        )
        found = {role: (at, name) for role, (at, name) in about.get("columns", {}).items()}
        return cls(
            method,
            method.restore(under("state", arrays)),
            Interactions.from_columns(under("data", arrays), *(Ids(names[k]) for k in _IDS)),
            about["model"]["loss"],
            Reading(found, about.get("file_options", {})),
        )

    def digest(self) -> str:
        arrays, about = self._parts()
        recipe = [about[name] for name in ("method", "model", "seed", "draws")]
        return hashing.digest(recipe, sorted(arrays), *(arrays[name] for name in sorted(arrays)))

    def _parts(self) -> tuple[Arrays, dict[str, Any]]:
        method, model, data = self.method, self.method.model, self.data
        arrays = prefixed("state", self.fitted.arrays()) | prefixed("data", data.columns())
        for name in _IDS:
            # Unescaped, so that a search of the file's bytes finds any id that is in it.
            text = json.dumps(getattr(data, name).names, ensure_ascii=False)
            arrays[name] = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
        return arrays, {
            "method": {"name": method.name, "options": values_of(method.options)},
            "model": {"name": model.name, "options": values_of(model.options), "loss": self.loss},
            "seed": model.seed,
            "draws": model.draws,
            "columns": self.log.columns,
            "file_options": self.log.file_options,
        }


def require_savable(method: type[Method[Any]]) -> None:
    if method.role == "control":
        raise InputError(
            f"{method.name} is a control, and cannot be saved: it only hides the pairs that it is "
            "asked to forget, and the file would hold them."
        )


def require_replaceable(path: Path) -> None:
    """Refuse to write over anything but a recommender, such as a log that was named by mistake."""
    if path.is_dir() or (path.exists() and path.stat().st_size and not holds_arrays(path)):
        raise InputError(f"{path} exists and is not a saved recommender, so it is not replaced.")


def editing_model(loss: str, options: Mapping[str, Any], seed: int, device: str) -> Model[Any]:
    """The model that restores and edits vectors that were trained elsewhere."""
    own = {name: value for name, value in options.items() if name != "content"}
    return vectors.vectors_model(loss, own)(None, seed, device)


def _method(about: dict[str, Any], plugins: Plugins, device: str) -> Method[Any]:
    registry = registry_of(plugins)
    model, method, seed = about["model"], about["method"], about["seed"]
    if model["loss"]:
        recipe = editing_model(model["loss"], model["options"], seed, device)
    else:
        kind = registry.load("model", model["name"])
        recipe = kind(build(kind.Options, model["options"], kind.name), seed, device)
    kind = registry.load("method", method["name"])
    options = build(kind.Options, method["options"], kind.name)
    made: Method[Any] = kind(recipe.drawing(about.get("draws", "rows")), options)
    return made
