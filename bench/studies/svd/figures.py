"""The study's figures: one row of panels per data set, with the published MAEs as stars."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.style import TWO_COLUMNS, Look, new_figure, paper_style, plain, save_figure
from bench.studies.svd.trials import UPDATES, Plan, Results, Trial

LABELS = {"none": "Full SVD", "rows": "Row update", "columns": "Column update"}
_LOOKS = {
    "none": Look("#555555", "o", ""),
    "rows": Look("#0072B2", "^", ""),
    "columns": Look("#D55E00", "s", "", "--", "none"),
}
_MEASURES = {
    "seconds": "Time (s)",
    "mae": "MAE",
    "privacy_level": "Privacy level Π(Y|X)",
    "privacy_loss": "Privacy loss",
}


class _Sheet:
    """A figure, and the numbers drawn on it."""

    def __init__(self, results: Results, figure: Figure, varied: str) -> None:
        self.results, self.figure, self.varied = results, figure, varied
        self.numbers: list[dict[str, Any]] = []

    def curve(
        self, axes: Axes, name: str, update: str, measure: str, series: Mapping[Any, Trial]
    ) -> None:
        """The mean over the splits, in a band from their lowest to their highest value."""
        points = [
            self._note(name, update, measure, "ours", x, self.results.values(name, trial, measure))
            for x, trial in series.items()
            if measure != "seconds" or trial.update != "none"
        ]
        x, mean, low, high = ([p[k] for p in points] for k in (self.varied, "value", "low", "high"))
        look = _LOOKS[update]
        axes.plot(x, mean, label=LABELS[update], markersize=3, **look.line())
        axes.fill_between(x, low, high, color=look.colour, alpha=0.15, linewidth=0)

    def full_svd(self, axes: Axes, name: str, measure: str) -> None:
        values = self.results.values(name, self.results.plan(name).usual("none"), measure)
        level = self._note(name, "none", measure, "ours", None, values)["value"]
        axes.axhline(level, color=_LOOKS["none"].colour, linestyle=":", label=LABELS["none"])

    def published(self, axes: Axes, name: str, update: str, x: float) -> None:
        mae = self.results.settings.datasets[name].published[update]
        self._note(name, update, "mae", "published", x, [mae])
        style: dict[str, Any] = {"markersize": 8, "markeredgecolor": "black", "zorder": 3}
        label = f"{LABELS[update]}, published"
        axes.plot([x], [mae], "*", color=_LOOKS[update].colour, label=label, **style)

    def save(self, stem: Path) -> None:
        entries: dict[str, Any] = {}
        for axes in self.figure.axes:
            handles, labels = axes.get_legend_handles_labels()
            entries.update(zip(labels, handles, strict=True))
        self.figure.legend(
            list(entries.values()), list(entries), loc="outside upper center", ncols=5
        )
        save_figure(self.figure, stem, self.numbers)

    def _note(
        self, name: str, update: str, measure: str, origin: str, x: Any, values: Sequence[float]
    ) -> dict[str, Any]:
        row = {"dataset": name, "update": update, "measure": measure, "origin": origin}
        spread = {"value": sum(values) / len(values), "low": min(values), "high": max(values)}
        self.numbers.append({**row, self.varied: x, **spread})
        return self.numbers[-1]


def draw_figures(folder: Path, results: Results) -> dict[str, str]:
    """Write the figures, and return the caption of each by its name."""
    settings = results.settings
    with paper_style():
        _against_rank(results).save(folder / "mae_by_rank")
        _against_share(
            results,
            Plan.by_batch_share,
            ("rho2", "Batch share ρ₂", 1 / settings.batches),
            ("seconds", "mae", "privacy_level"),
        ).save(folder / "by_batch_share")
        _against_share(
            results,
            Plan.by_start_share,
            ("rho1", "Start share ρ₁", settings.start_share),
            tuple(_MEASURES),
        ).save(folder / "by_start_share")
    return {
        "mae_by_rank": "MAE against the rank k, without updates",
        "by_batch_share": f"Time, MAE and privacy against ρ₂, at ρ₁ = {settings.start_share:g}",
        "by_start_share": f"Time, MAE and privacy against ρ₁, at ρ₂ = 1/{settings.batches}",
    }


def _against_rank(results: Results) -> _Sheet:
    sources = results.settings.datasets
    sheet = _Sheet(results, new_figure(TWO_COLUMNS, 2.3), "rank")
    panels = sheet.figure.subplots(1, len(sources), squeeze=False)[0]
    for axes, (name, source) in zip(panels, sources.items(), strict=True):
        series = results.plan(name).by_rank()
        sheet.curve(axes, name, "none", "mae", series)
        sheet.published(axes, name, "none", source.rank)
        axes.set(title=plain(source.label), xlabel="Rank k", ylabel="MAE")
        _log_axis(axes, {k: str(k) for k in (2, 5, 10, 20, 50, 100) if k <= 1.1 * max(series)})
    return sheet


def _log_axis(axes: Axes, ticks: Mapping[float, str]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.minorticks_off()


def _against_share(
    results: Results,
    series: Callable[[Plan, str], Mapping[float, Trial]],
    share: tuple[str, str, float],
    measures: Sequence[str],
) -> _Sheet:
    """`share` is the varied share's column, its label, and where the published MAEs belong."""
    sources, (column, label, usual) = results.settings.datasets, share
    sheet = _Sheet(results, new_figure(TWO_COLUMNS, 0.3 + 1.75 * len(sources)), column)
    grid = sheet.figure.subplots(len(sources), len(measures), squeeze=False)
    for panels, (name, source) in zip(grid, sources.items(), strict=True):
        for axes, measure in zip(panels, measures, strict=True):
            for update in UPDATES:
                sheet.curve(axes, name, update, measure, series(results.plan(name), update))
                if measure == "mae":
                    sheet.published(axes, name, update, usual)
            sheet.full_svd(axes, name, measure)
            axes.set(title=plain(source.label), xlabel=label, ylabel=_MEASURES[measure])
            if column == "rho2":
                _log_axis(axes, {1 / n: f"1/{n}" if n > 1 else "1" for n in (10, 5, 3, 2, 1)})
            if measure == "seconds":
                axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    return sheet
