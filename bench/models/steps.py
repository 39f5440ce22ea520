"""Training as a list of steps, for methods that follow a deletion through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from bench.core.arrays import Floats, Ints
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted

#: Is called with the number of epochs done, the side (0 for users, 1 for items), that side's
#: padded table in some order, and the row that each line of it stands for. After the first call,
#: rows without pairs are left out.
Watcher = Callable[[int, int, Floats, Ints], None]
#: The columns of a changed triple. Its round is an index into the flattened `rates`, and its sign
#: is −1 if the triple goes, and +1 if it comes.
USER, POSITIVE, NEGATIVE, ROUND, SIGN = range(5)


class TrainingSteps(ABC):
    """Plain SGD on BPR's triples, with dot products of two tables as scores."""

    #: The L2 weight on each vector of a triple.
    reg: float
    #: The triples per pair in an epoch.
    negatives: int

    @abstractmethod
    def rates(self) -> Floats:
        """The learning rates, of shape (epochs, rounds in an epoch)."""

    @abstractmethod
    def fit(self, train: Interactions, watch: Watcher) -> Fitted:
        """The model's own fit. It shows its tables before the first epoch and after each one."""

    @abstractmethod
    def changes(self, request: Request) -> Ints:
        """The requesters' triples that differ after the request, epoch by epoch."""
