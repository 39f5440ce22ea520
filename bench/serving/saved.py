"""The file of a saved recommender.

It holds only arrays and JSON values: the method and the model are names, which are looked up among
the installed plugins. `_migrated` brings the earlier formats up to the present one.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench import __version__
from bench.core import hashing
from bench.core.arrays import Array, Arrays, prefixed, under
from bench.core.errors import InputError
from bench.core.options import build, values_of
from bench.core.storage import DamagedFile, check_format, holds_arrays, load_arrays, save_arrays
from bench.data.deletions.entries import Reading
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.model import Draws, Model
from bench.plugins.naming import Plugins, registry_of
from bench.serving import vectors
from bench.unlearning.method import Method
from bench.unlearning.roles import ROLES

RECOMMENDER_FORMAT = 3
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
    #: The `training_version` of the model when it was fitted.
    training: int
    #: The digest under a file's earlier format, which that release's receipts name.
    earlier_digest: str = ""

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
        digest = _migrated(arrays, about, method)
        found = {role: (at, name) for role, (at, name) in about["columns"].items()}
        ids = (Ids(json.loads(arrays[name].tobytes())) for name in _IDS)
        return cls(
            method,
            method.restore(under("state", arrays)),
            Interactions.from_columns(under("data", arrays), *ids),
            about["model"]["loss"],
            Reading(found, about["file_options"]),
            about["training"],
            digest,
        )

    @property
    def outdated(self) -> bool:
        """Whether this release would train the model in another way."""
        return self.training != self.method.model.training_version

    def after(self, fitted: Fitted, data: Interactions, refitted: bool = False) -> "Contents":
        """With the state and the data that a request has left."""
        training = self.method.model.training_version if refitted else self.training
        return replace(self, fitted=fitted, data=data, training=training, earlier_digest="")

    def digest(self) -> str:
        return self.earlier_digest or _digest(*self._parts())

    def _parts(self) -> tuple[Arrays, dict[str, Any]]:
        method, model, data = self.method, self.method.model, self.data
        arrays = prefixed("state", self.fitted.arrays()) | prefixed("data", data.columns())
        arrays |= {name: _id_array(getattr(data, name).names) for name in _IDS}
        return arrays, {
            "method": {"name": method.name, "options": values_of(method.options)},
            "model": {"name": model.name, "options": values_of(model.options), "loss": self.loss},
            "seed": model.seed,
            "draws": model.draws,
            "training": self.training,
            "columns": self.log.columns,
            "file_options": self.log.file_options,
        }


def _migrated(arrays: Arrays, about: dict[str, Any], method: Method[Any]) -> str:
    """Bring what was read up to the present format. Return its digest if it had an earlier one."""
    if about["format"] == RECOMMENDER_FORMAT:
        return ""
    if about["format"] == 1:  # The ids were in the header, which safetensors limits to 100 MB.
        arrays |= {name: _id_array(about[name]) for name in _IDS}
        about |= {"draws": "rows", "columns": {}, "file_options": {}}
    # Format 3 records the training's version. Version 0 keyed some of its draws on row numbers.
    by_ids = about["draws"] == method.model.draws and (method.model.follows_ids or method.retrains)
    about["training"] = int(by_ids)
    return _digest(arrays, about)


def _digest(arrays: Arrays, about: dict[str, Any]) -> str:
    recipe = [about[name] for name in ("method", "model", "seed", "draws")]
    return hashing.digest(recipe, sorted(arrays), *(arrays[name] for name in sorted(arrays)))


def _id_array(names: Sequence[str]) -> Array:
    # Unescaped, so that a search of the file's bytes finds any id that is in it.
    text = json.dumps(names, ensure_ascii=False)
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)


def require_savable(method: type[Method[Any]]) -> None:
    if ROLES[method.role].hides:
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
    draws: Draws = "fresh" if about.get("draws") == "fresh" else "ids"
    made: Method[Any] = kind(recipe.drawing(draws), options)
    return made
