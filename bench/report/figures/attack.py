"""The ROC curves of the membership attack, and of the per-example audit."""

from collections.abc import Sequence

import numpy as np

from bench.report.caveats import about_seeds
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Group, Series
from bench.report.statistics import Estimate, estimate

_RATES = [step / 50 for step in range(51)]
_LOG_RATES = np.geomspace(1e-3, 1, 52).tolist()


def roc(groups: Sequence[Group], *, audit: bool = False) -> Drawing | None:
    """A panel per group; each curve is the mean over seeds at fixed false-positive rates.

    The per-example `audit` is drawn on log axes, which show the pairs that it is sure of.
    """
    kind, rates = ("lira", _LOG_RATES) if audit else ("attack", _RATES)
    curves = {g: {s: c for s in g.series if (c := _mean_curve(s, kind, rates))} for g in groups}
    curves = {group: found for group, found in curves.items() if found}
    drawn = [series for found in curves.values() for series in found]
    if not drawn:
        return None
    figure, axes = panels.grid(len(curves), height=2.0, legend=panels.line_legend(drawn))
    numbers = []
    for panel, (group, lines) in zip(axes, curves.items(), strict=True):
        panel.plot(rates, rates, color="black", linewidth=0.5)
        for place, (series, found) in enumerate(lines.items()):
            marked = slice(2 + 3 * place % 13, None, 13)
            panel.plot(rates, [one.mean for one in found], markevery=marked, **series.look.line())
            if not audit:  # On log axes, an interval that reaches 0 would fill the panel.
                panels.curve(panel, series, rates[marked], found[marked], linestyle="", marker="")
            numbers += [
                panels.point(group, series, one, false_positive_rate=rate)
                for rate, one in zip(rates, found, strict=True)
            ]
        if audit:
            panel.set(xscale="log", yscale="log")
            panels.log_ticks(panel.xaxis)
            panels.log_ticks(panel.yaxis)
        limits = {"xlim": (rates[0], 1), "ylim": (rates[0] / 2, 1.2 if audit else 1.02)}
        panel.set(xlabel="False-positive rate", **limits)
        panels.title(panel, panels.panel_name(group))
    panels.label_rows(axes, "True-positive rate")
    title = "The per-example audit, on log axes" if audit else "The membership attack"
    caption = (
        f"{title}: {groups[0].label('model')}, forgetting {groups[0].spec.forget}. "
        "The diagonal is chance; a curve far from it, on either side, gives the pairs away. "
    )
    return Drawing(figure, caption + about_seeds(drawn), numbers)


def _mean_curve(series: Series, kind: str, at: list[float]) -> list[Estimate]:
    attacks = [run.details[kind] for run in series.runs.values() if kind in run.details]
    rates = [np.interp(at, attack["fpr"], attack["tpr"]).tolist() for attack in attacks]
    return [found for values in zip(*rates, strict=True) if (found := estimate(values))]
