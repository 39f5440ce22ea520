"""A generated data set shaped like MovieLens, which needs no download."""

from dataclasses import dataclass

import numpy as np

from bench import hashing
from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError
from bench.core.options import option
from bench.data.dataset import Data, Dataset, Folders
from bench.data.interactions import Interactions

_YEAR = 365 * 86400
_DENSEST = 0.25
_ROUNDS = 16


@dataclass(frozen=True)
class SyntheticOptions:
    users: int = option(1500, "number of users", at_least=2, at_most=10**8)
    items: int = option(1200, "number of items", at_least=8, at_most=10**8)
    interactions: int = option(120_000, "about how many pairs", at_least=4, at_most=10**9)
    categories: int = option(18, "number of item categories", at_least=1, at_most=1000)
    seed: int = option(0, "the data's own seed; a run's seed does not change it", at_least=0)
    ordered: bool = option(False, "let each item tell which come next, for sequence models")


class Synthetic(Dataset[SyntheticOptions]):
    """Generated: users with tastes, items with a long tail, ratings, times and categories.

    Every item has a category and a place on that category's circle. A user has three tastes,
    each a place in a category, and picks items near them, popular ones more often. A fifth of
    the picks follow popularity alone. Time and memory grow with the number of pairs.
    """

    name = "synthetic"
    public = True
    label = "Synthetic"
    Options = SyntheticOptions

    def load(self, folders: Folders) -> Data:
        size = self.options
        most = int(_DENSEST * size.users * size.items)
        if not 2 * size.users <= size.interactions <= most:
            raise InputError(
                f"With {size.users} users and {size.items} items, synthetic.interactions must be "
                f"between {2 * size.users} and {most}; got {size.interactions}."
            )
        rows = np.arange(size.items)
        (category, popularity), (users, items) = self._items(), self.pairs()
        ratings = (
            3.5
            + (0.2 * np.log(popularity) + 0.4 * hashing.normal(self._key("quality"), rows))[items]
            + 0.4 * hashing.normal(self._key("mood"), np.arange(size.users))[users]
            + 0.8 * hashing.normal(self._key("noise"), users, items)
            - 0.3
        )
        joined = hashing.uniform(self._key("joined"), np.arange(size.users))[users]
        times = np.floor(
            _YEAR * (30 + 2 * joined + hashing.uniform(self._key("time"), users, items))
        )
        if size.ordered:
            # A user walks once around all the items, from a start of their own and in uneven steps.
            places = np.argsort(np.argsort(category, kind="stable"))[items] / size.items
            steps = 0.002 * hashing.normal(self._key("step"), users, items)
            times = np.floor(_YEAR * (30 + (places + steps - joined) % 1))
        pairs = Interactions.from_rows(
            users, items, size.users, size.items, np.clip(np.rint(ratings), 1, 5), times
        )
        named: dict[str, Ints] = {
            f"category-{c}": np.flatnonzero(category == c) for c in np.unique(category)
        }
        return Data(pairs, categories=named, ordered=size.ordered)

    def _key(self, *purpose: str | int) -> np.uint64:
        return hashing.key("synthetic", self.options.seed, *purpose)

    def _items(self) -> tuple[Ints, Floats]:
        """Each item's category and popularity."""
        rows = np.arange(self.options.items)
        category = hashing.integers(self._key("category"), self.options.categories, rows)
        return category, np.exp(1.4 * hashing.normal(self._key("popularity"), rows))

    def pairs(self, cohort: int = 0) -> tuple[Ints, Ints]:
        """The pairs' users and items. Each `cohort` is another set of users, with the same items.

        Users pick in rounds until they have their share: a repeated pick counts once.
        """
        size, (category, popularity) = self.options, self._items()
        everyone, first = np.arange(size.users), cohort * size.users
        activity = np.exp(0.9 * hashing.normal(self._key("activity"), first + everyone))
        least = max(2, size.interactions // size.users // 6)
        spare = size.interactions - least * size.users
        degrees = np.minimum(least + np.rint(spare * activity / activity.sum()), size.items // 2)
        # Items lie on a line by category, each as wide as it is popular.
        line = np.argsort(category, kind="stable")
        ends = np.cumsum(popularity[line]) / popularity.sum()
        bounds = np.append(0, ends)[np.searchsorted(category[line], np.arange(size.categories + 1))]
        tastes = hashing.uniform(self._key("taste"), first + everyone[:, None], np.arange(3))
        home = np.minimum(np.searchsorted(bounds, tastes, "right"), size.categories) - 1
        codes = np.empty(0, np.int64)
        for turn in range(_ROUNDS):
            missing = degrees - np.bincount(codes // size.items, minlength=size.users)
            users = np.repeat(everyone, missing.astype(np.int64))
            picks = np.arange(len(users)) + 2 * cohort * size.interactions
            taste = (3 * hashing.uniform(self._key("which", turn), picks) ** 1.5).astype(np.int64)
            low = bounds[home[users, taste]]
            width = bounds[home[users, taste] + 1] - low
            offset = (0.2 + 0.05 * turn) * width * hashing.normal(self._key("offset", turn), picks)
            near = low + (tastes[users, taste] - low + offset) % width
            anywhere = 5 * hashing.uniform(self._key("anywhere", turn), picks)
            at = np.searchsorted(ends, np.where(anywhere < 1, anywhere, near))
            codes = np.append(codes, users * size.items + line[np.minimum(at, size.items - 1)])
            codes.sort()
            codes = codes[np.append(True, np.diff(codes) != 0)]
        return codes // size.items, codes % size.items
