"""Terminal output. Markup is off, so that users' text stays text."""

from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(message: object) -> None:
    """One line of results, unwrapped so that a path in it can be copied."""
    out.print(str(message), soft_wrap=True)


def warn(message: object) -> None:
    """One line on standard error."""
    err.print(str(message), soft_wrap=True)
