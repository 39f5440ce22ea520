"""Training the recommender that will serve deletions."""

import warnings
from dataclasses import replace
from typing import Any

from bench.core.errors import InputError, unknown
from bench.core.options import canonical, values_of
from bench.data.compaction import standardised
from bench.data.deletions.entries import Reading
from bench.models.model import Model
from bench.plugins.naming import Plugins, name_of, registry_of, take_section, warn_of_problems
from bench.runs.clock import within_quota
from bench.runs.config import FIT_DEFAULTS, Choices, Config, flattened, settings_of
from bench.runs.plan import require_runnable
from bench.runs.scenario import Workbench
from bench.runs.sources import dataset_name, read
from bench.serving import vectors
from bench.serving.recommender import Recommender
from bench.serving.saved import Contents, editing_model
from bench.unlearning.method import Method

_FIT_KEYS = ("seed", "device", "draws", "tuned", "data_dir", "cache_dir")


@within_quota()
def fit(
    data: Any,
    *,
    method: str | type[Method[Any]] | None = None,
    model: str | type[Model[Any]] | vectors.Vectors = Choices.model,
    plugins: Plugins = (),
    **keys: Any,
) -> Recommender:
    """Train a recommender that `method` will serve forget requests on; by default `retrain`.

    `data` is as for `compare`. All of it is trained on, except a data set's own test pairs.
    `keys` are `seed`, `device`, `draws`, `tuned`, `data_dir`, `cache_dir`, and a dict of options
    per plugin, such as `bpr={"dim": 32}`. The draws are `fresh` by default, so that someone with
    an earlier model's scores cannot tell what a refit has left out. A method that cannot work on
    the model raises `Unsupported`.
    """
    flat = FIT_DEFAULTS | flattened(keys)
    # Vectors that were trained elsewhere cannot be retrained, so they get a sweep's method.
    method = method or (Choices.method if isinstance(model, vectors.Vectors) else flat["method"])
    for key in flattened(keys):
        if "." not in key and key not in _FIT_KEYS:
            raise unknown("option", key, _FIT_KEYS)
    registry, folders = registry_of(plugins, [data, method, model]), settings_of([flat]).folders
    warn_of_problems(registry)
    dataset = dataset_name(data, registry)
    options = take_section(flat, canonical(dataset or "file"))
    loaded = read(dataset or data, None, options, registry, folders)
    for note in () if loaded is data else loaded.checks:
        warnings.warn(note, stacklevel=2)
    train, loss = standardised(loaded.training_part), None
    if isinstance(model, vectors.Vectors):
        whole = replace(loaded, interactions=train, given_test=None)
        loss, model = model.loss, model.model(data, whole)
        registry = registry_of(plugins, [method, model])
    names = {"method": name_of(method, "method"), "model": name_of(model, "model")}
    if flat.get("tuned"):
        names["dataset"] = dataset or "file"
    made = Workbench(registry, folders).method(Config(flat | names, registry).spec("given"))
    if loss and made.model.name != vectors.NAME:
        raise InputError(f"{made.name} runs on {made.model.name}, and cannot take your vectors.")
    require_runnable(made, train, here=True)
    fitted = made.fit(train)
    if loss:  # The model that handed over the vectors would keep them as they were.
        recipe = editing_model(loss, values_of(made.model.options), made.seed, made.model.device)
        made = type(made)(recipe.drawing(made.model.draws), made.options)
    version = made.model.training_version
    return Recommender(Contents(made, fitted, train, loss, Reading.of(loaded), version))
