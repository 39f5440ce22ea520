"""`python -m bench [-m] key=value ...`: plan, run what is missing, and report."""

import argparse
import shlex
import tempfile
from datetime import datetime
from pathlib import Path

from bench.cli import console, launching
from bench.cli.composing import Sweep, compose_sweep
from bench.cli.progress import SweepProgress, describe
from bench.core.errors import InputError
from bench.plugins.registry import Registry
from bench.runs.config import Settings, flattened, settings_of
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
    args, others = parser.parse_known_intermixed_args(argv)
    if others:
        raise InputError(
            f"Unknown flag {others[0]!r}. Options are written key=value; "
            "see python -m bench --help."
        )
    sweep = compose_sweep(args.overrides, args.multirun, args.config_dir, args.config_name)
    if args.dry_run:
        _list_runs(sweep)
        return 0
    return report(run_sweep(sweep, shlex.join(["python", "-m", "bench", *argv])))


def run_sweep(sweep: Sweep, command: str) -> Store:
    """Run what the sweep's folder lacks."""
    launching.check_launcher(sweep)
    settings, plan = _plan(sweep)
    store = Store(_folder(settings))
    runs = _missing(plan, store)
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
    _check_folders(settings)
    registry = Registry(settings.plugins)
    local = launching.launcher_name(sweep) != "SlurmLauncher"
    plan = plan_sweep(sweep.configs, Workbench(registry, settings.folders), local)
    for line in (*registry.problems, *plan.notes):
        console.warn(line)
    return settings, plan


def _missing(plan: Plan, store: Store) -> list[Record]:
    runs, damaged = unfinished(plan, store)
    for message in damaged:
        console.warn(f"{message} It counts as not done.")
    return runs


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
    return Path(settings.out).expanduser()


def _check_folders(settings: Settings) -> None:
    if settings.out == "":
        raise InputError("out is empty: name a folder, or leave it out for a new one.")
    for name in ("out", "cache_dir"):
        try:
            path = settings.folders.cache if name == "cache_dir" else Path(settings.out or ".")
            path = path.expanduser()
            blocked = any(part.exists() and not part.is_dir() for part in (path, *path.parents))
        except (OSError, RuntimeError) as error:  # Such as a name that is too long, or ~nobody.
            raise InputError(f"{name} cannot be used as a folder: {error}") from None
        if blocked:
            raise InputError(f"{name}={path} is a file, or lies under one; it must be a folder.")


def _list_runs(sweep: Sweep) -> None:
    settings, plan = _plan(sweep)
    waiting = _missing(plan, Store(_folder(settings))) if settings.out else plan.runs
    missing = {run.id for run in waiting}
    options = [flattened(run.spec.options) for run in plan.runs]
    first: dict[str, object] = {}
    swept = {
        k for flat in options for k, value in flat.items() if first.setdefault(k, value) != value
    }
    for run, flat in zip(plan.runs, options, strict=True):
        state = "skip" if run.status == "skipped" else "to do" if run.id in missing else "done"
        own = [f"{key}={value}" for key, value in flat.items() if key in swept]
        why = [f"({run.reason})"] if run.reason != NOT_RUN else []
        console.say(" ".join([f"{state:<6}", describe(run.spec), *own, *why]))
    console.say(f"{len(plan.runs)} runs, {len(plan.runs) - len(waiting)} already done")
