"""`python -m bench new method NAME`."""

import argparse
import importlib.util
import keyword
import re
from importlib.resources import files
from pathlib import Path

from jinja2 import Template

from bench.cli import console
from bench.core.errors import InputError
from bench.plugins.registry import Registry


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench new",
        description="Write a working method, NAME.py, and its test into the current folder.",
    )
    parser.add_argument("kind", choices=["method"])
    parser.add_argument("name", metavar="NAME", help="such as my_method")
    name = parser.parse_args(argv).name.lower().replace("-", "_")
    paths = {"method": Path(f"{name}.py"), "test": Path(f"test_{name}.py")}
    if problem := _name_problem(name, list(paths.values())):
        raise InputError(f"Cannot start a method called {name!r}: {problem}. Nothing was written.")
    title = "".join(word.capitalize() for word in name.split("_")) + "Method"
    for template, path in paths.items():
        text = (files("bench.cli") / "templates" / f"{template}.py.jinja").read_text("utf-8")
        with path.open("x", encoding="utf-8") as file:
            file.write(Template(text, keep_trailing_newline=True).render(name=name, title=title))
    console.say(
        f"Wrote {paths['method']} and {paths['test']}. Edit the method, then test and compare it:\n"
        f"\n  python -m pytest {paths['test']}"
        f'\n  python -m bench -m "plugins=[{name}.py]" method={name},ubpr forget_ratio=0.002'
    )
    return 0


def _name_problem(name: str, paths: list[Path]) -> str | None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        return "a name is up to 64 letters, digits and _, and starts with a letter"
    if keyword.iskeyword(name) or name in ("true", "false", "null", "inf", "nan", "conftest"):
        return "that word means something else to Python or on the command line"
    if problem := Registry().name_problem(name):
        return problem
    for path in paths:
        if path.exists() or path.is_symlink():
            return f"{path} exists already"
    if importlib.util.find_spec(name):
        return f"{name}.py would clash with the Python module {name}"
    return None
