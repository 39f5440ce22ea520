"""Accuracy and privacy of predicted ratings."""

import numpy as np

from bench.core.arrays import Floats
from bench.core.errors import InputError
from bench.data.interactions import Interactions
from bench.data.privacy import rating_privacy
from bench.models.fitted import Fitted, require_finite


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
