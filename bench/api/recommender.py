"""One recommender: fit, forget by raw id, recommend, save and load."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench import __version__
from bench.api import vectors
from bench.api.data import dataset_name, read
from bench.api.naming import Plugins, name_of, registry_of, take_section, warn_of_problems
from bench.api.raw_ids import raw_ids, raw_pairs
from bench.core.arrays import Floats, Ints, prefixed, under
from bench.core.errors import InputError, unknown
from bench.core.options import build, canonical, values_of
from bench.core.storage import DamagedFile, check_format, load_arrays, save_arrays
from bench.data.ids import Ids
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.model import Model
from bench.runs.config import Config, flattened, settings_of
from bench.runs.plan import require_runnable
from bench.runs.scenario import Workbench
from bench.unlearning.method import Method

if TYPE_CHECKING:
    import pandas as pd

RECOMMENDER_FORMAT = 1
_FIT_KEYS = ("seed", "device", "data_dir", "cache_dir")
_COLUMNS = ("users", "items", "ratings", "times")


class Recommender:
    """A trained model with its method and its data. It never changes: `unlearn` gives a new one.

    Get one from `fit` or `load`. Ids are the data's own, as numbers or text, and come back as text.
    """

    def __init__(
        self, method: Method[Any], fitted: Fitted, data: Interactions, loss: str | None = None
    ) -> None:
        self.method = method
        #: The state, which works in row numbers; `data.user_ids` and `data.item_ids` name them.
        self.fitted = fitted
        #: The training pairs that have not been forgotten.
        self.data = data
        self._loss = loss

    def __repr__(self) -> str:
        return f"Recommender({self.method.name} on {self.method.model.name}, {self.data!r})"

    def unlearn(
        self, *, users: Any = (), items: Any = (), pairs: Any = (), skip_unknown: bool = False
    ) -> "Recommender":
        """Without all pairs of these users and items, and these (user, item) pairs: one request.

        An id or a pair that the data lacks raises `InputError`, unless `skip_unknown` is set.
        """
        data = self.data

        def rows(ids: Ids, names: list[str], what: str) -> Ints:
            return ids.find(names) if skip_unknown else ids.rows(names, what)

        user_rows = rows(data.user_ids, raw_ids(users), "user")
        item_rows = rows(data.item_ids, raw_ids(items), "item")
        whose, which = raw_pairs(pairs)
        u, i = rows(data.user_ids, whose, "user"), rows(data.item_ids, which, "item")
        found = np.where((u >= 0) & (i >= 0), data.find(u, i), -1)
        if not skip_unknown and (found < 0).any():
            at = int(found.argmin())
            raise InputError(
                f"The data has no pair of user {whose[at]!r} and item {which[at]!r}; it may be "
                "forgotten already. skip_unknown=True skips such pairs."
            )
        whole = data.of_users(user_rows[user_rows >= 0]), data.of_items(item_rows[item_rows >= 0])
        request = Request(data, np.concatenate([*whole, found[found >= 0]]))
        if not len(request):
            return self
        if len(request) == len(data):
            raise InputError("The request leaves no training data.")
        retained = request.retained()
        unlearned = self.method.unlearn(self.fitted, request, retained)
        return Recommender(self.method, unlearned, retained, self._loss)

    def score(self, pairs: Any) -> Floats:
        """The score of each (user, item) pair; higher is better."""
        users, items = raw_pairs(pairs)
        rows = self.data.user_ids.rows(users, "user"), self.data.item_ids.rows(items, "item")
        return self.fitted.pair_scores(*rows)

    def recommend(self, users: Any, k: int = 10, *, seen: bool = False) -> "pd.DataFrame":
        """The best `k` items of each user, with the columns user, rank, item and score.

        A user's own items are left out unless `seen` is set. So are items that have no pairs.
        """
        import pandas as pd

        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k must be a whole number, at least 1; got {k!r}.")
        data, found = self.data, []
        rows = data.user_ids.rows(raw_ids(users), "user")
        in_use = data.item_degrees > 0
        for chunk, scores in self.fitted.score_chunks(rows):
            for user, row in zip(rows[chunk], scores, strict=True):
                allowed = in_use.copy()
                allowed[data.items[data.user_starts[user] : data.user_starts[user + 1]]] = seen
                for rank, item in enumerate(_best(row, np.flatnonzero(allowed), k), 1):
                    found.append((data.user_ids[user], rank, data.item_ids[item], float(row[item])))
        return pd.DataFrame(found, columns=["user", "rank", "item", "score"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file: the state, the retained pairs, the ids and every option."""
        method, model, data = self.method, self.method.model, self.data
        columns = {name: a for name in _COLUMNS if (a := getattr(data, name)) is not None}
        about = {
            "kind": "recommender",
            "format": RECOMMENDER_FORMAT,
            "version": __version__,
            "method": {"name": method.name, "options": values_of(method.options)},
            "model": {"name": model.name, "options": values_of(model.options), "loss": self._loss},
            "seed": model.seed,
            "user_ids": data.user_ids.names,
            "item_ids": data.item_ids.names,
        }
        arrays = prefixed("state", self.fitted.arrays()) | prefixed("data", columns)
        save_arrays(Path(path).expanduser(), arrays, about)


def fit(
    data: Any,
    *,
    method: str | type[Method[Any]] = "ubpr",
    model: str | type[Model[Any]] | vectors.Vectors = "bpr",
    plugins: Plugins = (),
    **keys: Any,
) -> Recommender:
    """Train a recommender that `method` will serve forget requests on.

    `data` is as for `compare`. All of it is trained on, except a data set's own test pairs.
    `keys` are `seed`, `device`, `data_dir`, `cache_dir`, and a dict of options per plugin, such
    as `bpr={"dim": 32}`. A method that cannot work on the model raises `Unsupported`.
    """
    flat = flattened(keys)
    for key in flat:
        if "." not in key and key not in _FIT_KEYS:
            raise unknown("option", key, _FIT_KEYS)
    registry, folders = registry_of(plugins, [data, method, model]), settings_of([flat]).folders
    warn_of_problems(registry)
    dataset = dataset_name(data, registry)
    options = take_section(flat, canonical(dataset or "file"))
    loaded = read(dataset or data, None, options, registry, folders)
    loss = None
    if isinstance(model, vectors.Vectors):
        loss, model = model.loss, model.model(data, loaded)
        registry = registry_of(plugins, [method, model])
    names = {"method": name_of(method, "method"), "model": name_of(model, "model")}
    made = Workbench(registry, folders).method(Config(flat | names, registry).spec("given"))
    if loss and made.model.name != vectors.NAME:
        raise InputError(f"{made.name} runs on {made.model.name}, and cannot take your vectors.")
    train = vectors.training_part(loaded)
    require_runnable(made, train, here=True)
    fitted = made.fit(train)
    if loss:  # The model that handed over the vectors would keep them as they were.
        recipe = _editing_model(loss, values_of(made.model.options), made.seed, made.model.device)
        made = type(made)(recipe, made.options)
    return Recommender(made, fitted, train, loss)


def load(
    path: str | os.PathLike[str], *, plugins: Plugins = (), device: str = "cpu"
) -> Recommender:
    """Read what `Recommender.save` wrote, in this release or an earlier one.

    The file names its method and model, and holds no code: pass your own as `plugins`.
    """
    file = Path(path).expanduser()
    arrays, about = load_arrays(file)
    if about.get("kind") != "recommender":
        raise DamagedFile(f"{file} is not a saved recommender.")
    check_format(file, about.get("format"), RECOMMENDER_FORMAT)
    registry = registry_of(plugins)
    model, method, seed = about["model"], about["method"], about["seed"]
    try:
        if model["loss"]:
            recipe = _editing_model(model["loss"], model["options"], seed, device)
        else:
            kind = registry.load("model", model["name"])
            recipe = kind(build(kind.Options, model["options"], kind.name), seed, device)
        kind = registry.load("method", method["name"])
        made = kind(recipe, build(kind.Options, method["options"], kind.name))
    except InputError as error:
        raise InputError(
            f"{file} needs the method {method['name']!r} and the model {model['name']!r}; pass "
            f"your own as plugins=[...]. {error}"
        ) from error
    ids = {name: Ids(about[name]) for name in ("user_ids", "item_ids")}
    columns: dict[str, Any] = under("data", arrays)
    data = Interactions.from_rows(**columns, **ids)
    return Recommender(made, made.restore(under("state", arrays)), data, model["loss"])


def _editing_model(loss: str, options: Mapping[str, Any], seed: int, device: str) -> Model[Any]:
    own = {name: value for name, value in options.items() if name != "content"}
    return vectors.vectors_model(loss, own)(None, seed, device)


def _best(scores: Floats, candidates: Ints, k: int) -> Ints:
    """The `k` candidates with the highest scores, best first; ties go to the earlier row."""
    if len(candidates) > k:
        candidates = candidates[scores[candidates] >= np.partition(scores[candidates], -k)[-k]]
    return candidates[np.argsort(-scores[candidates], kind="stable")][:k]
