"""The two forms in which the user's functions get data and give answers: matrices, and frames."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from bench.core.arrays import Floats, Ints
from bench.core.errors import InputError
from bench.data.events import Events
from bench.data.histories import Histories, HistoryKind
from bench.data.ids import Ids
from bench.data.interactions import Interactions


class Matrices:
    """Users and items are row numbers."""

    history: HistoryKind = "set"

    def data(self, pairs: Interactions) -> Any:
        """A copy, with the ratings as its values, or else ones."""
        ratings = None if pairs.ratings is None else pairs.ratings.astype(np.float32)
        columns = pairs.matrix(ratings).data, pairs.items.copy(), pairs.user_starts.astype(np.int32)
        return csr_matrix(columns, (pairs.n_users, pairs.n_items))

    def users(self, rows: Ints, ids: Ids) -> Any:
        return rows

    def histories(self, histories: Histories, ids: Ids) -> Any:
        queries, items = _spelt(histories)
        shape = len(histories), len(ids)
        return csr_matrix((np.ones(len(items), np.float32), (queries, items)), shape)

    def scores(self, answer: Any, ids: Ids) -> Any:
        return answer

    def vectors(self, answer: Any, data: Interactions) -> Any:
        return answer

    def listed(self, items: Any, ids: Ids) -> Ints:
        """The rows of one list. Many libraries fill a short list with −1."""
        rows = np.asarray(items)
        if rows.ndim != 1 or (
            len(rows) and (rows.dtype.kind not in "iu" or rows.max() >= len(ids))
        ):
            raise InputError("recommend must give a list of item row numbers for each user.")
        return rows[rows >= 0].astype(np.int64)


class Frames(Matrices):
    """Users and items are raw ids, as text."""

    history = "sequence"

    def data(self, pairs: Interactions) -> Any:
        """A row for each event, by user and time."""
        events = Events.of(pairs)
        columns = {
            "user": self.users(events.users, pairs.user_ids),
            "item": self.users(events.items, pairs.item_ids),
        }
        return pd.DataFrame(columns | {n[:-1]: getattr(events, n) for n in pairs.details()})

    def users(self, rows: Ints, ids: Ids) -> Any:
        return np.array(ids.names, object)[rows]

    def histories(self, histories: Histories, ids: Ids) -> Any:
        queries, items = _spelt(histories)
        return [
            list(one)
            for one in np.split(self.users(items, ids), np.flatnonzero(np.diff(queries)) + 1)
        ]

    def scores(self, answer: Any, ids: Ids) -> Any:
        if not isinstance(answer, pd.DataFrame):
            raise InputError(
                "With frames, scores must give a data frame with a column per item id."
            )
        return self._by_id(answer.T, ids, "scores").T

    def vectors(self, answer: Any, data: Interactions) -> Any:
        if not all(isinstance(table, pd.DataFrame) for table in answer):
            raise InputError("With frames, vectors must give two data frames, indexed by id.")
        sides = zip(answer, (data.user_ids, data.item_ids), strict=False)
        return [self._by_id(table, ids, "vectors") for table, ids in sides]

    def listed(self, items: Any, ids: Ids) -> Ints:
        return ids.rows(items, "item")

    def _by_id(self, table: pd.DataFrame, ids: Ids, what: str) -> Floats:
        """An id that the table lacks gets NaN."""
        found = np.full((len(ids), table.shape[1]), np.nan, np.float32)
        found[ids.rows(table.index, f"such id, which {what} gave:")] = table.to_numpy(np.float32)
        return found


def _spelt(histories: Histories) -> tuple[Ints, Ints]:
    """The query and the item of every entry."""
    items = histories.items[histories.positions()]
    queries = np.repeat(np.arange(len(histories)), histories.stops - histories.starts)
    kept = items != histories.left_out[queries]
    return queries[kept], items[kept]
