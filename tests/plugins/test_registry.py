import dataclasses
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal

import pytest

import bench
from bench.core.options import build, declaration_problem
from bench.plugins.registry import BUILT_IN, BrokenPlugin, Registry

BUILT_INS = [entry for entry in Registry().entries() if entry.origin == BUILT_IN]


def method(name, **attributes):
    return type("Mine", (bench.Method,), {"name": name, "unlearn": print, **attributes})


@pytest.mark.parametrize("entry", BUILT_INS, ids=lambda entry: entry.name)
def test_built_in_plugins_keep_the_rules_for_outside_ones(entry):
    try:
        plugin = entry.load()
    except BrokenPlugin:
        pytest.importorskip("torch")
        raise
    assert declaration_problem(plugin.Options) is None
    assert entry.summary


def test_no_built_in_plugin_is_left_out():
    assert [problem for problem in Registry().problems if f"({BUILT_IN}) is left" in problem] == []


def test_finding_plugins_imports_none():
    code = (
        "import sys; from bench.plugins.registry import Registry; assert Registry().find('sisa'); "
        "print([m for m in sys.modules if m.startswith(('bench.methods', 'numba', 'torch'))])"
    )
    root = Path(bench.__file__).parent.parent
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b"[]"


def test_names_ignore_case_and_dashes_and_near_ones_are_suggested():
    assert Registry().entry("dataset", "ML_1M").name == "ml-1m"
    with pytest.raises(bench.InputError, match="Did you mean 'sisa'"):
        Registry().entry("method", "sissa")
    with pytest.raises(bench.InputError, match="Unknown method 'bpr'"):
        Registry().entry("method", "bpr")


@pytest.mark.parametrize("name", ["measures", "hydra", "a.b", "a b", "", 3])
def test_a_class_with_a_reserved_or_bad_name_is_refused(name):
    with pytest.raises(bench.InputError, match="`name`"):
        Registry(classes=[method(name)])


def test_a_class_may_be_given_twice_or_be_built_in():
    mine, sisa = method("mine"), Registry().load("method", "sisa")
    assert Registry(classes=[mine, sisa, mine]).load("method", "mine") is mine


@pytest.mark.parametrize(
    ("hint", "default", "message"),
    [
        (Path, Path("a"), "gives x the type"),
        (dict[str, int], dataclasses.field(default_factory=dict), "gives x the type"),
        (tuple, (), "gives x the type"),
        (tuple[int, str], (1, "a"), "gives x the type"),
        ("Undefined", 1, "Undefined"),
        (int, None, "x must be a whole number"),
        (float, bench.option(0.0, "", above=0), "above 0"),
        (Any, print, "bad type or default"),
    ],
)
def test_options_that_cannot_be_set_or_stored_are_refused(hint, default, message):
    options = dataclasses.make_dataclass("Options", [("x", hint, default)])
    with pytest.raises(BrokenPlugin, match=f"'mine'.*{message}"):
        Registry(classes=[method("mine", Options=options)]).load("method", "mine")


def test_options_of_every_allowed_type_pass():
    @dataclasses.dataclass
    class Options:
        required: int
        kind: Literal["a", "b"] | None = None
        sizes: tuple[int, ...] = (1, 2)
        names: list[str] = dataclasses.field(default_factory=list)

    assert declaration_problem(Options) is None
    assert build(Options, {"required": 1}).names is not build(Options, {"required": 1}).names


def test_a_subclass_that_forgets_the_decorator_is_told():
    class Options(bench.EditOptions):
        rate: float = bench.option(0.1, "")

    assert declaration_problem(Options) == "lacks its own @dataclass"


def test_a_check_in_post_init_is_bad_input():
    @dataclasses.dataclass
    class Options:
        size: int = 2

        def __post_init__(self):
            if self.size % 2:
                raise ValueError("size must be even")

    with pytest.raises(bench.InputError, match=r"mine.*size must be even"):
        build(Options, {"size": 3}, "mine")


def test_a_users_plugin_wins_a_built_in_name_with_a_warning(tmp_path):
    class Mine(Registry().load("method", "finetune")):
        name = "scrub"

    (path := tmp_path / "mine.py").write_text(
        "from bench.methods.finetune import Finetune\nclass Mine(Finetune):\n    name = 'ubpr'\n"
    )
    registry = Registry([path], [Mine])
    assert registry.load("method", "scrub") is Mine
    assert sum("replaces the built-in method" in line for line in registry.problems) == 2
    assert registry.find("ubpr").origin == "mine.py"
