import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bench


def test_importing_bench_imports_nothing_heavy():
    code = "import sys, bench; dir(bench); print({'numpy', 'hydra', 'torch'} & set(sys.modules))"
    assert run(code) == "set()"


def test_the_api_needs_neither_hydra_nor_pytorch():
    code = "import sys, bench; [getattr(bench, name) for name in dir(bench)]; "
    assert run(code + "print({'hydra', 'omegaconf', 'torch'} & set(sys.modules))") == "set()"


def test_type_checkers_see_the_names_that_python_finds():
    pytest.importorskip("torch")
    declared = {
        (node.module, alias.name)
        for node in ast.walk(ast.parse(Path(bench.__file__).read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.count(".") > 1
        for alias in node.names
    }
    names = [name for group in bench._HOMES.values() for name in group]
    assert declared == {(getattr(bench, name).__module__, name) for name in names}


def run(code):
    root = Path(bench.__file__).parent.parent
    return subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).strip()
