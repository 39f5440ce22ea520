"""What both kinds of updatable state have in common."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from bench import Compaction, Histories, HistoryState, Interactions, Model, Request
from bench.core.arrays import Arrays, Floats, Ints
from bench.models.itemwise.weights import ItemWeights


class Updatable(HistoryState):
    """A large matrix, and the updates to it that are still pending.

    The updates describe the forgotten users, so `arrays` applies them before anything is saved.
    """

    history = "set"
    #: Whether an update gives the very bits of a new fit.
    same_bits: ClassVar[bool]

    def __init__(self, model: Model[Any], shape: tuple[int, int]) -> None:
        self._model, self._shape = model, shape

    @classmethod
    @abstractmethod
    def fit(cls, model: Any, train: Interactions) -> Self:
        """The model's fit, with the matrix."""

    @classmethod
    @abstractmethod
    def restore_for(cls, model: Any, arrays: Arrays) -> Self:
        """The state whose `arrays()` these are."""

    @classmethod
    @abstractmethod
    def memory(cls, train: Interactions) -> int:
        """Roughly the bytes of the matrix."""

    @abstractmethod
    def without(self, request: Request) -> Self | None:
        """The state after a request, or None if a new fit is cheaper."""

    @abstractmethod
    def select_rows(self, kept: Compaction) -> Self:
        """The state without the ids that have no pairs."""

    @abstractmethod
    def weights(self) -> Any:
        """The model's items × items weights."""

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    def scores_given(self, histories: Histories) -> Floats:
        return self._plain.scores_given(histories)

    def candidates_given(self, histories: Histories, items: Ints) -> tuple[Floats, Floats]:
        return self._plain.candidates_given(histories, items)

    @cached_property
    def _plain(self) -> ItemWeights:
        return ItemWeights(self.weights(), self.shape[0])


def changed_rows(request: Request, without: Ints) -> tuple[Any, Floats]:
    """U and S such that XᵀX changes by Uᵀ diag(S) U: the users' old rows, and their new ones.

    The items in `without` are left out of the rows, and so are rows that change nothing.
    """
    train, users = request.train, np.unique(request.pairs.users)
    positions = train.of_users(users)
    own, forgotten = train.take(positions), np.isin(positions, request.positions)
    counted, numbers = ~np.isin(own.items, without), np.searchsorted(users, own.users)
    counted &= np.isin(numbers, numbers[forgotten & counted])
    stays = counted & ~forgotten
    codes, rows = np.unique(
        np.append(numbers[counted], len(users) + numbers[stays]), return_inverse=True
    )
    items = np.append(own.items[counted], own.items[stays])
    matrix = csr_array((np.ones(len(rows), np.int32), (rows, items)), (len(codes), train.n_items))
    return matrix, np.where(codes < len(users), -1, 1)
