"""The user's own file."""

from dataclasses import replace
from pathlib import Path

from bench.core.options import values_of
from bench.data.dataset import Data, Dataset, Folders
from bench.data.files.loading import files_of, load_files
from bench.data.files.options import FileOptions
from bench.data.parsed import cached


class File(Dataset[FileOptions]):
    """Your own interactions: text, Parquet, JSON Lines, Excel or a SciPy matrix."""

    name = "file"
    Options = FileOptions

    def load(self, folders: Folders) -> Data:
        files, label = files_of(self.options), Path(self.options.path or "").absolute().name

        def parse() -> Data:
            return replace(load_files(self.options).data, label=label)

        return cached(folders, list(files.values()), values_of(self.options), parse)
