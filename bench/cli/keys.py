"""The `key=value` arguments of the commands that run no sweep."""

import argparse
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.cli import console
from bench.core.errors import InputError
from bench.core.options import canonical, fields_of

_WORDS = {"true": True, "false": False, "null": None}


def key_parser(command: str, description: str, epilog: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"python -m bench {command}",
        description=description,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def options_help(kind: type[Any], *without: str) -> str:
    """A line for each option of a file's form."""
    fields = (field for field in fields_of(kind) if field.name not in without)
    return "\n".join(f"  {f'{kind.section}.{f.name}':<21} {f.metadata['doc']}" for f in fields)


def parse_keys(words: list[str], section: str = "") -> dict[str, Any]:
    """Each key, without `section.` before it, and its value. Options convert text to numbers."""
    keys = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            raise InputError(f"Expected key=value, such as file.user=customer, and got {word!r}.")
        keys[canonical(key.lstrip("+")).removeprefix(f"{section}.")] = _value(value)
    return keys


def plugins_and_device(keys: dict[str, Any]) -> dict[str, Any]:
    """Remove these two keys, and give them as the Python API takes them."""
    return {"plugins": keys.pop("plugins", None) or (), "device": str(keys.pop("device", "cpu"))}


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each warning as one line."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: console.warn(f"Warning: {message}")
        yield


def _value(text: str) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if text.startswith("[") and text.endswith("]"):
        return [_value(part.strip()) for part in text[1:-1].split(",") if part.strip()]
    if text.isascii() and text.isdecimal() and str(int(text)) == text:
        return int(text)
    return _WORDS.get(text.lower(), text)
