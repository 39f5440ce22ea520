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


def test_every_name_that_type_checkers_see_is_found():
    pytest.importorskip("torch")
    stub = ast.parse(Path(bench.__file__).with_suffix(".pyi").read_bytes())
    names = [
        one.name for line in stub.body if isinstance(line, ast.ImportFrom) for one in line.names
    ]
    assert "compare" in names and all(hasattr(bench, name) for name in names)


def run(code):
    root = Path(bench.__file__).parent.parent
    return subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).strip()
