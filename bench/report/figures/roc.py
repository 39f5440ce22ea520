"""The ROC curves of the audit's strongest attack, and those that earlier releases stored."""

from collections.abc import Sequence

import numpy as np

from bench.report.caveats import about_seeds
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Group, Series
from bench.report.statistics import Estimate, estimate

#: By their names in a record's details.
_TITLES = {
    "audit": "The strongest attack",
    "lira": "An earlier release's audit",
    "attack": "The attack against the twin",
}
_RATES = np.geomspace(1e-3, 1, 52).tolist()


def roc(groups: Sequence[Group], kind: str) -> Drawing | None:
    """A panel per group; each curve is the mean over seeds at fixed false-positive rates.

    The axes are logarithmic, to show the units that an attack is sure of.
    """
    rates = _RATES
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
            numbers += [
                panels.point(group, series, one, false_positive_rate=rate)
                for rate, one in zip(rates, found, strict=True)
            ]
        panel.set(xscale="log", yscale="log")
        panels.log_ticks(panel.xaxis)
        panels.log_ticks(panel.yaxis)
        limits = {"xlim": (rates[0], 1), "ylim": (rates[0] / 2, 1.2)}
        panel.set(xlabel="False-positive rate", **limits)
        panels.title(panel, panels.panel_name(group))
    panels.label_rows(axes, "True-positive rate")
    caption = (
        f"{_TITLES[kind]}: {groups[0].label('model')}, forgetting {groups[0].spec.forget}. "
        "The diagonal is chance; a curve far above it gives the data away. "
    )
    return Drawing(figure, caption + about_seeds(drawn), numbers)


def _mean_curve(series: Series, kind: str, at: list[float]) -> list[Estimate]:
    attacks = [run.details[kind] for run in series.runs.values() if kind in run.details]
    rates = [np.interp(at, attack["fpr"], attack["tpr"]).tolist() for attack in attacks]
    return [found for values in zip(*rates, strict=True) if (found := estimate(values))]
