import numpy as np
import pytest

from bench.data.interactions import Interactions


@pytest.fixture(scope="session")
def small():
    """13 users and 11 items. User 0 and item 0 have no pairs."""
    cells = np.random.default_rng(0).random((13, 11)) < 0.5
    cells[0] = cells[:, 0] = False
    return Interactions.from_rows(*np.nonzero(cells), 13, 11)


@pytest.fixture(scope="session")
def tastes():
    """400 users, who take about 30 of 300 items by four hidden tastes."""
    rng = np.random.default_rng(1)
    liking = rng.normal(size=(400, 4)) @ rng.normal(size=(4, 300)) + rng.gumbel(size=(400, 300))
    return Interactions.from_rows(*np.nonzero(liking > np.quantile(liking, 0.9)), 400, 300)
