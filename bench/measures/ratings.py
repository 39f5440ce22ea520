"""Accuracy and privacy of predicted ratings."""

import numpy as np

from bench.core.arrays import Floats
from bench.core.errors import InputError
from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.privacy import rating_privacy
from bench.measures.family import Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings
from bench.measures.utility import testable
from bench.models.fitted import Fitted, require_finite


class Ratings(MeasureFamily[NoOptions]):
    """For a model that predicts ratings."""

    name = "ratings"
    position = 30
    measures = (
        Measure("mae", "MAE", "utility", "lower", "Mean absolute error of the test ratings."),
        Measure("rmse", "RMSE", "utility", "lower", "Root mean square error of the test ratings."),
        Measure(
            "privacy_level",
            "Privacy level",
            "utility",
            "higher",
            "How wide a range a training rating can still lie in, given the model's value for it.",
        ),
        Measure(
            "privacy_loss",
            "Privacy loss",
            "utility",
            "lower",
            "Share of that range which the model's value gives away. No measure of forgetting.",
        ),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        test = testable(run.request, run.test, run.seen, run.masked)
        predicts = run.explicit and len(test)
        rated = rating_measures(run.unlearned, run.retained, test) if predicts else {}
        why = "all training ratings are equal" if rated else "no ratings were predicted"
        for one in self.measures:
            found.set(one.name, rated.get(one.name), why)


def rating_measures(fitted: Fitted, train: Interactions, test: Interactions) -> dict[str, float]:
    """`mae` and `rmse` on the test ratings; `privacy_level` and `privacy_loss` on the training's.

    Scores are clipped to the range of the training ratings. What is undefined is left out: the
    errors without test pairs, and the privacy measures if all training ratings are equal.
    """
    if train.ratings is None or test.ratings is None or not len(train):
        raise InputError("MAE, RMSE and the privacy measures need data with ratings.")
    low, high = float(train.ratings.min()), float(train.ratings.max())

    def predicted(pairs: Interactions) -> Floats:
        scores = fitted.pair_scores(pairs.users, pairs.items)
        require_finite("Predicting ratings", scores)
        return np.clip(scores, low, high)

    measures: dict[str, float] = {}
    if len(test):
        errors = predicted(test) - test.ratings
        measures |= {"mae": float(np.abs(errors).mean()), "rmse": float(np.mean(errors**2) ** 0.5)}
    if low < high:
        found = rating_privacy(train.ratings, predicted(train), low, high)
        measures |= {"privacy_level": found.level, "privacy_loss": found.loss}
    return measures
