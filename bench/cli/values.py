"""The values of one `key=value` override, as they were typed."""

import itertools
import math
import re
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, QuotedString, RangeSweep, ValueType

from bench.core.errors import InputError

#: Quotes, brackets and escapes, which only Hydra's grammar can read.
_GRAMMAR = re.compile(r"""["'()\[\]{}]|\\[,= ]""").search


def values_of(override: Override, most: int) -> list[Any]:
    """One value, or those of a sweep; of a longer sweep than `most`, one more than that."""
    if override.is_interval_sweep() or override.value_type == ValueType.GLOB_CHOICE_SWEEP:
        raise InputError(f"{override.input_line}: list the values, or use `python -m bench tune`.")
    written = (override.input_line or "").partition("=")[2].strip()
    if isinstance(value := override.value(), RangeSweep):
        return _range(value, written, most)
    if override.is_sweep_override():
        swept = itertools.islice(override.sweep_iterator(), most + 1)
        values = [each.text if isinstance(each, QuotedString) else each for each in swept]
        return _as_typed(values, re.sub(r"^choice\((.*)\)$", r"\1", written))
    if isinstance(value, list):
        return [_as_typed(value, written[1:-1])]
    return _as_typed([value], written)


def _as_typed(values: list[Any], written: str) -> list[Any]:
    """Hydra reads 1.10 as 1.1 and drops a doubled backslash, but an option may take text."""
    parts = [part.strip() for part in written.split(",")]
    if _GRAMMAR(written) or len(parts) != len(values):
        return values
    return [
        part if type(value) in (int, float, str) and str(value) != part else value
        for value, part in zip(values, parts, strict=True)
    ]


def _range(given: Any, written: str, most: int) -> list[Any]:
    """What Python's `range` would give. Hydra's takes in the end of a range of floats."""
    inner = re.search(r"range\([^()]*\)", written)
    if "sort" in written and inner:  # Hydra sorts by moving the ends, which changes the values.
        plain: Any = OverridesParser.create().parse_overrides([f"key={inner[0]}"])[0].value()
        return sorted(_range(plain, "", most), reverse=given.step < 0)
    if not given.step or not math.isfinite(count := (given.stop - given.start) / given.step):
        raise InputError(f"{written} needs finite ends, and a step that is not 0.")
    values = [
        given.start + n * given.step for n in range(min(math.ceil(round(count, 9)), most + 1))
    ]
    return [round(value, 14) if isinstance(value, float) else value for value in values]
