"""MovieLens (Harper and Konstan 2015). For research, with citation; no redistribution."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench import hashing
from bench.core.arrays import Ints
from bench.core.options import option
from bench.data.dataset import Data, Dataset, Folders
from bench.data.download import Remote, compared, locate
from bench.data.files.loading import load_files
from bench.data.files.options import FileOptions
from bench.data.ids import Ids
from bench.data.merge import assemble
from bench.data.parsed import cached

_SITE = "https://files.grouplens.org/datasets/movielens"


@dataclass(frozen=True)
class SampleOptions:
    share: float = option(1.0, "keep only this share of the users", above=0, at_most=1)


class MovieLens1M(Dataset[SampleOptions]):
    """MovieLens-1M: a million film ratings with times and genres."""

    name = "ml-1m"
    public = True
    label = "MovieLens-1M"
    Options = SampleOptions
    remote = Remote(
        f"{_SITE}/ml-1m.zip", "md5:c4d9eecfca2ab87c1945afe126590906", ("ratings.dat", "movies.dat")
    )
    #: Interactions, users and items.
    published = (1_000_209, 6_040, 3_706)

    def load(self, folders: Folders) -> Data:
        ratings, movies = files = locate(
            folders, self.remote.filename.removesuffix(".zip"), [self.remote]
        )

        def parse() -> Data:
            options = FileOptions(path=str(ratings), categories_path=str(movies))
            return compared(load_files(options).data, self.label, self.published)

        return _share(cached(folders, files, self.name, parse), self.options, self.label)


class MovieLens10M(MovieLens1M):
    """MovieLens-10M: ten million film ratings with times and genres."""

    name = "ml-10m"
    label = "MovieLens-10M"
    remote = Remote(
        f"{_SITE}/ml-10m.zip", "md5:ce571fd55effeba0271552578f2648bd", ("ratings.dat", "movies.dat")
    )
    published = (10_000_054, 69_878, 10_677)


class MovieLens20M(MovieLens1M):
    """MovieLens-20M: twenty million film ratings with times and genres."""

    name = "ml-20m"
    label = "MovieLens-20M"
    remote = Remote(
        f"{_SITE}/ml-20m.zip", "md5:cd245b17a1ae2cc31bb14903e1204af3", ("ratings.csv", "movies.csv")
    )
    published = (20_000_263, 138_493, 26_744)


@dataclass(frozen=True)
class FoldOptions(SampleOptions):
    fold: int | None = option(None, "the published fold to test on", at_least=1, at_most=5)


class MovieLens100K(Dataset[FoldOptions]):
    """MovieLens-100K: 100,000 film ratings with times, genres and five published folds."""

    name = "ml-100k"
    public = True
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
            from bench.data.files.reader import read_rows

            rows, _ = read_rows(ratings, FileOptions(format="table"))
            data = assemble(rows).data
            pairs = data.interactions
            data = replace(data, categories=_genres(movies, genres, pairs.item_ids))
            if fold is not None:
                # The published folds are the five consecutive fifths of u.data.
                lines_of_fold = np.array_split(np.arange(len(rows.users)), 5)[fold - 1]
                test = np.zeros(len(pairs), bool)
                test[pairs.find(rows.users[lines_of_fold], rows.items[lines_of_fold])] = True
                note = f"Fold {fold} tests on {test.sum():,} interactions."
                data = replace(data, given_test=test, notes=(*data.notes, note))
            return compared(data, self.label, (100_000, 943, 1_682))

        whole = cached(folders, files, [self.name, fold], parse)
        return _share(whole, self.options, self.label)


def _share(data: Data, options: SampleOptions, label: str) -> Data:
    """The pairs of a fixed share of the users. A smaller share lies inside a larger one."""
    if options.share == 1:
        return data
    pairs = data.interactions
    keep = (hashing.uniform(hashing.key("share"), pairs.user_ids.keys) < options.share)[pairs.users]
    return replace(
        data,
        interactions=pairs.take(keep),
        given_test=None if data.given_test is None else data.given_test[keep],
        label=f"{data.label or label} ({100 * options.share:g}% of users)",
        notes=(*data.notes, f"share={options.share:g} keeps {keep.sum():,} interactions."),
    )


def _genres(movies: Path, genres: Path, items: Ids) -> dict[str, Ints]:
    """u.item ends in one flag for each line of u.genre."""
    from bench.data.files.categories import grouped

    names = [line.partition("|")[0] for line in genres.read_text("latin-1").split()]
    films = [line.split("|") for line in movies.read_text("latin-1").split("\n")]
    return grouped(
        (name, items.find(cells[0] for cells in films if cells[at : at + 1] == ["1"]))
        for at, name in enumerate(names, 5)
    )
