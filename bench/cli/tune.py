"""`python -m bench tune method=NAME [key=value ...]`."""

import argparse
import itertools
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from bench.cli import console
from bench.cli.composing import compose_sweep
from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.core.storage import write_text
from bench.plugins.registry import Registry
from bench.runs.config import Config, settings_of
from bench.runs.plan import NOT_RUN, plan_sweep
from bench.runs.presets import preset_path, tuned_options
from bench.runs.requirements import Requirement
from bench.runs.scenario import Workbench
from bench.runs.spec import RunSpec
from bench.runs.tuning import FIRST_SEED, NDCG_CHANGE, Protocol, Trial, search_space, tune


def main(argv: list[str]) -> int:
    args = _parser().parse_intermixed_args(argv)
    goal = _protocol(args)
    for line in args.overrides:
        key = canonical(line.lstrip("+").partition("=")[0])
        if key in ("seed", "evaluate_on", "requests", "arrivals"):
            raise InputError(f"{line}: tuning uses validation data, seeds of its own and no queue.")
    seeds = f"seed=range({FIRST_SEED},{FIRST_SEED + goal.seeds})"
    fixed_keys = ["evaluate_on=valid", "tuned=true", seeds, f"measures.models={goal.models}"]
    composed = compose_sweep([*args.overrides, *fixed_keys], True).configs
    configs = [config | {"requests": 1, "baselines": False} for config in composed]
    settings = settings_of(configs)
    workbench = Workbench(Registry(settings.plugins), settings.folders)
    known = [NDCG_CHANGE, *(m.name for f in workbench.registry.families() for m in f.measures)]
    if strange := [name for name in goal.measures if name not in known]:
        raise unknown("measure to tune on", strange[0], known)
    # An earlier preset is no starting point, or tuning twice would double the budget.
    spec = Config(configs[0] | {"tuned": False}, workbench.registry).spec("leave_one")
    prefix = f"{canonical(spec.method)}."
    fixed = [key.removeprefix(prefix) for key in configs[0] if key.startswith(prefix)]
    single = [
        "method",
        *(prefix + name for name in fixed),
        *["model", "dataset"] * (not args.write),
    ]
    for key in single:
        if any(config.get(key) != configs[0].get(key) for config in configs):
            raise InputError(f"tune takes one value for {key}.")
    space = search_space(workbench.registry.load("method", spec.method), fixed)
    usual = preset_path(spec.method, spec.model, spec.dataset)
    if (target := args.write or usual).exists() and not args.write:
        raise InputError(f"{target} exists. To replace it, name it with --write.")
    runs = plan_sweep(configs, workbench).runs
    if refused := [run.reason for run in runs if run.reason != NOT_RUN]:
        raise InputError(refused[0])

    given, numbers = spec.section(spec.method), itertools.count(1)

    def show(trial: Trial) -> None:
        console.warn(f"[{next(numbers)}/{goal.trials}] {_described(trial)}")

    present = {name: given[name] for name in space}
    best = tune(configs, workbench, present, space, goal, settings.threads, show)
    if best.miss:
        console.say(
            f"No setting kept the bounds, so no preset is written. Nearest: {_described(best)}"
        )
        return 1
    preset = {"method": spec.method, spec.method: {k: given[k] for k in fixed} | best.options}
    if other_model := _other_model(spec, configs):
        preset[spec.model] = other_model
    if settings.plugins:
        preset["plugins"] = list(settings.plugins)
    command = " ".join(shlex.join(["python", "-m", "bench", "tune", *argv]).splitlines())
    header = f"# @package _global_\n# {command}\n# On validation data: {_figures(best)}\n"
    write_text(target, header + OmegaConf.to_yaml(preset))
    console.say(f"Best: {_described(best)}\nPreset: {target}")
    if target == usual:
        console.say("Use it: add tuned=true to a sweep in this folder.")
    elif target.parent.name == "experiment":
        use = ["--config-dir", str(target.parent.parent), f"experiment={target.stem}"]
        console.say(f"Use it: python -m bench {shlex.join(use)}")
    return 0


def _other_model(spec: RunSpec, configs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The model's options that the command sets, if they override the model's own preset."""
    prefix = f"{canonical(spec.model)}."
    typed = {
        name: value
        for name, value in spec.section(spec.model).items()
        if prefix + name in configs[0] and len({repr(one[prefix + name]) for one in configs}) == 1
    }
    usual = tuned_options(None, spec.model, spec.dataset) or {}
    return typed if any(usual.get(name, value) != value for name, value in typed.items()) else {}


def _protocol(args: argparse.Namespace) -> Protocol:
    """The common protocol, as the flags adjust it."""
    flags = ("trials", "seeds", "maximise", "minimise", "quality", "min_speedup", "require")
    given = {flag: value for flag in flags if (value := getattr(args, flag)) is not None}
    if args.protocol and given:
        flag = next(iter(given)).replace("_", "-")
        raise InputError(f"--protocol is the same for every method, so it takes no --{flag}.")
    if args.maximise:
        given.setdefault("minimise", ())
    given["require"] = [Requirement.parse(text) for text in args.require or ()]
    goal = replace(Protocol().shortened() if args.short else Protocol(), **given)
    if goal.trials < 1 or goal.seeds < 1:
        raise InputError("--trials and --seeds must be at least 1.")
    return goal


def _names(text: str) -> list[str]:
    return [canonical(name) for name in text.split(",")]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench tune",
        description="Search the ranges that a method declares, and write the winner as a preset. "
        "Several values of a key, such as forget_ratio=0.0002,0.01, are averaged over.",
    )
    add = parser.add_argument
    usual = Protocol()
    add("overrides", nargs="*", metavar="key=value", help="as in a sweep; fixes an option")
    add("--protocol", action="store_true", help="refuse any flag that changes the goal or budget")
    add("--short", action="store_true", help="for slow models: one seed")
    add("--trials", type=int, help=f"the budget (default: {usual.trials})")
    add("--seeds", type=int, help=f"how many, from {FIRST_SEED} (default: {usual.seeds})")
    add("--minimise", type=_names, help=f"the mean of these (default: {usual.minimise[0]})")
    add("--maximise", type=_names, help="instead, the mean of these")
    add("--quality", type=float, help=f"share of NDCG@10 to lose (default: {usual.quality})")
    add("--min-speedup", type=float, help=f"over Retrain (default: {usual.min_speedup:g})")
    add("--require", action="append", help="a bound such as 'influence_removed>=0.9'")
    add("--write", type=Path, help="the preset (default: tuned/METHOD/MODEL-DATASET.yaml)")
    return parser


def _figures(trial: Trial) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in trial.means.items()) or "failed"


def _described(trial: Trial) -> str:
    options = " ".join(f"{name}={value}" for name, value in trial.options.items())
    return f"{options}: {_figures(trial)}" + (" (out of bounds)" if trial.miss else "")
