"""The membership attack's ROC curves."""

from collections.abc import Sequence

import numpy as np

from bench.report.caveats import about_seeds
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Group, Series
from bench.report.statistics import Estimate, estimate

_RATES = [step / 50 for step in range(51)]


def roc(groups: Sequence[Group]) -> Drawing | None:
    """A panel per group; each curve is the mean over seeds at fixed false-positive rates."""
    curves = {g: {s: found for s in g.series if (found := _mean_curve(s))} for g in groups}
    curves = {group: found for group, found in curves.items() if found}
    drawn = [series for found in curves.values() for series in found]
    if not drawn:
        return None
    figure, axes = panels.grid(len(curves), height=2.0, legend=panels.line_legend(drawn))
    numbers = []
    for panel, (group, lines) in zip(axes, curves.items(), strict=True):
        panel.plot([0, 1], [0, 1], color="black", linewidth=0.5)
        for place, (series, found) in enumerate(lines.items()):
            marked = slice(2 + 3 * place % 13, None, 13)
            panel.plot(_RATES, [one.mean for one in found], markevery=marked, **series.look.line())
            panels.curve(panel, series, _RATES[marked], found[marked], linestyle="", marker="")
            numbers += [
                panels.point(group, series, one, false_positive_rate=rate)
                for rate, one in zip(_RATES, found, strict=True)
            ]
        panel.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="False-positive rate")
        panels.title(panel, panels.panel_name(group))
    panels.label_rows(axes, "True-positive rate")
    caption = (
        f"The membership attack: {groups[0].label('model')}, forgetting {groups[0].spec.forget}. "
        "The diagonal is chance; a curve far from it, on either side, gives the pairs away. "
    )
    return Drawing(figure, caption + about_seeds(drawn), numbers)


def _mean_curve(series: Series) -> list[Estimate]:
    attacks = [run.details["attack"] for run in series.runs.values() if "attack" in run.details]
    rates = [np.interp(_RATES, attack["fpr"], attack["tpr"]).tolist() for attack in attacks]
    return [found for values in zip(*rates, strict=True) if (found := estimate(values))]
