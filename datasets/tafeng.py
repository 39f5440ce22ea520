"""TaFeng, as the Next Basket Reality Check has it (Li et al., arXiv 2109.14233).

Its source states no licence, so do not pass the file on.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from bench.core.errors import InputError
from bench.core.options import NoOptions
from bench.data.dataset import Data, Dataset, Folders
from bench.data.download import Remote, compared, locate
from bench.data.ids import Ids
from bench.data.merge import Rows, assemble
from bench.data.parsed import cached

_REMOTE = Remote(
    "https://raw.githubusercontent.com/liming-7/A-Next-Basket-Recommendation-Reality-Check/"
    "ca1a58e84189998f971c0b781541d9101ec094f1/mergeddataset/tafeng_merged.json",
    "sha256:a918a2afeb7f3541a28673fcbd22632c1554080d81ef18e2d6dc3c9cf8e6ae6f",
)
#: Distinct pairs, users and items.
_PUBLISHED = (504_437, 13_858, 11_997)


class TaFeng(Dataset[NoOptions]):
    """TaFeng: 91,227 baskets of a grocery shop, in each customer's order but without dates."""

    name = "tafeng"
    label = "TaFeng"
    public = True

    def load(self, folders: Folders) -> Data:
        files = locate(folders, self.name, (_REMOTE,))

        def parse() -> Data:
            return compared(assemble(_rows(files[0])).data, self.label, _PUBLISHED)

        return cached(folders, files, self.name, parse)


def _rows(path: Path) -> Rows:
    """A basket's id is its number in its history. Times count back from each user's last."""
    try:
        users, numbers, times, items = zip(
            *(
                (user, number, number - len(baskets), item)
                for user, baskets in json.loads(path.read_bytes()).items()
                for number, basket in enumerate(baskets, 1)
                for item in basket
            ),
            strict=True,
        )
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is not a JSON map from users to baskets: {error}") from error
    columns = []
    for values in (users, items, numbers):
        codes, distinct = pd.factorize(np.array(values))
        ids, rows = Ids.sorting(list(map(str, distinct)))
        columns.append((rows[codes], ids))
    (user_rows, user_ids), (item_rows, item_ids), (rows, ids) = columns
    when = np.array(times, np.float64)
    return Rows(user_rows, item_rows, user_ids, item_ids, times=when, baskets=ids.keys[rows])
