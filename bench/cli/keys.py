"""What the commands that run no sweep share."""

import argparse
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.cli import console
from bench.core.options import fields_of
from bench.runs.config import Choices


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


def plugins_and_device(keys: dict[str, Any]) -> dict[str, Any]:
    """Remove these two keys, and give them as the Python API takes them."""
    return {
        "plugins": keys.pop("plugins", None) or (),
        "device": str(keys.pop("device", Choices.device)),
    }


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each warning as one line."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: console.warn(f"Warning: {message}")
        yield
