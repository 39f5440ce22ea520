"""A bound on a measure, such as `ndcg@10>=0.04`, as `check` and `tune` take it."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

from bench.core.errors import InputError
from bench.core.options import canonical

_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_BOUND = re.compile(r"\s*([\w@-]+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


@dataclass(frozen=True)
class Requirement:
    measure: str
    sign: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        if not (found := _BOUND.fullmatch(text)):
            raise InputError(
                "--require takes a measure, >= or <=, and a number, in quotes so that the shell "
                f"leaves it alone, as in 'ndcg@10>=0.04'; got {text!r}."
            )
        return cls(canonical(found[1]), found[2], float(found[3]))

    def holds(self, measures: Mapping[str, float]) -> bool:
        """A measure without a value keeps no bound."""
        return self.measure in measures and _SIGNS[self.sign](measures[self.measure], self.limit)
