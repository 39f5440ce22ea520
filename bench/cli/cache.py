"""`python -m bench cache`: the size of the caches, and pruning."""

import argparse
import re
from pathlib import Path
from typing import get_args

from bench.cli import console
from bench.core.errors import InputError
from bench.core.storage import kernel_folder
from bench.data import provenance
from bench.data.dataset import Folders
from bench.data.files.parts import part_files
from bench.data.parsed import content_hash
from bench.runs import pruning

_SECONDS = {"m": 60.0, "h": 3600.0, "d": 86400.0, "w": 7 * 86400.0}
_BYTES = {"b": 1.0, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench cache",
        description="Show the size of the cached models, parsed data and compiled kernels, or "
        "prune them. It is safe beside a running sweep. Downloads and records are never removed.",
    )
    add = parser.add_argument
    add("--cache-dir", metavar="DIR", help="else $BENCH_CACHE_DIR, else the user's cache folder")
    add("--prune", action="store_true", help="remove broken-off writes and old compiled kernels")
    add("--older-than", metavar="AGE", help="prune, also what was not used for 12h, 30d, 2w, ...")
    add("--max-size", metavar="SIZE", help="prune to 500MB, 2GB, ..., the longest unused first")
    add("--all", action="store_true", help="prune everything")
    add("--purge", metavar="FILE", type=Path, help="remove all that was made from this data file")
    add("--dry-run", action="store_true", help="say what would go, and remove nothing")
    args = parser.parse_args(argv)
    max_age = _quantity("--older-than", args.older_than, _SECONDS, "12h or 30d")
    max_size = _quantity("--max-size", args.max_size, _BYTES, "500MB or 2GB")
    cache, kernels = Folders.choose(cache=args.cache_dir).cache, kernel_folder()
    if args.cache_dir and not cache.is_dir():
        raise InputError(f"The cache folder {cache} does not exist.")
    complete = _purge(cache, kernels, args.purge, args.dry_run) if args.purge else True
    if args.prune or args.all or max_age is not None or max_size is not None:
        held = pruning.entries(cache, kernels)
        _prune(held if args.all else pruning.surplus(held, max_age, max_size), args.dry_run)
    held = pruning.entries(cache, kernels)
    for kind in get_args(pruning.Kind):
        place = {"kernels": kernels, "leftovers": cache}.get(kind, cache / kind)
        found = [entry for entry in held if entry.kind == kind]
        console.say(f"{kind:<10}{len(found):>6}{_size(found):>11}  {place}")
    console.say(f"{'total':<10}{len(held):>6}{_size(held):>11}")
    return int(not complete)


def _purge(cache: Path, kernels: Path, source: Path, dry_run: bool) -> bool:
    """Whether all of it went. A file that is gone may be this one, so its entries go too."""
    held, source = pruning.entries(cache, kernels, unfinished=True), source.expanduser()
    parts = part_files(source, "--purge") if source.exists() else []
    own = provenance.origins_of(cache, source, None)
    own += [one for part in parts for one in provenance.origins_of(cache, part, content_hash(part))]
    if not (own or parts):
        raise InputError(
            f"{source} does not exist, and nothing in {cache} was made from that path."
        )
    every = provenance.origins(cache)
    chosen = pruning.made_from(held, [*own, *filter(provenance.is_lost, every)])
    complete = _prune([*chosen, *(entry for entry in held if entry.kind == "leftovers")], dry_run)
    known = set(pruning.made_from(held, every))
    if others := [e for e in held if e.kind in ("models", "data") and e not in known]:
        console.say(
            f"{len(others)} entries name no data file: they come from generated data, or from "
            "data in memory. --all removes those too."
        )
    return complete


def _prune(chosen: list[pruning.CachedFile], dry_run: bool) -> bool:
    gone = [entry for entry in chosen if dry_run or pruning.remove(entry)]
    verb = "Would remove" if dry_run else "Removed"
    busy = f" Kept {len(chosen) - len(gone)} in use." * (len(gone) < len(chosen))
    console.say(f"{verb} {len(gone)} of the entries, {_size(gone)}.{busy}")
    return not busy


def _quantity(flag: str, text: str | None, units: dict[str, float], example: str) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*) *([a-z]+)", text.strip().lower())
    if not match or match[2] not in units:
        raise InputError(f"{flag} must be a number with a unit, such as {example}; got {text!r}.")
    return float(match[1]) * units[match[2]]


def _size(held: list[pruning.CachedFile]) -> str:
    size = sum(entry.size for entry in held)
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
