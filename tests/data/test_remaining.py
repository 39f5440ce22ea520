from dataclasses import replace

import numpy as np
import pytest

from bench.data.interactions import Interactions
from bench.data.remaining import Remaining
from bench.data.request import Request


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((70, 90)) < np.linspace(0, 0.9, 70)[:, None])
    return Interactions.from_rows(users, items, 70, 90, ratings=random.random(len(users)))


def test_it_answers_as_the_plain_data_does_along_a_queue(data):
    random, lazy = np.random.default_rng(1), Remaining.of(data)
    for turn in range(80):
        users, items = random.integers(70, size=9), random.integers(90, size=9)
        whole = [data.of_users(users[:1]), data.of_items(items[:1])][turn % 2]
        gone = np.concatenate([random.integers(len(data), size=3), whole, [0, len(data) - 1]])
        ours, theirs = Request(lazy, gone), Request(data, gone)
        assert ours.pairs.digest == theirs.pairs.digest
        assert np.array_equal(ours.emptied_users, theirs.emptied_users)
        assert np.array_equal(ours.emptied_items, theirs.emptied_items)
        users, items = (
            np.append(users, data.users[gone[:3]]),
            np.append(items, data.items[gone[:3]]),
        )
        lazy, data = ours.retained(), theirs.retained()
        for ask in (
            len,
            lambda d, u=users, i=items: d.find(u, i),
            lambda d, u=users: d.of_users(u),
            lambda d, u=users: d.degrees_of_users(u),
            lambda d, u=users: d.items_of(u[-1]),
            lambda d, i=items: d.of_items(i),
            lambda d: d.item_degrees,
        ):
            assert np.array_equal(ask(lazy), ask(data))
        assert lazy.unindexed().digest == data.digest
        assert "whole" not in vars(lazy)
    assert len(lazy.base) < len(data) + len(lazy.removed) + 1 < 2800, "the base was never renewed"


def test_whole_columns_are_built_when_they_are_read(data):
    lazy, plain = Remaining.of(data).without([5, 9]), data.without([5, 9])
    assert np.array_equal(lazy.item_order, plain.item_order)
    assert (lazy.matrix() != plain.matrix()).nnz == 0
    assert replace(lazy, ratings=None).digest == replace(plain, ratings=None).digest
    assert len(lazy.from_rows([0], [1], 2, 2)) == 1
    assert lazy.without([5]).digest == plain.without([5]).digest
