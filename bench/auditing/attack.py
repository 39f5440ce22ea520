"""The contract of an attack."""

from abc import ABC, abstractmethod
from typing import ClassVar

from bench.auditing.design import Target
from bench.auditing.probe import Probe
from bench.core.arrays import Floats
from bench.core.plugin import OptionsT, Plugin


class Attack(Plugin[OptionsT], ABC):
    """Turns one model into a few numbers for each forgotten pair, its *features*.

    The audit learns from the pool's other models how each feature differs between a model that
    unlearned the pair and one that never saw it. The attack gets the column `NAME_auc`, and counts
    towards the verdict.
    """

    #: The most pairs that it is asked about. A larger request is sampled.
    most_pairs: ClassVar[int] = 20_000
    #: Whether the two kinds of model may differ in a feature's variance, and not only in its mean.
    two_variances: ClassVar[bool] = False
    #: Whether it is so slow that only `audit=full` runs it.
    slow: ClassVar[bool] = False
    #: False if the order of a user's best items is all that it reads.
    needs_scores: ClassVar[bool] = True

    def prepare(self, target: Target) -> None:
        """Compute, and keep on `self`, what is the same for every model."""

    @abstractmethod
    def features(self, probe: Probe) -> Floats:
        """An array with one value, or one row of values, for each pair of `probe.target.pairs`.

        Raises:
            Unsupported: If the attack does not apply. The message says why.
        """
