import pytest

from bench.cli.composing import compose_sweep
from bench.core.errors import InputError
from bench.core.options import values_of
from bench.runs.config import Choices, Settings


def values(key, *overrides, **how):
    return [config[key] for config in compose_sweep(overrides, True, **how).configs]


def test_the_config_files_defaults_are_the_dataclasses():
    assert compose_sweep([], False).configs == [values_of(Choices()) | values_of(Settings())]


@pytest.mark.parametrize(
    "text",
    [
        "a b",
        "été",
        "run(1)",
        "a;b",
        "a=b",
        "l'été",
        "007",
        "1e3",
        "50%",
        "$x",
        "~/a",
        "x[1]",
        r"C:\é",
    ],
)
def test_odd_text_stays_text(text):
    assert values("out", f"out={text}") == [text]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("'a,b.csv'", ["a,b.csv"]),
        ("é.csv,ü (2).csv", ["é.csv", "ü (2).csv"]),
        ("[é.py,b.py]", [["é.py", "b.py"]]),
        (r"a\${b}", ["a${b}"]),
        ("seed-${seed}", ["seed-0"]),
    ],
)
def test_quotes_lists_and_references(written, meant):
    assert values("file.path", f"file.path={written}") == meant


def test_several_values_need_the_flag():
    with pytest.raises(InputError, match="add -m"):
        compose_sweep(["seed=0,1"], False)


def test_the_command_line_overrides_a_presets_sweep(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "mine.yaml").write_text(
        "# @package _global_\nsisa: {shards: 3}\nhydra: {sweeper: {params: {seed: '4,5'}}}\n"
    )
    assert values("seed", "experiment=mine", config_dir=str(tmp_path)) == [4, 5]
    assert values("sisa.shards", "experiment=mine", "Seed=7", config_dir=str(tmp_path)) == [3]


def test_the_slurm_preset_combines_with_an_experiment():
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    sweep = compose_sweep(["experiment=demo", "hydra/launcher=slurm"], False)
    assert sweep.configs == compose_sweep(["experiment=demo"], False).configs
    assert sweep.hydra.hydra.launcher.additional_parameters.requeue


def test_tuned_is_a_key_although_presets_lie_in_a_folder_of_that_name():
    assert compose_sweep(["tuned=true"], False).configs[0]["tuned"] is True


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("category.name=10_1,10_2", ["10_1", "10_2"]),
        ("category.name=choice(1.10,1.1)", ["1.10", 1.1]),
        (r"file.path=\\server\share", [r"\\server\share"]),
        (r"file.path=\\a\b,\\c\d", [r"\\a\b", r"\\c\d"]),
        ("file.where=kind=buy|cart", ["kind=buy|cart"]),
        ("forget_ratio=range(0.01,0.05,0.01)", [0.01, 0.02, 0.03, 0.04]),
        ("forget_ratio=range(start=0.4,stop=0.1,step=-0.1)", [0.4, 0.3, 0.2]),
        ("seed=sort(range(0,5,2),reverse=true)", [4, 2, 0]),
        ("tuned=true,false", [True, False]),
    ],
)
def test_values_are_those_that_were_typed(line, values):
    key = line.partition("=")[0]
    assert [config[key] for config in compose_sweep([line], True).configs] == values


def test_two_dicts_for_one_plugin_both_hold():
    (config,) = compose_sweep(["bpr={dim:8}", "bpr={epochs:2}", "bpr.epochs=3"], False).configs
    assert (config["bpr.dim"], config["bpr.epochs"]) == (8, 3)
