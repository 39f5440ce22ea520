from functools import partial
from pathlib import Path

import pytest
import yaml

from bench.cli.composing import compose_sweep
from bench.cli.main import main
from bench.plugins.registry import Registry
from bench.runs.config import Config
from bench.runs.scenario import Workbench
from bench.runs.tuning import Protocol

SMALL = ["synthetic.users=300", "synthetic.items=300", "synthetic.interactions=12000", "--seeds=1"]
BY_TWIN = ["--maximise=twin_gap_closed,neighbour_gap_closed", "--min-speedup=0"]
PLUGIN = """
from dataclasses import dataclass
from bench.unlearning.method import Method
from bench.models.fitted import Factors
from bench.core.options import Range, option

@dataclass
class BlendOptions:
    share: float = option(0.1, "of the way to the retrained model", tune=Range(0, 2))

class Blend(Method):
    name = "blend"
    Options = BlendOptions

    def unlearn(self, fitted, request, retained):
        tables = zip(fitted.vectors(), self.model.fit(retained).vectors())
        return Factors(*(a + self.options.share * (b - a) for a, b in tables))
"""


@pytest.fixture
def tune(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "blend.py").write_text(PLUGIN)
    return lambda *more: main(
        ["tune", "plugins=[blend.py]", "method=blend", "forget_ratio=0.01", *SMALL, *BY_TWIN, *more]
    )


def test_it_finds_a_planted_optimum_without_test_data_and_writes_a_preset(tune, monkeypatch):
    specs, scenario = [], Workbench.scenario
    monkeypatch.setattr(
        Workbench, "scenario", lambda self, spec: specs.append(spec) or scenario(self, spec)
    )
    assert tune("--trials=25", "--quality=0.2") == 0
    assert {(spec.evaluate_on, spec.seed) for spec in specs} == {("valid", 100)}
    preset = yaml.safe_load(Path("tuned/blend/bpr-synthetic.yaml").read_text())
    assert preset["blend"]["share"] == pytest.approx(1, abs=0.1)
    assert tune("--trials=1") == 2  # The preset is not overwritten unasked.


def test_bounds_decide_the_winner(tune, tmp_path):
    assert (
        tune(
            "--trials=30",
            "--quality=0.2",
            "--require=influence_removed<=0.6",
            "--write=experiment/p.yaml",
        )
        == 0
    )
    (config,) = compose_sweep(["experiment=p"], False, ".").configs
    assert 0.3 < config["blend.share"] < 0.62
    assert tune("--trials=2", "--min-speedup=1e9") == 1
    assert not (tmp_path / "tuned").exists()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("seed=0", "seeds of its own"),
        ("evaluate_on=test", "validation data"),
        ("method=retrain", "no option left"),
        ("blend.share=1", "no option left"),
        ("method=ubpr,scif", "one value for method"),
        ("--require=speedup=2", "--require takes a measure"),
        ("--protocol", "takes no --seeds"),
        ("--require=speed>=1", "Did you mean 'speedup'"),
    ],
)
def test_bad_input_is_refused(tune, capsys, word, message):
    assert tune(word) == 2
    assert message in capsys.readouterr().err


def test_the_protocol_minimises_the_score_shift_and_feeds_tuned_true(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "blend.py").write_text(PLUGIN)
    monkeypatch.setattr("bench.cli.tune.Protocol", partial(Protocol, trials=8, seeds=1))
    # The planted method retrains, so it cannot keep the protocol's bound on speed.
    monkeypatch.setattr(Protocol, "bounds", [])
    keys = ["plugins=[blend.py]", "method=blend", "forget_ratio=0.01", "bpr.dim=16", *SMALL[:3]]
    assert main(["tune", "--protocol", *keys, "--trials=99"]) == 2
    assert "the same for every method" in capsys.readouterr().err
    assert main(["tune", "--protocol", *keys]) == 0
    spec = Config({"method": "blend", "tuned": True}, Registry(["blend.py"])).spec("leave_one")
    assert spec.section("blend")["share"] == pytest.approx(1, abs=0.25)


def test_a_short_protocol_on_another_model_than_the_tuned_one_serves_that_model_alone(
    tune, tmp_path, monkeypatch
):
    (tmp_path / "tuned/bpr").mkdir(parents=True)
    (tmp_path / "tuned/bpr/synthetic.yaml").write_text("bpr: {epochs: 40, dim: 8}")
    monkeypatch.setattr("bench.cli.tune.Protocol", partial(Protocol, trials=2))
    monkeypatch.setattr(Protocol, "bounds", [])
    specs, scenario = [], Workbench.scenario
    monkeypatch.setattr(
        Workbench, "scenario", lambda self, spec: specs.append(spec) or scenario(self, spec)
    )
    keys = ["plugins=[blend.py]", "method=blend", "forget_ratio=0.01", "bpr.epochs=5", *SMALL[:3]]
    assert main(["tune", "--protocol", "--short", *keys]) == 0
    audited = [spec for spec in specs if spec.audit == "lira"]
    assert {(spec.seed, spec.section("measures")["models"]) for spec in audited} == {(100, 4)}
    preset = yaml.safe_load((tmp_path / "tuned/blend/bpr-synthetic.yaml").read_text())
    assert preset["bpr"] == {"epochs": 5}

    def share(**keys):
        config = Config({"method": "blend", "tuned": True, **keys}, Registry(["blend.py"]))
        return config.spec("leave_one").section("blend")["share"]

    assert share(**{"bpr.epochs": 5}) == preset["blend"]["share"] != 0.1
    assert share() == 0.1
