"""A data set."""

from dataclasses import dataclass

import numpy as np

import bench
from bench import hashing


@dataclass(frozen=True)
class ClubsOptions:
    users: int = bench.option(200, "number of users", at_least=10)
    items: int = bench.option(150, "number of items", at_least=20)
    clubs: int = bench.option(5, "number of clubs", at_least=1)


class Clubs(bench.Dataset[ClubsOptions]):
    """Generated: users mostly pick the items of their own club."""

    name = "clubs"
    label = "Clubs"
    Options = ClubsOptions

    def load(self, folders: bench.Folders) -> bench.Data:
        size = self.options
        users, items = np.indices((size.users, size.items)).reshape(2, -1)
        chance = np.where(users % size.clubs == items % size.clubs, 0.5, 0.02)
        picked = hashing.uniform(hashing.key("clubs"), users, items) < chance
        pairs = bench.Interactions.from_rows(users[picked], items[picked], size.users, size.items)
        return bench.Data(pairs)
