"""The three data sets of LightGCN (He et al. 2020), with its training and test pairs.

Gowalla is from Cho, Myers and Leskovec (2011), Yelp2018 from the Yelp challenge of that year, and
Amazon-Book from He and McAuley (2016). They have no order.
"""

from typing import ClassVar

from bench.core.options import NoOptions
from bench.data.dataset import Data, Dataset, Folders
from bench.data.download import Remote, compared, locate
from bench.data.files.loading import load_files
from bench.data.files.options import FileOptions
from bench.data.parsed import cached

_SITE = (
    "https://raw.githubusercontent.com/kuandeng/LightGCN/"
    "b067ec05f16a24e0e1efe63cd82385f0c469af20/Data"
)


def _remotes(folder: str, train: str, test: str) -> tuple[Remote, ...]:
    sums = {"train": train, "test": test}
    return tuple(Remote(f"{_SITE}/{folder}/{part}.txt", f"md5:{md5}") for part, md5 in sums.items())


class _LightGCNSplit(Dataset[NoOptions]):
    public = True
    remotes: ClassVar[tuple[Remote, ...]]
    #: Interactions, users and items.
    published: ClassVar[tuple[int, int, int]]

    def load(self, folders: Folders) -> Data:
        train, test = files = locate(folders, self.name, self.remotes)

        def parse() -> Data:
            data = load_files(FileOptions(str(train), "lists", test_path=str(test))).data
            return compared(data, self.label, self.published)

        return cached(folders, files, self.name, parse)


class Gowalla(_LightGCNSplit):
    """Gowalla: a million check-ins at 40,981 places, with LightGCN's split."""

    name = "gowalla"
    label = "Gowalla"
    remotes = _remotes(name, "5eec1eb2edb8dd648377d348b8e136cf", "c04e2c4bcd2389f53ed8281816166149")
    published = (1_027_370, 29_858, 40_981)


class Yelp2018(_LightGCNSplit):
    """Yelp2018: 1.6 million reviews of 38,048 businesses, with LightGCN's split."""

    name = "yelp2018"
    label = "Yelp2018"
    remotes = _remotes(name, "1b8b5d22a227e01d6de002c53d32b4c4", "0d57d7399862c32152b045ec5d2698e7")
    published = (1_561_406, 31_668, 38_048)


class AmazonBook(_LightGCNSplit):
    """Amazon-Book: three million reviews of 91,599 books, with LightGCN's split."""

    name = "amazon-book"
    label = "Amazon-Book"
    remotes = _remotes(name, "c916ecac04ca72300a016228258b41ed", "30f8ccfea18d25007ba9fb9aba4e174d")
    published = (2_984_108, 52_643, 91_599)
