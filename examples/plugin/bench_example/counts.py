"""A model."""

import numpy as np

import bench


class Counts(bench.Model[bench.NoOptions]):
    """Scores an item by its number of users, for everyone alike."""

    name = "counts"
    label = "Counts"

    def fit(self, train: bench.Interactions) -> bench.Fitted:
        users = np.ones((train.n_users, 1), np.float32)
        return bench.Factors(users, train.item_degrees[:, None].astype(np.float32))
