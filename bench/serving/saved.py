"""The file of a saved recommender.

It holds only arrays and JSON values: the method and the model are names, which are looked up among
the installed plugins. `_migrate` brings the earlier formats up to the present one.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench import __version__
from bench.core import hashing
from bench.core.arrays import Array, Arrays, prefixed, under
from bench.core.errors import InputError
from bench.core.options import build, values_of
from bench.core.storage import DamagedFile, check_format, load_arrays, save_arrays
from bench.data.compaction import Compaction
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
_READING = ("file_options", "other_columns", "withheld", "detail_columns", "ordered")


class Source(NamedTuple):
    """Of the file that a recommender was read from."""

    arrays: frozenset[str]
    #: How many requests its ledger had when it was written.
    deletions: int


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
    source: Source | None = None

    def write(self, path: Path, deletions: int) -> str:
        """Write a private file, and return its digest. Its ledger has so many `deletions`."""
        require_savable(type(self.method))
        if (model := self.method.model).live:
            raise InputError(f"{model.name} holds a foreign object, which cannot be saved.")
        arrays, about = self._parts()
        stamp = {"kind": "recommender", "format": RECOMMENDER_FORMAT, "version": __version__}
        save_arrays(path, arrays, stamp | about | {"deletions": deletions}, private=True)
        return _digest(arrays, about)

    @classmethod
    def read(cls, path: Path, plugins: Plugins, device: str) -> "Contents":
        with _reading(path) as (arrays, about):
            names = repr(about["method"]["name"]), repr(about["model"]["name"])
            try:
                method = _method(about, plugins, device)
            except InputError as error:
                raise InputError(
                    f"{path} needs the method {names[0]} and the model {names[1]}; pass your own "
                    f"as plugins=[...]. {error}"
                ) from error
            if earlier := about["format"] < RECOMMENDER_FORMAT:
                # Version 0 of the training keyed some of its draws on row numbers.
                model = method.model
                by_ids = about["draws"] == model.draws and (model.follows_ids or method.retrains)
                about["training"] = int(by_ids)
            found = {role: (at, name) for role, (at, name) in about["columns"].items()}
            return cls(
                method,
                method.restore(under("state", arrays)),
                _pairs(arrays),
                about["model"]["loss"],
                Reading(found, **{name: about[name] for name in _READING}),
                about["training"],
                _digest(arrays, about) if earlier else "",
                Source(frozenset(arrays), about["deletions"]),
            )

    def without_idle_ids(self) -> "Contents":
        """Without the id and the row of every user and item that has no pairs."""
        if not (kept := Compaction.of(self.data)).drops_rows:
            return self
        fitted = self.method.select_rows(self.fitted, kept).noting(**self.fitted.notes)
        return self.after(fitted, kept.after)

    def unknown_arrays(self) -> list[str]:
        """The names of those in its file that nothing has read."""
        return sorted(self.source.arrays - self._parts()[0].keys()) if self.source else []

    @property
    def outdated(self) -> bool:
        """Whether this release would train the model in another way."""
        return self.training != self.method.model.training_version

    @property
    def needs_refit(self) -> bool:
        """Whether it is outdated, and its method builds on the very steps of the training."""
        method = self.method
        return self.outdated and (method.exactness != "approximate" or method.repeats_training)

    def after(self, fitted: Fitted, data: Interactions, refitted: bool = False) -> "Contents":
        """With the state and the data that a request has left."""
        training = self.method.model.training_version if refitted else self.training
        return Contents(self.method, fitted, data, self.loss, self.log, training)

    def digest(self) -> str:
        return self.earlier_digest or _digest(*self.without_idle_ids()._parts())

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
            **{name: getattr(self.log, name) for name in _READING},
        }


def pairs_and_digest(path: Path) -> tuple[Interactions, str]:
    """Of a saved recommender. This needs none of its plugins."""
    with _reading(path) as (arrays, about):
        return _pairs(arrays), _digest(arrays, about)


@contextmanager
def _reading(path: Path) -> Iterator[tuple[Arrays, dict[str, Any]]]:
    """A file's contents in the present format. A part that the block finds missing is damage."""
    arrays, about = load_arrays(path)
    if not isinstance(about, dict) or about.get("kind") != "recommender":
        raise DamagedFile(f"{path} is not a saved recommender.")
    check_format(path, about.get("format"), RECOMMENDER_FORMAT)
    try:
        _migrate(arrays, about)
        yield arrays, about
    except (KeyError, TypeError) as error:
        raise DamagedFile(f"{path} is damaged: a part is missing or malformed ({error}).") from None


def _migrate(arrays: Arrays, about: dict[str, Any]) -> None:
    if about["format"] == 1:  # The ids were in the header, which safetensors limits to 100 MB.
        arrays |= {name: _id_array(about[name]) for name in _IDS}
        about |= {"draws": "rows", "columns": {}, "file_options": {}}
    if about["format"] < 3:
        about |= {"other_columns": None, "withheld": 0, "deletions": 0, "detail_columns": {}}
        about["ordered"] = about["file_options"].get("ordered") or "data.repeats.times" in arrays


def _pairs(arrays: Arrays) -> Interactions:
    ids = (Ids(json.loads(arrays[name].tobytes())) for name in _IDS)
    return Interactions.from_columns(under("data", arrays), *ids)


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
