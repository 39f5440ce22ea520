"""What earlier releases stored and promised, as `write_fixtures.py` recorded it."""

import dataclasses
import importlib.util
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import bench
from bench.cli.main import main
from bench.models.svd.release import Release
from bench.registry import Registry
from bench.runs.store import Store
from tests.releases.write_fixtures import SCORER, members

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/about.json"))
SAVED = [path for release in RELEASES for path in sorted(release.glob("recommenders/*"))]
HAS_TORCH = importlib.util.find_spec("torch") is not None


def read(release, name):
    return json.loads((release / f"{name}.json").read_text("utf-8"))


def holds(new, old):
    """Whether `new` has all that `old` has, with the same values."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def sweep(release, tmp_path):
    return shutil.copytree(release / "sweep", tmp_path / "sweep")


def test_every_field_of_every_record_is_read(sweep):
    stored = Store(sweep).load()
    files = [json.loads(path.read_bytes()) for path in sweep.glob("runs/*.json")]
    assert not stored.damaged and len(stored.records) == len(files) > 0
    by_id = {record.id: record.to_json() for record in stored.records}
    for old in files:
        del old["format"], old["digest"]
        assert holds(by_id[old["id"]], old)


def test_the_report_keeps_every_column_and_value(release, sweep):
    assert main(["report", str(sweep)]) == 0
    old, new = (pd.read_csv(folder / "results.csv") for folder in (release / "sweep", sweep))
    pd.testing.assert_frame_equal(new[old.columns], old)
    assert "SISA" in (sweep / "report.html").read_text("utf-8")


def test_the_stored_sweep_passes_its_gate(release, sweep):
    assert main(["check", str(sweep), "--baseline", str(release / "baseline.json")]) == 0


def test_running_the_sweep_again_replaces_its_rows_and_passes_the_old_gate(release, sweep):
    before = len(Store(sweep).load().records)
    assert main([*read(release, "about")["sweep"], f"out={sweep}"]) == 0
    assert len(Store(sweep).load().records) == before
    assert main(["check", str(sweep), "--baseline", str(release / "baseline.json")]) == 0


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_saved_recommender_scores_and_serves_a_further_request(path):
    if path.stem in ("graph", "scorer") and not HAS_TORCH:
        pytest.skip("needs PyTorch")
    release = path.parent.parent
    expected, pair = load_file(release / "scores.safetensors"), read(release, "about")
    saved = bench.load(path, plugins=[SCORER] * (path.stem == "scorer"))
    further = saved.unlearn(pairs=[pair["further_request"]["pair"]])
    assert len(further.data) == len(saved.data) - 1
    for stage, recommender in (("saved", saved), ("further", further)):
        scores = recommender.fitted.scores(np.arange(8))
        np.testing.assert_allclose(scores, expected[f"{path.stem}.{stage}"], rtol=1e-3, atol=1e-5)


def test_an_svd_release_opens_and_takes_a_further_batch(release):
    expected = load_file(release / "svd_matrices.safetensors")
    saved = Release.load(release / "svd_release.safetensors")
    np.testing.assert_allclose(saved.matrix(), expected["saved"])
    np.testing.assert_allclose(saved.add_users(expected["batch"]).matrix(), expected["grown"])


def test_every_public_name_imports_with_its_members_and_parameters(release):
    pytest.importorskip("torch")
    for target, old in read(release, "names").items():
        new = members(*target.split(":"))
        for member, parameters in old.items():
            assert member in new, f"{target} has lost {member}"
            # A keyword may be added before `**keys`, which stays last.
            last = parameters[-1:] == new[member][-1:] == ["keys"]
            kept = parameters[:-1] if last else parameters
            assert new[member][: len(kept)] == kept, f"{target} {member}"


def test_every_option_keeps_its_default(release):
    pytest.importorskip("torch")
    registry = Registry()
    for name, old in read(release, "defaults").items():
        new = {f.name: f.default for f in dataclasses.fields(registry.find(name).load().Options)}
        assert json.loads(json.dumps({key: new[key] for key in old})) == old, name


@pytest.mark.parametrize("method", ["sisa", "ifru"])
def test_a_copied_method_runs_as_an_outside_plugin(release, method, tmp_path):
    source = (release / "plugins" / f"{method}.py.txt").read_text("utf-8")
    plugin = tmp_path / "copied.py"
    plugin.write_text(source.replace(f'name = "{method}"', 'name = "copied"'), "utf-8")
    size = {"users": 100, "items": 150, "interactions": 2000}
    table = bench.compare(
        method=[method, "copied"], plugins=[plugin], synthetic=size, forget_ratio=0.01
    ).set_index("method")
    assert (table["status"] == "ok").all()
    measures = ["ndcg@10", "twin_gap_closed", "pnpr"]
    assert table.loc["copied", measures].tolist() == table.loc[method, measures].tolist()
