"""Pinterest-20 (Geng et al. 2015, as filtered by He et al. 2017). No terms are stated."""

from dataclasses import replace

from bench.core.options import NoOptions, values_of
from bench.data.dataset import Data, Dataset, Folders
from bench.data.download import Remote, found, locate
from bench.data.files.loading import load_files
from bench.data.files.options import FileOptions
from bench.data.parsed import cached

_SITE = "https://raw.githubusercontent.com/hexiangnan/neural_collaborative_filtering/master/Data"
_USERS = 55_187


class Pinterest(Dataset[NoOptions]):
    """Pinterest-20: the pins of 55,187 users, without ratings or times."""

    name = "pinterest"
    public = True
    label = "Pinterest"
    remotes = (
        Remote(
            f"{_SITE}/pinterest-20.train.rating",
            "sha256:7b0a8286dfe12ac7241d4e6cc830f372277d6d80f01ff68873dc366c9354b5a4",
        ),
        Remote(
            f"{_SITE}/pinterest-20.test.rating",
            "sha256:3a8a8f7eb8e21cc5928b8259dd2c265269ecfa219d92ba829249956aa293d732",
        ),
    )

    def load(self, folders: Folders) -> Data:
        part = found(folders, "pinterest-partial", "interactions.txt")
        if part and not all(found(folders, self.name, r.filename) for r in self.remotes):
            files, options = [part], FileOptions(str(part), "lists")
        else:
            train, test = files = locate(folders, self.name, self.remotes)
            # Every row ends in a rating of 1 and a time of 0, which say nothing.
            options = FileOptions(
                str(train), "table", rating="none", time="none", test_path=str(test)
            )

        def parse() -> Data:
            data = load_files(options).data
            if (users := data.interactions.n_users) == _USERS:
                return data
            note = f"This is a part of Pinterest: {users:,} of {_USERS:,} users."
            return replace(data, label="Pinterest (partial)", notes=(*data.notes, note))

        return cached(folders, files, [self.name, values_of(options)], parse)
