"""The study's runs as a table, in which a trial is one setting on one split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bench.report.groups import Scene

LABELS = {"none": "Full SVD", "rows": "Row update", "columns": "Column update"}
#: How the ratings beyond the start matrix arrive.
UPDATES = ("rows", "columns")
SETTING = ("update", "start_share", "rank", "batches", "noise_mean", "noise_std")
MEASURES = ("mae", "privacy_prior", "privacy_level", "privacy_loss", "seconds")
_WITHOUT_UPDATES = {"start_share": 1.0, "batches": 0}


def trials_of(dataset: str, scenes: Sequence[Scene]) -> pd.DataFrame:
    """One row per finished release. Its `split` is the fold, or else the seed."""
    rows = []
    for group in (group for scene in scenes for group in scene.groups):
        for run in (run for series in group.named("release") for run in series.runs.values()):
            spec, setting = run.spec, run.spec.section("release")
            rows.append(
                {"dataset": dataset, "split": spec.section(spec.dataset).get("fold") or spec.seed}
                | setting
                | (_WITHOUT_UPDATES if setting["update"] == "none" else {})
                | {name: run.measures[f"release_{name}"] for name in MEASURES}
                | {"bins": run.details["bins"]}
            )
    frame = pd.DataFrame(rows, columns=["dataset", "split", *SETTING, *MEASURES, "bins"])
    return frame.sort_values(["split", *SETTING], ignore_index=True)


@dataclass(frozen=True)
class Trials:
    """The trials on one data set, and what the paper reports on it."""

    name: str
    frame: pd.DataFrame
    #: The preset's `published`, with this data set's part of it at the top level.
    published: Mapping[str, Any]

    @property
    def label(self) -> str:
        return str(self.published["label"])

    def at(self, update: str, **changed: Any) -> pd.DataFrame:
        """The trials at the paper's setting, but for `changed`; None there admits any value."""
        usual = {name: self.published.get(name, 0.0) for name in SETTING} | {"update": update}
        usual |= _WITHOUT_UPDATES if update == "none" else {}
        wanted = {name: value for name, value in (usual | changed).items() if value is not None}
        return self.frame[(self.frame[list(wanted)] == pd.Series(wanted)).all(axis=1)]

    def mean(self, measure: str, update: str, **changed: Any) -> float:
        """Over the splits. It is NaN if no such trial has finished."""
        return float(self.at(update, **changed)[measure].astype(float).mean())

    def along(self, option: str, measure: str, update: str) -> "pd.Series[float]":
        """The mean over the splits at each value of one option."""
        return self.at(update, **{option: None}).groupby(option)[measure].mean().astype(float)

    def noisy(self, measure: str, update: str, noise: Sequence[float]) -> float:
        """The mean in the noise table, for a mean and a standard deviation of the noise."""
        batches = self.published["noise_batches"]
        return self.mean(measure, update, batches=batches, noise_mean=noise[0], noise_std=noise[1])
