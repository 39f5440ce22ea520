"""The study's tables, and the page that gathers them and the figures."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from bench.core.storage import write_text
from bench.report.markup import markdown
from bench.report.table import Cell, Table, to_markdown, write_csv, write_table
from bench.studies.svd.figures import LABELS, draw_figures
from bench.studies.svd.trials import UPDATES, Results
from bench.studies.svd.verdicts import Verdict, claim_verdicts, figure_verdicts


def write_summary(out: Path, results: Results) -> Path:
    """Write `summary.md`, `trials.csv`, `figures/` and `tables/`; return the first."""
    settings = results.settings
    figures, claims = list(figure_verdicts(results)), list(claim_verdicts(results))
    usual = f"ρ₁ = {settings.start_share:g} and ρ₂ = 1/{settings.batches}"
    tables = {
        "published": _verdict_table(
            f"Published figures and ours, with updates at {usual}.", figures
        ),
        "claims": _verdict_table("The paper's claims. Noise is (mean, deviation).", claims),
        "noise": _noise_table(results),
        "times": _time_table(results, usual),
        "folds": _fold_table(results),
    }
    for stem, table in tables.items():
        write_table(table, out / "tables" / stem)
    trials = [
        {"dataset": name, "split": number, **asdict(trial), **outcome}
        for (name, number, trial), outcome in results.outcomes.items()
    ]
    write_csv(out / "trials.csv", trials)
    misses = [
        f"{v.dataset}. {v.subject}. Published: {v.published}. Ours: {v.ours}."
        for v in figures + claims
        if not v.matches
    ]
    checks = len(figures) + len(claims)
    page = [
        "# SVD-perturb: the study of Lu and Du (2017)",
        f"Made by `python -m bench reproduce svd{' --quick' * settings.quick}`. "
        f"{checks - len(misses)} of {checks} checks match the paper.",
        "## What does not match",
        _bullets(misses) or "Nothing.",
        "## Tables",
        *(to_markdown(table).strip() for table in tables.values()),
        "## Figures",
        "A band runs from the lowest to the highest value over the splits. An update's time is "
        "that of all its batches, without the SVD of the start matrix.",
        *(
            f"{caption}:\n\n![{caption}](figures/{stem}.png)"
            for stem, caption in draw_figures(out / "figures", results).items()
        ),
        "## Protocol",
        _bullets(list(_protocol(results))),
    ]
    write_text(out / "summary.md", "\n\n".join(page) + "\n")
    return out / "summary.md"


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {markdown(line)}" for line in lines)


def _number(value: float, digits: int) -> Cell:
    return Cell(f"{value:.{digits}f}", value)


def _verdict_table(caption: str, verdicts: Sequence[Verdict]) -> Table:
    rows = [
        [v.dataset, v.subject, v.published, v.ours, v.rule, "yes" if v.matches else "NO"]
        for v in verdicts
    ]
    columns = ["Data set", "Subject", "Published", "Ours", "Matches if", "Matches"]
    return Table(caption, columns, rows, grouped=True)


def _noise_table(results: Results) -> Table:
    settings = results.settings
    measures = {"mae": ("MAE", 4), "privacy_level": ("level", 3), "privacy_loss": ("loss", 3)}
    rows: list[list[Cell | str]] = []
    for name, source in settings.datasets.items():
        series = [results.plan(name).by_noise(update) for update in UPDATES]
        for noise in series[0]:
            cells = [
                _number(results.mean(name, trials[noise], measure), digits)
                for trials in series
                for measure, (_, digits) in measures.items()
            ]
            rows.append([source.label, *(_number(part, 1) for part in noise), *cells])
    heads = [f"{u.capitalize()}: {label}" for u in UPDATES for label, _ in measures.values()]
    return Table(
        f"Noise, at ρ₁ = {settings.start_share:g} and ρ₂ = 1/{settings.noise_batches}: "
        "MAE, privacy level and privacy loss.",
        ["Data set", "Mean", "Deviation", *heads],
        rows,
        ["The values of the paper's Table 1 were not available to us."],
        grouped=True,
    )


def _time_table(results: Results, usual: str) -> Table:
    rows: list[list[Cell | str]] = []
    for name, source in results.settings.datasets.items():
        times = {u: results.mean(name, results.plan(name).usual(u), "seconds") for u in LABELS}
        slower = max(UPDATES, key=times.__getitem__)
        rows.append([source.label, *(_number(time, 3) for time in times.values()), slower])
    return Table(
        f"Seconds for one full SVD, and for all updates together at {usual}.",
        ["Data set", *LABELS.values(), "Slower update"],
        rows,
        ["Times depend on the machine and its linear algebra library, so they get no verdict."],
    )


def _fold_table(results: Results) -> Table:
    rows: list[list[Cell | str]] = []
    for name, source in results.settings.datasets.items():
        for number in sorted(source.splits + source.other_splits) if source.split == "fold" else ():
            mae = results.outcomes[name, number, results.plan(name).usual("none")]["mae"]
            off = mae - source.published["none"]
            rows.append([source.label, str(number), _number(mae, 4), Cell(f"{off:+z.4f}", off)])
    return Table(
        "The full SVD by fold, at the published rank.",
        ["Data set", "Fold", "MAE", "Minus published"],
        rows,
        ["The study uses the fold that matches, so its MAE without updates confirms little."],
        grouped=True,
    )


def _protocol(results: Results) -> Iterator[str]:
    yield (
        "The start matrix is the first ρ₁ of the rows or columns in id order; the rest is appended "
        "in 1/ρ₂ batches, with no full recomputation. Scores come from the final factors."
    )
    yield (
        "Updates use the published rank; a start matrix too narrow for it begins one below its "
        "width. The best rank is the one with the lowest MAE on the test ratings."
    )
    for name, source in results.settings.datasets.items():
        numbers, trial = ", ".join(map(str, source.splits)), results.plan(name).usual("none")
        random = f"a random {source.test_share:.0%} held out, mean over the seeds"
        yield (
            f"{source.label}: {'fold' if source.split == 'fold' else random} {numbers}. "
            f"Privacy before any release is {results.mean(name, trial, 'privacy_prior'):.3f}, "
            f"with {results.values(name, trial, 'bins')[0]}."
        )
    yield "The privacy estimator is ours, and the paper's privacy values were not available to us."
