import numpy as np
import pytest

from bench import Factors


def test_many_pairs_score_as_the_dense_product_and_a_wrong_row_is_refused():
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(2, 50, 11)).astype(np.float32)
    users, items = rng.integers(50, size=(2, 60_000))
    wanted = (p.astype(float) @ q.T)[users, items]
    np.testing.assert_allclose(Factors(p, q).pair_scores(users, items), wanted, atol=1e-13)
    with pytest.raises(IndexError):
        Factors(p, q).pair_scores(users, items + 1)
