"""The study's training and test ratings."""

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats
from bench.core.options import build
from bench.data.dataset import Folders
from bench.data.interactions import Interactions
from bench.data.splits import Given, Split
from bench.plugins.registry import Registry
from bench.studies.svd.settings import Source


def load_split(name: str, source: Source, number: int, folders: Folders) -> Split:
    """The fold of that number, or a random share of all ratings with that seed."""
    dataset = Registry().load("dataset", name)
    if source.split == "fold":
        return Given().split(dataset(build(dataset.Options, {"fold": number})).load(folders), 0)
    pairs = dataset().load(folders).interactions
    held = hashing.uniform(hashing.key(number, "split"), pairs.users, pairs.items)
    return Split(pairs.take(held >= source.test_share), pairs.take(held < source.test_share))


def dense(pairs: Interactions) -> Floats:
    """The users × items ratings in id order, with NaN where there is none."""
    table = np.full((pairs.n_users, pairs.n_items), np.nan)
    table[pairs.users, pairs.items] = pairs.ratings
    return table
