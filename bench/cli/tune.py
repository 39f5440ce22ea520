"""`python -m bench tune method=NAME [key=value ...]`."""

import argparse
import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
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
from bench.runs.scenario import Workbench
from bench.runs.spec import RunSpec
from bench.runs.tuning import (
    FIRST_SEED,
    PROTOCOL_GOAL,
    PROTOCOL_MODELS,
    PROTOCOL_SEEDS,
    PROTOCOL_TRIALS,
    QUANTITIES,
    SHORT_MODELS,
    SHORT_SEEDS,
    Bound,
    Goal,
    Trial,
    search_space,
    tune,
)

#: The flags that state a goal and a budget of the user's own.
_OWN_GOAL = ("trials", "seeds", "maximise", "minimise", "quality", "min_speedup", "require")


def main(argv: list[str]) -> int:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    own = [flag for flag in _OWN_GOAL if getattr(args, flag) != parser.get_default(flag)]
    for line in args.overrides:
        key = canonical(line.lstrip("+").partition("=")[0])
        if key in ("seed", "evaluate_on", "requests"):
            raise InputError(f"{line}: tuning uses validation data, seeds of its own and no queue.")
    fixed_keys = ["evaluate_on=valid"]
    if args.protocol:
        if own:
            flag = own[0].replace("_", "-")
            raise InputError(f"--protocol is the same for every method, so it takes no --{flag}.")
        goal, trials = PROTOCOL_GOAL, PROTOCOL_TRIALS
        seeds, models = (
            (SHORT_SEEDS, SHORT_MODELS) if args.short else (PROTOCOL_SEEDS, PROTOCOL_MODELS)
        )
        fixed_keys += [f"measures.models={models}", "tuned=true"]
    elif args.short:
        raise InputError("--short shortens --protocol. Otherwise, lower --trials or --seeds.")
    else:
        goal, trials, seeds = _goal(args), args.trials, args.seeds
    fixed_keys.append(f"seed=range({FIRST_SEED},{FIRST_SEED + seeds})")
    composed = compose_sweep([*args.overrides, *fixed_keys], True).configs
    configs = [config | {"requests": 1, "baselines": False} for config in composed]
    settings = settings_of(configs)
    workbench = Workbench(Registry(settings.plugins), settings.folders)
    # An earlier preset is no starting point, or tuning twice would double the budget.
    spec = Config(configs[0] | {"tuned": False}, workbench.registry).spec("leave_one")
    prefix = f"{canonical(spec.method)}."
    fixed = [key.removeprefix(prefix) for key in configs[0] if key.startswith(prefix)]
    single = ["method", *(prefix + name for name in fixed), *["model", "dataset"] * args.protocol]
    for key in single:
        if any(config.get(key) != configs[0].get(key) for config in configs):
            raise InputError(f"tune takes one value for {key}.")
    space = search_space(workbench.registry.load("method", spec.method), fixed)
    usual = Path("experiment", f"tuned_{canonical(spec.method)}.yaml")
    if args.protocol:
        usual = preset_path(spec.method, spec.model, spec.dataset)
    if (target := args.write or usual).exists() and not args.write:
        raise InputError(f"{target} exists. To replace it, name it with --write.")
    runs = plan_sweep(configs, workbench).runs
    if refused := [run.reason for run in runs if run.reason != NOT_RUN]:
        raise InputError(refused[0])

    given, numbers = spec.section(spec.method), itertools.count(1)

    def show(trial: Trial) -> None:
        console.warn(f"[{next(numbers)}/{trials}] {_described(trial)}")

    present = {name: given[name] for name in space}
    best = tune(configs, workbench, present, space, goal, trials, settings.threads, show)
    if best.miss:
        console.say(
            f"No setting kept the bounds, so no preset is written. Nearest: {_described(best)}"
        )
        return 1
    preset = {"method": spec.method, spec.method: {k: given[k] for k in fixed} | best.options}
    if args.protocol and (other_model := _other_model(spec, configs)):
        preset[spec.model] = other_model
    if settings.plugins:
        preset["plugins"] = list(settings.plugins)
    command = " ".join(shlex.join(["python", "-m", "bench", "tune", *argv]).splitlines())
    header = f"# @package _global_\n# {command}\n# On validation data: {_figures(best)}\n"
    write_text(target, header + OmegaConf.to_yaml(preset))
    console.say(f"Best: {_described(best)}\nPreset: {target}")
    if args.protocol and target == usual:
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


def _goal(args: argparse.Namespace) -> Goal:
    if args.trials < 1 or args.seeds < 1:
        raise InputError("--trials and --seeds must be at least 1.")
    bounds = [Bound("ndcg_change", -args.quality, args.quality), *map(_bound, args.require)]
    if args.min_speedup:
        bounds.append(Bound("speedup", args.min_speedup))
    if args.minimise:
        return Goal(minimise=[_quantity(name) for name in args.minimise.split(",")], bounds=bounds)
    return Goal(maximise=[_quantity(name) for name in args.maximise.split(",")], bounds=bounds)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench tune",
        description="Search the ranges that a method declares, and write the winner as a preset. "
        "Several values of a key, such as forget_ratio=0.0002,0.01, are averaged over.",
    )
    add = parser.add_argument
    add(
        "overrides",
        nargs="*",
        metavar="key=value",
        help="as in a sweep; an option set here is fixed",
    )
    add(
        "--protocol",
        action="store_true",
        help="use the goal and the budget that all methods get, and write a preset for tuned=true",
    )
    add(
        "--short",
        action="store_true",
        help=f"with --protocol, for slow models: one seed, and audits of {SHORT_MODELS} models",
    )
    add("--trials", type=int, default=40, help="the budget (default: %(default)s)")
    add("--seeds", type=int, default=2, help=f"how many, from {FIRST_SEED} (default: %(default)s)")
    add("--maximise", default="twin_gap_closed,neighbour_gap_closed", help="the mean of these")
    add("--minimise", help="instead, the mean of these, such as score_shift")
    add("--quality", type=float, default=0.01, help="NDCG@10 within this share of Retrain's")
    add("--min-speedup", type=float, help="the least speed-up over Retrain")
    add("--require", action="append", default=[], help="a bound such as 'influence_removed>=0.9'")
    add("--write", type=Path, help="the preset (default: experiment/tuned_NAME.yaml)")
    return parser


def _quantity(name: str) -> str:
    if canonical(name) not in QUANTITIES:
        raise unknown("measure to tune on", name, QUANTITIES)
    return canonical(name)


def _bound(text: str) -> Bound:
    match = re.fullmatch(r"\s*([\w-]+)\s*([<>])=\s*(-?\d*\.?\d+)\s*", text)
    if not match:
        raise InputError(f"--require takes NAME>=NUMBER or NAME<=NUMBER; got {text!r}.")
    name, limit = _quantity(match[1]), float(match[3])
    return Bound(name, low=limit) if match[2] == ">" else Bound(name, high=limit)


def _figures(trial: Trial) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in trial.means.items()) or "failed"


def _described(trial: Trial) -> str:
    options = " ".join(f"{name}={value}" for name, value in trial.options.items())
    return f"{options}: {_figures(trial)}" + (" (out of bounds)" if trial.miss else "")
