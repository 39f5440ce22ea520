"""Everything that a report leaves in a folder."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from bench.core import hashing
from bench.core.storage import write_text
from bench.report.groups import Group, Scene, scenes_of, slug, split_by
from bench.report.merging import distinct
from bench.report.page import Picture, render_page
from bench.report.results import results_frame
from bench.report.style import paper_style, save_figure
from bench.report.table import write_csv, write_table
from bench.report.tables import scene_tables
from bench.runs.store import Stored

if TYPE_CHECKING:
    from bench.report.figures.panels import Drawing

CURVES = ("ndcg", "hr")
LEDGER_FORMAT = 1
#: More would not fit on a page.
_PANELS_PER_FIGURE = 12


def write_report(stored: Stored, out: Path, curves: Sequence[str] = CURVES) -> Path:
    """Write `results.csv`, `tables/`, `figures/` and the page, whose path is returned.

    `curves` names the ranking measures to draw against K.
    """
    stored = Stored(distinct(stored.records), stored.damaged)
    scenes = scenes_of(stored.records)
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".report.lock"):
        write_csv(out / "results.csv", results_frame(stored.records))
        written: list[Path] = []
        tables = {scene: scene_tables(scene) for scene in scenes}
        for scene, found in tables.items():
            for kind, table in found.items():
                written += write_table(table, out / "tables" / f"{kind}_{scene.slug}")
        pictures = []
        with paper_style():
            for name, drawing in _drawings(scenes, curves):
                if drawing:
                    stem = out / "figures" / name
                    pdf, png, csv = save_figure(drawing.figure, stem, drawing.numbers)
                    written += [pdf, png, csv]
                    inches = drawing.figure.get_figwidth()
                    pictures.append(Picture(name, drawing.caption, png.read_bytes(), inches))
        write_text(out / "report.html", render_page(stored, tables, pictures))
        _remove_stale(out, written)
    return out / "report.html"


def _drawings(
    scenes: Sequence[Scene], curves: Sequence[str]
) -> Iterator[tuple[str, "Drawing | None"]]:
    from bench.report.figures import attack, bars, queue, tradeoff, tsne
    from bench.report.figures.curves import at_k

    for scene in scenes:
        yield f"tradeoff_{scene.slug}", tradeoff.tradeoff(scene)
    for name, groups in _sheets(scenes):
        for family in curves:
            yield f"{family}_at_k_{name}", at_k(groups, family)
            yield f"{family}_at_k_difference_{name}", at_k(groups, family, difference=True)
        yield f"audit_roc_{name}", attack.roc(groups, audit=True)
        yield f"roc_{name}", attack.roc(groups)
    for scene in scenes:
        yield f"runtime_{scene.slug}", bars.runtime(scene)
        yield f"storage_{scene.slug}", bars.storage(scene)
        for group in scene.groups:
            ratio = group.ratio.replace(".", "p").replace("%", "pct").replace(" ", "-")
            yield f"queue_{scene.slug}_{ratio}", queue.queue(scene, group)
        yield f"tsne_{scene.slug}", tsne.tsne(scene)


def _sheets(scenes: Sequence[Scene]) -> Iterator[tuple[str, list[Group]]]:
    """The groups of one model and kind of request, as many as fit in one figure."""
    groups = [group for scene in scenes for group in scene.groups]
    for alike in split_by(groups, lambda group: (group.spec.model, group.spec.forget)):
        for sheet, start in enumerate(range(0, len(alike), _PANELS_PER_FIGURE), 1):
            name = slug(alike[0].spec.model, alike[0].spec.forget, str(sheet) * (sheet > 1))
            yield name, alike[start : start + _PANELS_PER_FIGURE]


def _remove_stale(out: Path, written: Sequence[Path]) -> None:
    """Remove what the last report wrote and this one did not, unless it was edited since."""
    ledger = out / ".report.json"
    try:
        last = json.loads(ledger.read_bytes())
        earlier = dict(last["files"]) if last["format"] == LEDGER_FORMAT else {}
    except (OSError, ValueError, KeyError, TypeError):
        earlier = {}
    files = {
        f"{path.parent.name}/{path.name}": hashing.digest(path.read_bytes()) for path in written
    }
    for folder in ("figures", "tables"):
        for path in (out / folder).glob("*"):
            name = f"{folder}/{path.name}"
            stale = name in earlier and name not in files and path.is_file()
            if stale and hashing.digest(path.read_bytes()) == earlier[name]:
                path.unlink()
    write_text(ledger, json.dumps({"format": LEDGER_FORMAT, "files": files}))
