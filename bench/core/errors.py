"""The ways a run can stop, each of which the command line reports differently."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The user's options or files are wrong: one message, no traceback, exit status 2."""


class Unsupported(Exception):
    """A method cannot work on this model or data: a `skipped` row with this reason."""


class NumericalError(ArithmeticError):
    """Training or a solve went wrong, and the model must not be used: a `failed` row."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = sorted(known)
    near = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"Known: {', '.join(names) or 'none'}."
    return InputError(f"Unknown {what} {name!r}. {hint}")
