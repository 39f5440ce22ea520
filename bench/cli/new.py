"""`python -m bench new method|model|attack|measure NAME`."""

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

#: For each kind, the words that put the new plugin into a sweep.
_SWEEPS = {
    "method": "method={name},ubpr",
    "model": "model={name},bpr method=retrain",
    "attack": "method=ubpr,local_newton",
    "measure": "method=ubpr,local_newton",
}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench new",
        description="Write a working plugin, NAME.py, and its test into the current folder.",
    )
    parser.add_argument("kind", choices=list(_SWEEPS))
    parser.add_argument("name", metavar="NAME", help="such as my_method")
    args = parser.parse_args(argv)
    kind, name = args.kind, args.name.lower().replace("-", "_")
    code, test = Path(f"{name}.py"), Path(f"test_{name}.py")
    problem = _name_problem(name, [code, test])
    if problem := problem or _column_problem({"measure": name, "attack": f"{name}_auc"}.get(kind)):
        raise InputError(f"Cannot start the {kind} {name!r}: {problem}. Nothing was written.")
    title = "".join(word.capitalize() for word in name.split("_")) + kind.capitalize()
    for template, path in ((kind, code), (f"test_{kind}", test)):
        text = (files("bench.cli") / "templates" / f"{template}.py.jinja").read_text("utf-8")
        with path.open("x", encoding="utf-8") as file:
            file.write(Template(text, keep_trailing_newline=True).render(name=name, title=title))
    console.say(
        f"Wrote {code} and {test}. Edit the {kind}, then test and compare it:\n"
        f"\n  python -m pytest {test}"
        f'\n  python -m bench -m "plugins=[{code}]" {_SWEEPS[kind].format(name=name)}'
        " forget_ratio=0.002"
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


def _column_problem(name: str | None) -> str | None:
    """For the name of the new plugin's column, if it has one."""
    from bench.measures.catalogue import FAMILIES
    from bench.measures.family import Measure

    if name is None:
        return None
    if any(name == measure.name for family in FAMILIES for measure in family.measures):
        return "a built-in measure has that name"
    return Measure(name, name, "forgetting", "higher", "").problem()
