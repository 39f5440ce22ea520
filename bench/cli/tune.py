"""`python -m bench tune method=NAME [key=value ...]`."""

import argparse
import itertools
import re
import shlex
from dataclasses import replace
from pathlib import Path

from omegaconf import OmegaConf

from bench.cli import console
from bench.cli.composing import compose_sweep
from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.core.storage import write_text
from bench.plugins.registry import Registry
from bench.runs.config import Config, settings_of
from bench.runs.plan import NOT_RUN, plan_sweep
from bench.runs.scenario import Workbench
from bench.runs.tuning import FIRST_SEED, QUANTITIES, Bound, Outcome, search_space, tune


def main(argv: list[str]) -> int:
    args = _parser().parse_intermixed_args(argv)
    if args.trials < 1 or args.seeds < 1:
        raise InputError("--trials and --seeds must be at least 1.")
    for line in args.overrides:
        if canonical(line.lstrip("+").partition("=")[0]) in ("seed", "evaluate_on", "requests"):
            raise InputError(f"{line}: tuning uses validation data, seeds of its own and no queue.")
    bounds = [Bound("ndcg_change", -args.quality, args.quality), *map(_bound, args.require)]
    if args.min_speedup:
        bounds.append(Bound("speedup", args.min_speedup))
    maximise = [_quantity(name) for name in args.maximise.split(",")]

    seeds = f"seed=range({FIRST_SEED},{FIRST_SEED + args.seeds})"
    configs = compose_sweep([*args.overrides, seeds, "evaluate_on=valid"], True).configs
    settings = settings_of(configs)
    workbench = Workbench(Registry(settings.plugins), settings.folders)
    method = workbench.registry.load(
        "method", Config(configs[0], workbench.registry).choices.method
    )
    prefix = f"{canonical(method.name)}."
    fixed = [key.removeprefix(prefix) for key in configs[0] if key.startswith(prefix)]
    for key in ("method", *(prefix + name for name in fixed)):
        if any(config.get(key) != configs[0].get(key) for config in configs):
            raise InputError(f"tune takes one value for {key}.")
    space = search_space(method, fixed)
    target = args.write or Path("experiment", f"tuned_{canonical(method.name)}.yaml")
    if target.exists() and not args.write:
        raise InputError(f"{target} exists. To replace it, name it with --write.")
    runs = [run for run in plan_sweep(configs, workbench).runs if run.spec.method == method.name]
    if refused := [run.reason for run in runs if run.reason != NOT_RUN]:
        raise InputError(refused[0])

    specs, numbers = [replace(run.spec, requests=1) for run in runs], itertools.count(1)

    def show(outcome: Outcome) -> None:
        console.warn(f"[{next(numbers)}/{args.trials}] {_described(outcome)}")

    best = tune(specs, workbench, space, maximise, bounds, args.trials, settings.threads, show)
    if best.miss:
        console.say(
            f"No setting kept the bounds, so no preset is written. Nearest: {_described(best)}"
        )
        return 1
    chosen = {name: specs[0].section(method.name)[name] for name in fixed} | best.options
    preset = {"method": method.name, method.name: chosen}
    if settings.plugins:
        preset["plugins"] = list(settings.plugins)
    command = " ".join(shlex.join(["python", "-m", "bench", "tune", *argv]).splitlines())
    header = f"# @package _global_\n# {command}\n# On validation data: {_figures(best)}\n"
    write_text(target, header + OmegaConf.to_yaml(preset))
    console.say(f"Best: {_described(best)}\nPreset: {target}")
    if target.parent.name == "experiment":
        use = ["--config-dir", str(target.parent.parent), f"experiment={target.stem}"]
        console.say(f"Use it: python -m bench {shlex.join(use)}")
    return 0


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
    add("--trials", type=int, default=40, help="the budget (default: %(default)s)")
    add("--seeds", type=int, default=2, help=f"how many, from {FIRST_SEED} (default: %(default)s)")
    add("--maximise", default="twin_gap_closed,neighbour_gap_closed", help="the mean of these")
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


def _figures(outcome: Outcome) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in outcome.means.items()) or "failed"


def _described(outcome: Outcome) -> str:
    options = " ".join(f"{name}={value}" for name, value in outcome.options.items())
    return f"{options}: {_figures(outcome)}" + (" (out of bounds)" if outcome.miss else "")
