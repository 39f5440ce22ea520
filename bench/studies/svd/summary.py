"""The SVD paper's figures and claims, with ours beside them."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bench.report.markup import markdown
from bench.report.table import Cell, Table
from bench.studies.claims import Claim, claims_table
from bench.studies.preset import Results, Summary
from bench.studies.svd.figures import drawings
from bench.studies.svd.trials import LABELS, SETTING, UPDATES, Trials, trials_of

_PROTOCOL = (
    "The start matrix is the first ρ₁ of the rows or columns in id order; the rest is appended in "
    "1/ρ₂ batches, with no full recomputation. Scores come from the final factors. An update's "
    "time is that of all its batches, without the SVD of the start matrix.",
    "Updates use the published rank; a start matrix too narrow for it begins one below its width. "
    "The best rank is the one with the lowest MAE on the test ratings.",
    "Values are means over the splits, and a figure's band runs from the lowest to the highest.",
    "The privacy estimator is ours, and the paper's privacy values were not available to us.",
)


def summarise(results: Results, published: dict[str, Any]) -> Summary:
    datasets = [
        Trials(name, trials_of(name, results[name]), published | own)
        for name, own in published["datasets"].items()
    ]
    folds = Trials("ml-100k", trials_of("ml-100k", results["folds"]), datasets[0].published)
    claims = [claim for trials in datasets for claim in _claims(trials)]
    misses = [f"{c.subject}. {c.text}: {c.measured}." for c in claims if not c.holds]
    usual = f"ρ₁ = {published['start_share']:g} and ρ₂ = 1/{published['batches']}"
    rows = pd.concat([trials.frame for trials in (*datasets, folds)])
    return Summary(
        "SVD-perturb: the study of Lu and Du (2017)",
        [
            f"{len(claims) - len(misses)} of {len(claims)} checks match the paper.",
            "## What does not match",
            _bullets(misses) or "Nothing.",
            "## Protocol",
            _bullets([*_PROTOCOL, *(_splits(one) for one in datasets if len(one.frame))]),
            "## Tables",
        ],
        {
            "published": _published_table(datasets, usual),
            "claims": claims_table(claims, ["Noise is given as (mean, deviation)."]),
            "noise": _noise_table(datasets),
            "times": _time_table(datasets, usual),
            "folds": _fold_table(folds),
        },
        drawings(datasets),
        {"trials": rows.drop_duplicates(["dataset", "split", *SETTING])},
    )


def _claims(trials: Trials) -> Iterator[Claim]:
    paper, limits, label = trials.published, trials.published["tolerance"], trials.label
    best, full = _best_rank(trials), trials.mean("mae", "none")
    measured = f"{best:g} against {paper['rank']}"
    yield Claim("The best rank is the published one", label, measured, best == paper["rank"])
    yield Claim(
        "The full SVD has the published MAE",
        label,
        f"{full:.4f} against {paper['mae']['none']:.4f}; may differ by {limits['none']:g}",
        abs(full - paper["mae"]["none"]) <= limits["none"],
    )
    rows, columns = (trials.mean("privacy_level", update) for update in UPDATES)
    text = "The privacy level is higher for rows than for columns"
    yield Claim(text, label, f"{rows:.3f} and {columns:.3f}", rows > columns)
    for update in UPDATES:
        subject, ours, theirs = f"{label}, {update}", trials.mean("mae", update), paper["mae"]
        change, their_change = ours - full, theirs[update] - theirs["none"]
        yield Claim(
            "An update has the published MAE (and change from the full SVD's)",
            subject,
            f"{ours:.4f} ({change:+z.4f}) against {theirs[update]:.4f} ({their_change:+z.4f}); "
            f"may differ by {limits['update']:g} ({limits['change']:g})",
            abs(ours - theirs[update]) <= limits["update"]
            and abs(change - their_change) <= limits["change"],
        )
        maes = trials.along("batches", "mae", update)
        yield Claim(
            f"MAE is flat in ρ₂ (it spans under {paper['flat']:.1%})",
            subject,
            f"{maes.min():.4f} to {maes.max():.4f}",
            bool(maes.max() - maes.min() < paper["flat"] * maes.min()),
        )
        for text, above, below in (
            ("Noise raises MAE and privacy", (1, 1), (0, 0)),
            ("The noise's mean matters more than its deviation", (1, 0.1), (0, 1)),
        ):
            mae, level = (
                trials.noisy(measure, update, above) - trials.noisy(measure, update, below)
                for measure in ("mae", "privacy_level")
            )
            rule = f"{text}: both measures are higher at {above} than at {below}"
            measured = f"MAE {mae:+z.4f}, level {level:+z.3f}"
            yield Claim(rule, subject, measured, mae > 0 and level > 0)


def _best_rank(trials: Trials) -> float:
    maes = trials.along("rank", "mae", "none")
    return float(min(maes.index, key=maes.__getitem__, default="nan"))


def _published_table(datasets: Sequence[Trials], usual: str) -> Table:
    rows: list[list[Cell | str]] = []
    for trials in datasets:
        ranks = _number(trials.published["rank"], 0), _number(_best_rank(trials), 0)
        rows.append([trials.label, "Best rank k", *ranks])
        for update, label in LABELS.items():
            maes = trials.published["mae"][update], trials.mean("mae", update)
            rows.append([trials.label, f"{label}: MAE", *(_number(mae, 4) for mae in maes)])
    caption = f"Published figures and ours, with updates at {usual}."
    return Table(caption, ["Data set", "Subject", "Published", "Ours"], rows, grouped=True)


def _noise_table(datasets: Sequence[Trials]) -> Table:
    measures = {"mae": ("MAE", 4), "privacy_level": ("level", 3), "privacy_loss": ("loss", 3)}
    columns = [(u, name, *shown) for u in UPDATES for name, shown in measures.items()]
    paper = datasets[0].published
    rows: list[list[Cell | str]] = [
        [
            trials.label,
            *(_number(part, 1) for part in noise),
            *(_number(trials.noisy(name, u, noise), digits) for u, name, _, digits in columns),
        ]
        for trials in datasets
        for noise in paper["noise"]
    ]
    return Table(
        f"Noise, at ρ₁ = {paper['start_share']:g} and ρ₂ = 1/{paper['noise_batches']}: "
        "MAE, privacy level and privacy loss.",
        ["Data set", "Mean", "Deviation", *(f"{u.title()}: {head}" for u, _, head, _ in columns)],
        rows,
        ["The values of the paper's Table 1 were not available to us."],
        grouped=True,
    )


def _time_table(datasets: Sequence[Trials], usual: str) -> Table:
    rows: list[list[Cell | str]] = []
    for trials in datasets:
        times = {update: trials.mean("seconds", update) for update in LABELS}
        slower = max(UPDATES, key=times.__getitem__)
        rows.append([trials.label, *(_number(time, 3) for time in times.values()), slower])
    return Table(
        f"Seconds for one full SVD, and for all updates together at {usual}.",
        ["Data set", *LABELS.values(), "Slower update"],
        rows,
        ["Times depend on the machine and its linear algebra library, so they get no verdict."],
    )


def _fold_table(folds: Trials) -> Table:
    rows: list[list[Cell | str]] = []
    for fold, mae in folds.at("none").groupby("split")["mae"].mean().items():
        off = mae - folds.published["mae"]["none"]
        rows.append([folds.label, str(fold), _number(mae, 4), Cell(f"{off:+z.4f}", off)])
    return Table(
        "The full SVD by fold, at the published rank.",
        ["Data set", "Fold", "MAE", "Minus published"],
        rows,
        ["The study uses the fold that matches, so its MAE without updates confirms little."],
        grouped=True,
    )


def _splits(trials: Trials) -> str:
    numbers = ", ".join(map(str, trials.frame["split"].unique()))
    return (
        f"{trials.label}: {trials.published['splits']} {numbers}. Privacy before any release is "
        f"{trials.mean('privacy_prior', 'none'):.3f}, with {trials.frame['bins'][0]}."
    )


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {markdown(line)}" for line in lines)


def _number(value: float, digits: int) -> Cell:
    return Cell() if pd.isna(value) else Cell(f"{value:.{digits}f}", value)
