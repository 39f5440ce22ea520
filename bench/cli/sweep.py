"""`python -m bench [-m] key=value ...`: plan, run what is missing, and report."""

import argparse
import shlex
import tempfile
from datetime import datetime
from pathlib import Path

from bench.cli import console, launching
from bench.cli.composing import Sweep, compose_sweep
from bench.cli.progress import SweepProgress, describe
from bench.errors import InputError
from bench.registry import Registry
from bench.runs.config import Settings, settings_of
from bench.runs.plan import NOT_RUN, Plan, plan_sweep, unfinished
from bench.runs.record import Environment, Record
from bench.runs.scenario import Workbench
from bench.runs.store import Store, Stored
from bench.runs.worker import Worker


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("-cd", "--config-dir")
    parser.add_argument("-cn", "--config-name", default="config")
    args = parser.parse_intermixed_args(argv)
    sweep = compose_sweep(args.overrides, args.multirun, args.config_dir, args.config_name)
    if args.dry_run:
        _list_runs(sweep)
        return 0
    return report(run_sweep(sweep, shlex.join(["python", "-m", "bench", *argv])))


def run_sweep(sweep: Sweep, command: str) -> Store:
    """Run what the sweep's folder lacks."""
    settings, plan = _plan(sweep)
    store = Store(_folder(settings))
    runs, damaged = unfinished(plan, store)
    for message in damaged:
        console.warn(f"{message} It is run again.")
    store.expect([run.spec for run in plan.runs])
    console.warn(
        f"{len(plan.runs)} runs, {len(plan.runs) - len(runs)} already done, in {store.out}"
    )
    environment = Environment(command=command, shared_cores=False)
    try:
        with SweepProgress(len(runs)) as progress:
            for settled in (run for run in runs if run.reason != NOT_RUN):
                store.put(settled)
                progress.end(settled)
            jobs = [run for run in runs if run.reason == NOT_RUN]
            if launching.launcher_name(sweep) == "BasicLauncher":
                _run_here(jobs, settings, store, environment, progress)
            elif jobs:
                with progress.watching(store, jobs):
                    launching.launch(sweep, jobs, settings, store, environment)
    except (KeyboardInterrupt, OSError):
        again = shlex.quote(f"out={store.out}")
        console.warn(f"Finished runs are kept. To go on, run the same command with {again}")
        raise
    return store


def report(store: Store) -> int:
    """Print the table and write the report. The exit status is 1 if any run failed."""
    from bench.cli.summary import print_summary
    from bench.report.build import write_report

    stored = store.load()
    print_summary(stored)
    console.say(f"Report: {write_report(stored, store.out)}")
    return exit_status(stored)


def exit_status(stored: Stored) -> int:
    return int(bool(stored.damaged) or any(run.status == "failed" for run in stored.records))


def _plan(sweep: Sweep) -> tuple[Settings, Plan]:
    settings = settings_of(sweep.configs)
    registry = Registry(settings.plugins)
    local = launching.launcher_name(sweep) != "SlurmLauncher"
    plan = plan_sweep(sweep.configs, Workbench(registry, settings.folders), local)
    for line in (*registry.problems, *plan.notes):
        console.warn(line)
    return settings, plan


def _run_here(
    jobs: list[Record],
    settings: Settings,
    store: Store,
    environment: Environment,
    progress: SweepProgress,
) -> None:
    if settings.threads:
        environment["threads"] = settings.threads
    with Worker(settings, environment) as worker:
        for job in jobs:
            progress.begin(job)
            record = worker.run(job)
            store.put(record)
            progress.end(record)


def _folder(settings: Settings) -> Path:
    if settings.out is None:
        parent = Path("results", "runs")
        parent.mkdir(parents=True, exist_ok=True)
        folder = parent / f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
        try:
            folder.mkdir()
        except FileExistsError:
            folder = Path(tempfile.mkdtemp(prefix=f"{folder.name}_", dir=parent))
        return folder
    out = Path(settings.out).expanduser()
    for name, path in (("out", out), ("cache_dir", settings.folders.cache)):
        if any(part.exists() and not part.is_dir() for part in (path, *path.parents)):
            raise InputError(f"{name}={path} is a file, or lies under one; it must be a folder.")
    return out


def _list_runs(sweep: Sweep) -> None:
    settings, plan = _plan(sweep)
    waiting = unfinished(plan, Store(_folder(settings)))[0] if settings.out else plan.runs
    missing = {run.id for run in waiting}
    sections = [run.spec.options for run in plan.runs]
    for run in plan.runs:
        swept = [
            f"{name}.{key}={value}"
            for name, values in run.spec.options.items()
            for key, value in values.items()
            if any(other[name].get(key) != value for other in sections if name in other)
        ]
        state = "skip" if run.status == "skipped" else "to do" if run.id in missing else "done"
        console.say(" ".join([f"{state:<6}", describe(run.spec), *swept]))
    console.say(f"{len(plan.runs)} runs, {len(plan.runs) - len(waiting)} already done")
