"""Tries the user's functions on a little data, before the audit spends its fits on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats, Mask
from bench.core.errors import InputError
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.external.functions import Functions
from bench.models.fitted import Fitted
from bench.models.given import given

_PAIRS, _USERS = 20_000, 50
_MASKED = (
    "scores seems to mask the training items, which would tell the audit whether a pair was "
    "trained on, whatever unlearn does. Return every item's own score."
)


@dataclass(frozen=True)
class Trial:
    #: Whether a seed gives the same scores again, and whether another seed gives them too.
    repeats: bool
    deterministic: bool
    #: The width of the vectors, if there are any.
    dim: int


def tried(functions: Functions, data: Interactions) -> Trial:
    """Raises `InputError`, which names the function and its fault."""
    users = np.argsort(hashing.draw(hashing.key("trial"), data.user_ids.keys))
    users = users[data.user_degrees[users] > 0]
    users = users[: max(_USERS, np.searchsorted(np.cumsum(data.user_degrees[users]), _PAIRS))]
    small, asked = data.take(data.of_users(np.sort(users))), np.sort(users[:_USERS])
    reader = "vectors" if functions.vectors else "recommend" if functions.recommend else "scores"

    def scores_of(state: Fitted) -> Floats:
        with _blaming(reader):
            return np.vstack(
                [found for _, found in given(state, Inputs(small)).score_chunks(asked)]
            )

    with _blaming("fit or vectors" if functions.vectors else "fit"):
        state, *others = (functions.fitted(small, seed) for seed in (0, 0, 1))
    scores, again, reseeded = map(scores_of, (state, *others))
    if functions.scores and _masks(scores, small.matrix()[asked].toarray() > 0):
        raise InputError(_MASKED)
    request = Request(small, np.append(small.of_users(asked[:1]), small.user_starts[asked[-1]]))
    for name in functions.unlearn:
        with _blaming("copy, which makes the model that unlearn may change,"):
            own = functions.copy(vars(state)["own"])
        with _blaming("unlearn" if len(functions.unlearn) == 1 else f"unlearn[{name!r}]"):
            after = functions.deleted(name, own, request, request.retained())
            scores_of(after)
    repeats = np.array_equal(scores, again)
    dim = state.vectors()[0].shape[1] if functions.vectors else 0
    return Trial(repeats, repeats and np.array_equal(scores, reseeded), dim)


def _masks(scores: Floats, own: Mask) -> bool:
    """Whether nearly all users' own items come last, or all share one low value."""
    found = []
    for row, mask in zip(scores, own, strict=True):
        ours, others = row[mask], row[~mask]
        if len(others) and np.ptp(row):
            level = len(ours) > 1 and not np.ptp(ours) and ours[0] < others.max()
            found.append(ours.max() < others.min() or level)
    return bool(found) and np.mean(found) > 0.8


@contextmanager
def _blaming(function: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"After {function}: {error}" if "unlearn" in function else str(error)
        ) from None
    except Exception as error:
        raise InputError(
            f"Your {function} raised {type(error).__name__}: {error}. It was tried on a sample of "
            "the data, in which many users and items have no pairs."
        ) from error
