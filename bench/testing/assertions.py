"""What the suites for methods and for models both assert, and the data that they use."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.arrays import Arrays, Floats
from bench.core.hashing import digest
from bench.core.storage import load_arrays, save_arrays
from bench.data.dataset import Folders
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.models.fitted import Fitted
from bench.models.given import given
from bench.plugins.registry import Registry

_DATA_ARRAYS = (
    *("users", "items", "ratings", "times"),
    *("user_degrees", "item_degrees", "user_starts", "item_starts", "item_order"),
)


def generated_pairs() -> Interactions:
    """3,000 pairs of 120 users and 300 items. A user's pairs of one month are a basket."""
    synthetic = Registry().load("dataset", "synthetic")
    size = synthetic.Options(users=120, items=300, interactions=3000)
    pairs: Interactions = synthetic(size).load(Folders.choose()).interactions
    return replace(pairs, baskets=np.asarray(pairs.times).astype(np.uint64) // (30 * 86400))


def all_scores(state: Fitted) -> Floats:
    """A model that reads histories is given those of `generated_pairs`."""
    return given(state, _histories()).scores(np.arange(state.shape[0]))


@cache
def _histories() -> Inputs:
    return Inputs(generated_pairs())


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


def require_same(a: Fitted, b: Fitted, problem: str) -> None:
    ours, theirs = a.arrays(), b.arrays()
    require(ours.keys() == theirs.keys(), f"{problem}: they store different arrays")
    for name, array in ours.items():
        require(np.array_equal(array, theirs[name]), f"{problem}: in the array {name!r}")
    require(np.array_equal(all_scores(a), all_scores(b)), f"{problem}: in the scores")


def require_sound_scores(state: Fitted, train: Interactions, when: str) -> None:
    """Scores are finite and of the full shape, and all ways to ask for them agree."""
    state = given(state, _histories())
    scores, shape = all_scores(state), (train.n_users, train.n_items)
    require(scores.shape == shape, f"scores have the shape {scores.shape}, not {shape}, {when}")
    require(np.isfinite(scores).all(), f"scores are not finite {when}")
    rounding, some = 1e-4 * np.abs(scores).max(), np.array([7, 2, 7, train.n_users - 1])
    pairs = train.users, train.items
    for name, asked, wanted in (
        ("pair_scores", state.pair_scores(*pairs), scores[pairs]),
        ("mean_scores", state.mean_scores(np.arange(train.n_users)), scores.mean(axis=1)),
        ("scores for a few users", state.scores(some), scores[some]),
    ):
        agree = asked.shape == wanted.shape and (np.abs(asked - wanted) <= rounding).all()
        require(agree, f"{name} disagrees with the scores of all users {when}")


def reloaded(state: Fitted, restore: Callable[[Arrays], Fitted]) -> Fitted:
    """The state after a trip to the disk, which must leave it as it was."""
    with tempfile.TemporaryDirectory() as folder:
        save_arrays(path := Path(folder, "state"), state.arrays(), {})
        restored = restore(load_arrays(path)[0])
    require_same(restored, state, "a state differs after save and load")
    return restored


@contextmanager
def leaving_untouched(call: str, inputs: Mapping[str, Fitted | Interactions]) -> Iterator[None]:
    """Compare by content, since PyTorch and compiled code can write to a read-only array."""
    before = {name: _content(value) for name, value in inputs.items()}
    yield
    for name, value in inputs.items():
        require(
            _content(value) == before[name],
            f"{call} changed its input `{name}`. Work on a copy: `torch.from_numpy` and "
            "`torch.as_tensor` share the array's memory, and `torch.tensor` copies it.",
        )


def _content(value: Fitted | Interactions) -> str:
    if isinstance(value, Fitted):
        return digest(*value.arrays().values(), all_scores(value))
    return digest(*(getattr(value, name) for name in _DATA_ARRAYS))
