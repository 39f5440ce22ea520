"""The one parser of `key=value`, for sweeps and for the other commands: Hydra's grammar."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, RangeSweep, ValueType
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bench.core.errors import InputError
from bench.runs.config import flattened

#: Quotes, brackets and escapes, which only Hydra's grammar can read.
_GRAMMAR = re.compile(r"""["'()\[\]{}]|\\[,= ]""").search
QUOTING = "Text with commas or brackets needs quotes inside quotes, as in \"file.path='a,b.csv'\"."
_MOST_FILTERED = 100_000


def parse_keys(words: Sequence[str], section: str = "") -> dict[str, Any]:
    """For a command that runs no sweep: each key, without `section.` before it, and its value."""
    keys: dict[str, Any] = {}
    for word in words:
        written = word.partition("=")[2]
        # Nothing can be swept here, so a comma is part of the text.
        text = "," in written and not written.startswith(("[", "{", "'", '"'))
        override = parse(word.removesuffix(written) + _quoted(written) if text else word)
        if override.is_sweep_override():
            raise InputError(f"{word}: this command takes one value for each key.")
        keys |= flattened({override.key_or_group: swept(override, 1)[0]})
    return {key.removeprefix(f"{section}."): value for key, value in resolved(keys).items()}


def parse_filters(words: Sequence[str]) -> list[tuple[str, list[Any]]]:
    """Each key with the values that a sweep would give it."""
    return [(each.key_or_group, swept(each, _MOST_FILTERED)) for each in map(parse, words)]


def parse(line: str) -> Override:
    """Raises `InputError` for what is no `key=value`."""
    key, equals, value = line.partition("=")
    if not equals and not line.startswith("~"):
        raise InputError(
            f"Expected key=value, such as seed=1, and got {line!r}. See python -m bench --help."
        )
    if not key or _parsed(f"{key}=text") is None:
        raise InputError(f"{key!r} is not the name of an option, in {line!r}.")
    # Paths and ids often hold what the grammar refuses: brackets, accents, semicolons.
    override = _parsed(line) or _parsed(f"{key}={_with_quotes(value)}")
    if override is None:
        raise InputError(f"{line!r} cannot be read. {QUOTING}")
    return override


def _parsed(line: str) -> Override | None:
    try:
        return OverridesParser.create().parse_overrides([line])[0]
    except HydraException:
        return None


def _with_quotes(value: str) -> str:
    """The text, or each member of a plain list or sweep, as a quoted string."""
    if value.startswith("[") and value.endswith("]"):
        return f"[{_with_quotes(value[1:-1])}]"
    parts = [part.strip() for part in value.split(",")]
    unpaired = any(part.count(a) != part.count(b) for part in parts for a, b in ("()", "[]", "{}"))
    if len(parts) > 1 and (unpaired or not all(parts)):
        return value
    if any(part.startswith(("'", '"')) for part in parts):
        return value
    return ",".join(map(_quoted, parts))


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def resolved(flat: dict[str, Any]) -> dict[str, Any]:
    """With interpolations such as ${seed} and ${oc.env:HOME} filled in."""
    if not any("${" in str(value) for value in flat.values()):
        return flat
    nested = OmegaConf.create()
    try:
        for key, value in flat.items():
            OmegaConf.update(nested, key, value)
        resolved: Any = OmegaConf.to_container(nested, resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(
            f"{error.full_key}: {str(error).splitlines()[0]}. "
            "In a value, ${ refers to another key; write \\${ for the characters themselves."
        ) from None
    return flattened(resolved)


def swept(override: Override, most: int) -> list[Any]:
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
