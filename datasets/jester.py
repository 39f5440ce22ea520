"""Jester 1 (Goldberg, Roeder, Gupta and Perkins 2001). For research, with citation."""

from pathlib import Path

from bench.core.errors import InputError
from bench.core.options import NoOptions
from bench.data.dataset import Data, Dataset, Folders
from bench.data.download import Remote, compared, found, locate
from bench.data.files.loading import load_files
from bench.data.files.options import FileOptions
from bench.data.parsed import cached


class Jester(Dataset[NoOptions]):
    """Jester 1: 1.8 million ratings of 100 jokes, from −10 to 10."""

    name = "jester"
    public = True
    label = "Jester"
    remote = Remote(
        "https://goldberg.berkeley.edu/jester-data/jester-data-1.zip", None, ("jester-data-1.xls",)
    )
    published = (1_810_455, 24_983, 100)

    def load(self, folders: Folders) -> Data:
        path = found(folders, self.name, "jester-data-1.csv")
        path = path or locate(folders, self.name, [self.remote], self._verify)[0]
        return cached(folders, [path], self.name, lambda: self._parse(path))

    def _parse(self, path: Path) -> Data:
        options = FileOptions(str(path), "wide", header=False, missing="99")
        return compared(load_files(options).data, self.label, self.published)

    def _verify(self, path: Path) -> None:
        """No checksum is published, so a download is held to the published counts."""
        data = self._parse(path)
        if data.label:
            raise InputError(f"{path.name} is not as published, with {data.interactions}")
