"""MovieLens (Harper and Konstan 2015). For research, with citation; no redistribution."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.arrays import Ints
from bench.data.dataset import Data, Dataset, Folders
from bench.data.download import Remote, compared, locate
from bench.data.ids import Ids
from bench.data.merge import Rows, assemble
from bench.data.parsed import cached
from bench.options import NoOptions, option

_SITE = "https://files.grouplens.org/datasets/movielens"


def _rows(path: Path) -> Rows:
    table = np.array(path.read_bytes().replace(b"::", b" ").split(), np.int64).reshape(-1, 4)
    (us, users), (its, items) = (np.unique(table[:, k], return_inverse=True) for k in (0, 1))
    ratings, times = table[:, 2].astype(float), table[:, 3].astype(float)
    return Rows(users, items, Ids(map(str, us)), Ids(map(str, its)), ratings, times)


def _genres(pairs: list[tuple[str, str]], ids: Ids) -> dict[str, Ints]:
    found = {g: ids.find(i for i, h in pairs if h == g) for g in sorted({g for _, g in pairs})}
    return {g: np.sort(rows[rows >= 0]) for g, rows in found.items()}


class MovieLens1M(Dataset[NoOptions]):
    """MovieLens-1M: a million film ratings with times and genres."""

    name = "ml-1m"
    label = "MovieLens-1M"
    remote = Remote(
        f"{_SITE}/ml-1m.zip", "md5:c4d9eecfca2ab87c1945afe126590906", ("ratings.dat", "movies.dat")
    )

    def load(self, folders: Folders) -> Data:
        ratings, movies = files = locate(folders, "ml-1m", [self.remote])

        def parse() -> Data:
            data = assemble(_rows(ratings)).data
            lines = [line.split("::") for line in movies.read_text("latin-1").split("\n") if line]
            pairs = [(cells[0], genre) for cells in lines for genre in cells[2].split("|")]
            data = replace(data, categories=_genres(pairs, data.interactions.item_ids))
            return compared(data, self.label, (1_000_209, 6_040, 3_706))

        return cached(folders.cache, files, self.name, parse)


@dataclass(frozen=True)
class FoldOptions:
    fold: int | None = option(None, "the published fold to test on", at_least=1, at_most=5)


class MovieLens100K(Dataset[FoldOptions]):
    """MovieLens-100K: 100,000 film ratings with times, genres and five published folds."""

    name = "ml-100k"
    label = "MovieLens-100K"
    Options = FoldOptions
    remote = Remote(
        f"{_SITE}/ml-100k.zip",
        "md5:0e33842e24a9c977be4e0107933c0723",
        ("u.data", "u.item", "u.genre"),
    )

    def load(self, folders: Folders) -> Data:
        ratings, movies, genres = files = locate(folders, "ml-100k", [self.remote])
        fold = self.options.fold

        def parse() -> Data:
            rows = _rows(ratings)
            data = assemble(rows).data
            pairs = data.interactions
            names = [line.partition("|")[0] for line in genres.read_text("latin-1").split()]
            lines = [line.split("|") for line in movies.read_text("latin-1").split("\n") if line]
            flagged = [
                (cells[0], name)
                for cells in lines
                for name, flag in zip(names, cells[5:], strict=False)
                if flag == "1"
            ]
            data = replace(data, categories=_genres(flagged, pairs.item_ids))
            if fold is not None:
                # The published folds are the five consecutive fifths of u.data.
                lines_of_fold = np.array_split(np.arange(len(rows.users)), 5)[fold - 1]
                test = np.zeros(len(pairs), bool)
                test[pairs.find(rows.users[lines_of_fold], rows.items[lines_of_fold])] = True
                note = f"Fold {fold} tests on {test.sum():,} interactions."
                data = replace(data, given_test=test, notes=(*data.notes, note))
            return compared(data, self.label, (100_000, 943, 1_682))

        return cached(folders.cache, files, [self.name, fold], parse)
