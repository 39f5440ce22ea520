import numpy as np
import pytest
import torch

from bench import hashing
from bench.data.interactions import Interactions
from bench.kernels.keyed_negatives import draw_keyed_negatives
from bench.models.pytorch.sampling import Sampler

CPU = torch.device("cpu")


@pytest.mark.parametrize("density", [0.1, 0.97])
def test_tensor_negatives_are_the_compiled_ones(density):
    cells = np.random.default_rng(0).random((40, 90)) < density
    cells[3], cells[5] = True, False
    data = Interactions.from_rows(*np.nonzero(cells), 40, 90)
    for purpose in map(hashing.key, range(4)):
        expected = draw_keyed_negatives(data, data.users, data.items, 3, purpose)
        assert np.array_equal(Sampler(data, CPU).negatives(3, purpose), expected)


def dealt(data, epoch):
    return {
        pair: number
        for number, batch in enumerate(Sampler(data, CPU).epoch(0, epoch, 5, 1))
        for pair in zip(batch.users.tolist(), batch.items[:, 0].tolist(), strict=True)
    }


def test_a_pair_keeps_its_batch_when_others_go(tastes):
    whole = dealt(tastes, 0)
    assert len(whole) == len(tastes)
    assert np.bincount(list(whole.values())).min() > 0.9 * len(tastes) / 5
    assert dealt(tastes.without(np.arange(0, len(tastes), 3)), 0).items() < whole.items()
    assert dealt(tastes, 1) != whole
