from dataclasses import dataclass
from typing import Literal

import pytest

from bench.core.errors import InputError
from bench.core.options import build, option, with_defaults


@dataclass(frozen=True)
class Sample:
    ratio: float = option(0.5, "a share", above=0, below=1)
    count: int | None = option(None, "a count", at_least=1)
    mode: Literal["fast_way", "slow"] = "slow"
    flag: bool = False


def test_values_are_converted_as_people_write_them():
    values = {"Ratio": "0.02%", "count": "1e3", "mode": "FAST-WAY", "flag": True}
    assert build(Sample, values) == Sample(0.0002, 1000, "fast_way", True)


@pytest.mark.parametrize(
    ("name", "value"),
    [("ratio", v) for v in (0, -1, 1, "nan", float("inf"), "x", None, True, [0.1])]
    + [("count", 0), ("count", 1.5), ("mode", "other"), ("flag", 2)],
)
def test_a_bad_value_names_its_option(name, value):
    with pytest.raises(InputError, match=rf"sample\.{name} must be"):
        build(Sample, {name: value}, "sample")


def test_a_typo_gets_the_nearest_name():
    with pytest.raises(InputError, match=r"Did you mean 'sample\.count'"):
        build(Sample, {"cont": 1}, "sample")


def test_other_defaults_keep_the_bounds():
    kind = with_defaults(Sample, ratio=0.1)
    assert build(kind, {}).ratio == 0.1
    with pytest.raises(InputError, match="below 1"):
        build(kind, {"ratio": 2})
