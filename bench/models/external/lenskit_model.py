"""Any of LensKit's scorers, by its module and class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError
from bench.core.options import option
from bench.data.interactions import Interactions
from bench.models.external.contract import ExternalModel, keywords_of
from bench.models.external.states import Scored
from bench.models.fitted import Fitted


@dataclass(frozen=True)
class LensKitOptions:
    model: str = option("als.ImplicitMFScorer", "a scorer, as MODULE.CLASS within lenskit")
    settings: tuple[str, ...] = option((), "its keywords, such as [embedding_size:32]")


class LensKit(ExternalModel[LensKitOptions]):
    """A scorer of the library LensKit, seen through its scores."""

    name = "lenskit"
    label = "LensKit"
    Options = LensKitOptions
    library = "lenskit"
    live = True

    def check(self, train: Interactions) -> None:
        self._made()

    def fit(self, train: Interactions) -> Fitted:
        data, own = self.imported("data"), self._made()
        columns = {"user_id": train.users, "item_id": train.items, "rating": train.ratings}
        frame = pd.DataFrame({name: np.array(a) for name, a in columns.items() if a is not None})
        dataset = data.from_interactions_df(frame)
        own.train(dataset, self.imported("training").TrainingOptions(rng=self.small_seed))
        items = data.ItemList(item_ids=np.arange(train.n_items, dtype=np.int32))

        def scores(users: Ints) -> Floats:
            found = np.zeros((len(users), train.n_items), np.float32)
            for at in np.flatnonzero(train.user_degrees[users]):
                # As in a pipeline, the scorer is given the history that it was trained on.
                query = data.RecQuery(int(users[at]), dataset.user_row(int(users[at])))
                row = own(query=query, items=items).scores()
                # NaN stands for an unknown item, or for one without neighbours.
                if not (missing := np.isnan(row)).all():
                    found[at] = np.where(missing, row[~missing].min(), row)
            return found

        return Scored(own, train, scores)

    def _made(self) -> Any:
        self.imported()
        module, _, name = self.options.model.rpartition(".")
        try:
            kind = getattr(self.imported(module), name)
            return kind(**keywords_of(self.options.settings, f"{self.name}.settings"))
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.name}.model={self.options.model} cannot be made: {error}"
            ) from None
