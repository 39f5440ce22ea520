"""What the audit's measures may ask of one method's pool of models."""

from abc import ABC, abstractmethod
from typing import Any, TypedDict

from bench.auditing.attack import Attack
from bench.auditing.design import Design
from bench.auditing.likelihood import Evidence, weigh
from bench.core.arrays import Floats
from bench.models.fitted import Fitted


class ModelFacts(TypedDict):
    """What is noted of each model while it is unlearned."""

    #: For how many points of the queue, from the first, it equals the method's own fit.
    exact_points: int
    #: The median time of a request, and the mean number of pairs in one.
    seconds: float
    pairs: float
    #: The size of its last state over that of the method's own fit; only for the first seed.
    size: float


class Pool(ABC):
    """The models are made when they are first asked for, and what is read from them is cached."""

    design: Design
    #: The attacks of this audit.
    attacks: list[Attack[Any]]

    def __init__(self) -> None:
        self._evidence: dict[tuple[str, int], Evidence] = {}

    @property
    @abstractmethod
    def seeds(self) -> int:
        """As many as were asked for; or 1, if the method is declared exact and proves so."""

    @property
    @abstractmethod
    def control(self) -> "Pool":
        """The same pool for `bench.auditing.control`."""

    @abstractmethod
    def facts(self, number: int) -> list[ModelFacts]:
        """Of this seed's two models."""

    @abstractmethod
    def features(self, attack: Attack[Any], served: int, number: int) -> Floats:
        """One seed's, of shape (2, pairs, k). Raises `Unsupported` if the attack does not apply."""

    @abstractmethod
    def features_of(self, attack: Attack[Any], served: int, state: Fitted) -> Floats:
        """Those of a state from outside the pool, of shape (pairs, k)."""

    @abstractmethod
    def centred(self, kind: str) -> Floats:
        """Centred scores of some `forgotten` or `retained` pairs, as (2, seeds, pairs)."""

    @abstractmethod
    def retrained(self, seeds: int) -> Floats:
        """Those of the same forgotten pairs under the method's fits on the retained data."""

    def evidence(self, attack: Attack[Any], served: int) -> Evidence:
        """Once so many requests are served. Raises `Unsupported` if the attack does not apply."""
        if (key := (attack.name, served)) not in self._evidence:
            self._evidence[key] = weigh(
                lambda number: self.features(attack, served, number if self.seeds > 1 else 0),
                max(self.seeds, 4),
                self.design.target(served, attack.most_pairs).units,
                attack.two_variances,
            )
        return self._evidence[key]
