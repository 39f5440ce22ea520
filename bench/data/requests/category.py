"""Users who withdraw everything they have in one sensitive category."""

from dataclasses import dataclass

import numpy as np

from bench.core.errors import InputError, unknown
from bench.core.options import canonical, option
from bench.data.dataset import Data
from bench.data.request import RequestKind, Selection, Targets
from bench.data.requests.random import share_of, shuffled
from bench.data.splits import Split


@dataclass(frozen=True)
class CategoryOptions:
    name: str | None = option(None, "the category; by default the one of median size in pairs")


class Category(RequestKind[CategoryOptions]):
    """For a share of the users who have any, all their pairs in one item category."""

    name = "category"
    Options = CategoryOptions

    def select(self, data: Data, split: Split, ratio: float, seed: int) -> Selection:
        train = split.train
        items = data.categories[self._chosen(data)]
        inside = np.isin(train.items, items)
        counts = np.bincount(train.users[inside], minlength=train.n_users)
        ranked = shuffled(counts, train.user_ids.keys, seed)
        users = ranked[: share_of(len(ranked), ratio)]
        positions = train.of_users(users)
        units = np.repeat(np.arange(len(users)), counts[users])
        return Selection(split, positions[inside[positions]], units, Targets(items, np.sort(users)))

    def _chosen(self, data: Data) -> str:
        if not data.categories:
            raise InputError(
                "forget=category needs item categories, and this data set has none. "
                "`python -m bench list file` shows how to give them for your own data."
            )
        wanted = self.options.name
        if wanted is None:
            degrees = data.interactions.item_degrees
            sizes = sorted((degrees[rows].sum(), name) for name, rows in data.categories.items())
            return sizes[len(sizes) // 2][1]
        for name in (wanted, *data.categories):
            if name in data.categories and canonical(name) == canonical(wanted):
                return name
        raise unknown("category.name", wanted, data.categories)
