"""`python -m bench reproduce NAME [--quick] [key=value ...]`."""

import argparse
import importlib
import shlex
from pathlib import Path
from typing import Any

from bench.cli import console
from bench.cli.composing import compose_sweep
from bench.cli.sweep import exit_status, launch
from bench.core.errors import InputError, unknown
from bench.core.options import canonical
from bench.runs.config import Settings, settings_of
from bench.studies.preset import Preset, results_of, study_names, write_summary


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench reproduce",
        description="Run a study. The same command goes on where it was stopped.",
    )
    parser.add_argument("name", help=", ".join(study_names()))
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="such as out=DIR, seed=0")
    parser.add_argument("--quick", action="store_true", help="a short trial on small data")
    args = parser.parse_intermixed_args(argv)
    if (name := canonical(args.name)) not in study_names():
        raise unknown("study", args.name, study_names())
    settings = settings_of(compose_sweep(args.overrides, True).configs)
    out = Path(settings.out or f"results/runs/{name}{'-quick' * args.quick}").expanduser()
    study = importlib.import_module(f"bench.studies.{name}")
    if hasattr(study, "run"):
        return _run_alone(study, args, settings, out)

    from bench.report.build import write_report

    preset, stored = Preset.load(name, args.quick), {}
    command = shlex.join(["python", "-m", "bench", "reproduce", *argv])
    for part in preset.sweeps:
        sweep = compose_sweep([*preset.overrides(part), *args.overrides], True)
        for config in sweep.configs:
            config["out"] = str(out / "sweeps" / part)
        store = launch(sweep, command)
        stored[part] = store.load()
        console.say(f"Report on {part}: {write_report(stored[part], store.out, preset.curves)}")
    summary = study.summarise(results_of(stored), preset.published)
    console.say(f"Summary: {write_summary(preset, summary, stored, out)}")
    return max(map(exit_status, stored.values()))


def _run_alone(study: Any, args: argparse.Namespace, settings: Settings, out: Path) -> int:
    """A study that is not made of sweeps."""
    from bench.runs.clock import using_threads

    allowed = ("out", "threads", "data_dir", "cache_dir")
    for line in args.overrides:
        if canonical(line.partition("=")[0]) not in allowed:
            raise InputError(f"{line}: the study {args.name} takes only {', '.join(allowed)}.")
    with using_threads(settings.threads):
        console.say(f"Summary: {study.run(out, settings.folders, args.quick, console.warn)}")
    return 0
