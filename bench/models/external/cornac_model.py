"""Any of Cornac's models of pairs, by the name of its class."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError, unknown
from bench.core.options import option
from bench.data.interactions import Interactions
from bench.models.external.contract import ExternalModel, keywords_of
from bench.models.external.states import Scored
from bench.models.fitted import Fitted


@dataclass(frozen=True)
class CornacOptions:
    model: str = option("BPR", "a class of cornac.models")
    settings: tuple[str, ...] = option((), "its keywords, such as [k:32,max_iter:50]")
    ratings: bool = option(False, "train on the ratings, and not on ones")


class Cornac(ExternalModel[CornacOptions]):
    """A model of the library Cornac, seen through its scores."""

    name = "cornac"
    label = "Cornac"
    Options = CornacOptions
    library = "cornac"
    live = True

    def check(self, train: Interactions) -> None:
        self._made()
        if self.options.ratings and train.ratings is None:
            raise InputError(f"{self.name}.ratings=true needs ratings, and this data has none.")

    def fit(self, train: Interactions) -> Fitted:
        # Cornac would number only the ids that it sees, and so otherwise in each of the models.
        maps = ({row: row for row in range(count)} for count in (train.n_users, train.n_items))
        values = np.array(train.ratings) if self.options.ratings else np.ones(len(train))
        triples = train.users.astype(np.int64), train.items.astype(np.int64), values
        dataset = self.imported("data").Dataset(
            train.n_users, train.n_items, *maps, triples, seed=self.small_seed
        )
        (own := self._made()).fit(dataset)

        def scores(users: Ints) -> Floats:
            return np.array([np.asarray(own.score(user)).ravel() for user in users.tolist()])

        return Scored(own, train, scores)

    def _made(self) -> Any:
        models, name = self.imported("models"), self.options.model
        if not isinstance(kind := getattr(models, name, None), type):
            raise unknown(f"{self.name}.model", name, [n for n in dir(models) if n[0].isupper()])
        usual = {"seed": self.small_seed, "verbose": False}
        usual = {key: usual[key] for key in usual.keys() & inspect.signature(kind).parameters}
        try:
            return kind(**keywords_of(self.options.settings, f"{self.name}.settings") | usual)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name}.settings do not suit {name}: {error}") from None
