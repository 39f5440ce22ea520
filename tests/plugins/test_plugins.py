"""Plugins as users bring them: in files and by entry point, sound, broken and edited."""

import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.cli.main import main
from bench.plugins.registry import Registry
from bench.plugins.source import run_code
from bench.runs.plan import NOT_RUN, plan_sweep
from bench.runs.scenario import Workbench
from bench.testing import check_method

ROOT = Path(__file__).parents[2]
SIZE = {"users": 100, "items": 150, "interactions": 2000}
QUICK = {
    "audit": "basic",
    "synthetic": SIZE,
    "bpr": {"dim": 16},
    "forget_ratio": 0.01,
    "threads": 1,
}
WORDS = [*(f"synthetic.{k}={v}" for k, v in SIZE.items()), "forget_ratio=0.01", "threads=1"]
WORDS.insert(0, "audit=basic")
HEAD = "from dataclasses import dataclass\nimport bench\n"
#: Goes the share `SHARE` of the way to the twin, which `twin_gap_closed` then shows.
PART_WAY = """
@dataclass(frozen=True)
class Options:
    scale: float = bench.option(1.0, "multiplies the share", above=0)

class PartWay(bench.Method):
    "Goes part of the way."
    name = "part_way"
    label = "PartWay"
    Options = Options

    def unlearn(self, fitted, request, retained):
        share = SHARE * self.options.scale
        both = zip(fitted.vectors(), self.model.fit(retained).vectors())
        return bench.Factors(*(old + share * (new - old) for old, new in both))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(HEAD + textwrap.dedent(text))
    return name


def declare(**groups):
    """What installing a package leaves: its entry points, on the path."""
    Path("site/mine-1.dist-info").mkdir(parents=True)
    Path("site/mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    text = "".join(f"[bench.{group}]\n{points}\n" for group, points in groups.items())
    Path("site/mine-1.dist-info/entry_points.txt").write_text(text)
    sys.path.append(str(Path("site").absolute()))


def command(*words, path=()):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *path])}
    return subprocess.run(
        [sys.executable, "-m", *words], capture_output=True, text=True, env=variables
    )


def test_under_joblib_plugins_are_swept_reported_and_fail_alone():
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    write("part_way.py", "SHARE = 1" + PART_WAY)
    write("site/packaged.py", "SHARE = 0.25" + PART_WAY.replace("part_way", "packaged"))
    declare(methods="packaged = packaged:PartWay\nabsent = nowhere:Method")
    done = command(
        *("bench", "-m", "plugins=[part_way.py]", "method=part_way,packaged,absent", *WORDS),
        *("part_way.scale=0.5,1", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "out=out"),
        path=["site"],
    )
    assert done.returncode == 1, done.stderr
    assert "'absent' (package mine) cannot be loaded" in done.stdout + done.stderr
    results = pd.read_csv("out/results.csv").query("status == 'ok'")
    closed = sorted(results["twin_gap_closed"])
    assert closed == pytest.approx([0, 0.25, 0.5, 1, 1], abs=0.05)
    # Each table and figure has its numbers beside it.
    shown = [*Path("out/tables").glob("*.csv"), *Path("out/figures").glob("*.csv")]
    assert {"utility", "runtime", "ndcg", "tsne"} <= {path.name.split("_")[0] for path in shown}
    assert [path.name for path in shown if "PartWay" not in path.read_text("utf-8")] == []


def test_options_are_listed_and_typos_stop_the_sweep(capsys):
    write("part_way.py", "SHARE = 1" + PART_WAY)
    assert main(["list", "part_way", "plugins=[part_way.py]"]) == 0
    assert "part_way.scale=1.0" in capsys.readouterr().out
    for word, told in {
        "part_way.scal=2": "'part_way.scale'?",
        "part_way.scale=0": "above 0",
    }.items():
        assert main(["plugins=[part_way.py]", "method=part_way", word]) == 2
        assert told in capsys.readouterr().err
    assert main(["plugins=[absent.py]"]) == 2
    assert not Path("results").exists()


METHOD = """
class Broken(bench.Method):
    name = "broken"
    def unlearn(self, fitted, request, retained): return fitted
"""
FAULTS = {
    "import": ("import no_such_library" + METHOD, "No module named 'no_such_library'"),
    "exit": ("raise SystemExit(3)" + METHOD, "SystemExit"),
    "syntax": (METHOD + "    def (", "SyntaxError"),
    "imported syntax": ("import garbled" + METHOD, "SyntaxError"),
    "abstract": (METHOD.replace("def unlearn", "def unlern"), "lacks unlearn"),
    "no dataclass": (METHOD + "    class Options: x = 1", "not a dataclass"),
    "mutable": (METHOD + "    @dataclass\n    class Options: x: list = []", "mutable default"),
    "odd type": (METHOD + "    @dataclass\n    class Options: x: complex = 1j", "complex"),
    "edit options": (
        METHOD.replace("Method", "EditingMethod").replace("unlearn", "edit")
        + "    Options = bench.NoOptions",
        "must subclass EditOptions",
    ),
    "init": (METHOD + "    def __init__(self): pass", "TypeError"),
    "check": (METHOD + "    def check(self, train): 1 / 0", "ZeroDivisionError"),
    "own model": (METHOD + "    own_model = 'nothing'", "'nothing' does not exist"),
    "result": (METHOD.replace("return fitted", "pass"), "must return a fitted state"),
}


@pytest.mark.filterwarnings("ignore:.*(broken|cannot be loaded)")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_method_fails_alone_and_by_name(fault):
    source, told = FAULTS[fault]
    write("garbled.py", "def (")
    results = bench.compare(method="broken", plugins=write("file.py", source), **QUICK)
    assert results["status"].tolist() == ["ok", "ok", "failed"]
    assert "broken" in results["reason"][2] and told in results["reason"][2]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("Model", "def fit(self, train): ...\n    def check(self, train): 1 / 0"),
        ("Model", "def fit(self, train: ..."),
        ("Dataset", "def load(self, folders): 1 / 0"),
        ("Dataset", "def load(self, folders): return None"),
        ("Dataset", "def load(self, folders: ..."),
    ],
)
def test_a_broken_model_or_data_set_fails_only_its_own_runs(kind, body):
    write("file.py", f"class Broken(bench.{kind}):\n    name = 'broken'\n    {body}")
    configs = [{kind.lower(): "broken"}, {f"synthetic.{k}": v for k, v in SIZE.items()}]
    plan = plan_sweep(configs, Workbench(Registry(["file.py"]), bench.Folders.choose()))
    for run in plan.runs:
        uses_it = "broken" in (run.spec.model, run.spec.dataset)
        assert "'broken'" in run.reason if uses_it else run.reason == NOT_RUN
    assert len(plan.runs) == 6


def test_a_name_clash_leaves_out_only_that_plugin():
    write("file.py", METHOD.replace("Broken", "Other") + METHOD.replace("broken", "BROKEN"))
    registry = Registry(["file.py", "./file.py"])
    assert len(registry.problems) == 1 and "'BROKEN' (file.py) is left out" in registry.problems[0]
    assert registry.load("method", "broken").__name__ == "Other"


def test_list_marks_what_is_broken(capsys):
    write("site/packaged.py", METHOD)
    declare(methods="misnamed = packaged:Broken", models="no_class = packaged:bench")
    assert main(["list", "methods", "models"]) == 0
    listing = " ".join(capsys.readouterr().out.split())
    assert "must set name = 'misnamed'" in listing and "not a subclass of Model" in listing


@pytest.mark.parametrize(
    ("imports", "edited"),
    [
        ("", "plugin/part_way.py"),
        ("from share import SHARE", "plugin/share.py"),
        ("from parts.deep import SHARE", "plugin/parts/__init__.py"),
        ("from far import SHARE", "elsewhere/far.py"),
    ],
)
def test_an_edit_never_gets_a_stale_result(imports, edited, monkeypatch):
    monkeypatch.setattr("bench.report.build.write_report", lambda *_: None)
    sys.path.append(str(Path("elsewhere").absolute()))
    write("plugin/part_way.py", imports + PART_WAY)
    write("plugin/parts/deep.py", "from . import SHARE")
    seconds = []
    for share in (0.2, 0.8, 0.8):  # The same length, within the same second.
        write(edited, f"SHARE = {share}" + ("" if imports else PART_WAY))
        os.utime(edited, (1e9, 1e9))
        last = bench.compare(method="part_way", plugins="plugin/part_way.py", out="out", **QUICK)
        assert last["twin_gap_closed"][2] == pytest.approx(share, abs=0.05)
        seconds.append(last["unlearn_seconds"][2])
    assert seconds[1] == seconds[2], "unchanged code was run again"


def test_two_plugins_each_get_the_file_beside_them():
    for name in "ab":
        write(f"{name}/shared.py", f"LABEL = {name!r}")
        write(
            f"{name}/plugin.py",
            f"import shared{METHOD.replace('broken', name)}    label = shared.LABEL",
        )
    registry = Registry(["a/plugin.py", "b/plugin.py"])
    assert [registry.load("method", name).title() for name in "ab"] == ["a", "b"]


def test_an_installed_package_counts_by_its_own_files():
    write("site-packages/mine/__init__.py", "")
    write("site-packages/mine/method.py", "import library, mine.part" + METHOD)
    write("site-packages/library.py", "")
    code = (
        "import sys; sys.path.append('site-packages'); from mine.method import Broken; "
        "from bench.plugins.source import run_code; print(run_code(Broken))"
    )
    digests = []
    for text in ("x = 1", "x = 1", "x = 2"):
        write("site-packages/mine/part.py", text)
        digests.append(subprocess.check_output([sys.executable, "-B", "-c", code]))
    assert digests[0] == digests[1] != digests[2]


def test_a_package_edited_after_its_import_leaves_nothing_for_the_new_code(monkeypatch):
    write("site/packaged.py", METHOD)
    declare(methods="broken = packaged:Broken")
    in_memory = Registry().load("method", "broken")
    write("site/packaged.py", METHOD + "    exact = True")
    old = run_code(in_memory)
    del sys.modules["packaged"]
    monkeypatch.setattr(bench, "IMPORTED_AT", float("inf"))  # As in a later process.
    assert run_code(Registry().load("method", "broken")) != old


def test_a_new_method_conforms_and_forgets(capsys):
    assert main(["new", "method", "My-Method"]) == 0
    assert "python -m pytest test_my_method.py" in capsys.readouterr().out
    check_method(Registry(["my_method.py"]).load("method", "my_method"))
    keys = {"audit": "basic", "model": ["bpr", "wmf"], "forget_ratio": 0.002}
    results = bench.compare(method="my_method", plugins=["my_method.py"], **keys)
    assert (results.query("method == 'my_method'")["twin_gap_closed"] > 0.2).tolist() == [True] * 2


@pytest.mark.parametrize(
    ("kind", "column"), [("model", "ndcg@10"), ("measure", "mine"), ("attack", "mine_auc")]
)
def test_a_new_plugin_passes_its_test_and_runs_as_told(kind, column, capsys):
    assert main(["new", kind, "mine"]) == 0
    test, sweep = (shlex.split(line)[2:] for line in capsys.readouterr().out.splitlines()[-2:])
    done = command(*test)
    assert done.returncode == 0, done.stdout
    assert main([*sweep[1:], *WORDS[kind == "attack" : 4], "measures.models=4", "out=out"]) == 0
    results = pd.read_csv("out/results.csv")
    assert (results[column] > 0).all() and (kind != "model" or "mine" in set(results["model"]))


@pytest.mark.parametrize("name", ["speedup", "status"])
def test_a_new_measure_cannot_take_the_name_of_a_column(name):
    assert main(["new", "measure", name]) == 2 and not list(Path().iterdir())


@pytest.mark.parametrize(
    "name",
    ["ubpr", "bpr", "measures", "class", "null", "numpy", "json", "9a", "../up", "a.py", "kept"],
)
def test_new_refuses_bad_and_taken_names_and_writes_nothing(name, capsys):
    Path("test_kept.py").write_text("mine")
    assert main(["new", "method", name]) == 2
    assert name in capsys.readouterr().err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"test_kept.py": "mine"}
