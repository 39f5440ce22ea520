"""BPR matrix factorisation (Rendle et al. 2009)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bench.core import hashing
from bench.core.arrays import Floats, Ints, Mask
from bench.core.options import option
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Factors, Fitted, require_finite
from bench.models.model import IterativeModel, Schedule
from bench.models.objective import Objective
from bench.models.patched import Patched, tables_of
from bench.models.steps import TrainingSteps, Watcher

if TYPE_CHECKING:
    from bench.models.bpr.ordering import Epoch

#: A smaller item group would run out of negatives for active users.
_ITEMS_PER_GROUP = 128


@dataclass(frozen=True)
class BprOptions:
    dim: int = option(64, "length of the vectors", at_least=1, at_most=4096)
    epochs: int = option(20, "passes over the data; fixed, as a twin needs", at_least=1)
    learning_rate: float = option(0.05, "first SGD rate; it falls linearly to 0", above=0)
    reg: float = option(0.01, "L2 weight on each vector of a triple", at_least=0)
    negatives: int = option(4, "uniform negatives per positive", at_least=1, at_most=256)
    fixed_negatives: bool = option(False, "use the same negatives in every epoch")
    init_std: float = option(0.05, "standard deviation of the initial vectors", above=0)
    groups: int = option(8, "user and item groups: most threads used", at_least=1, at_most=128)


class BPR(IterativeModel[BprOptions]):
    """BPR matrix factorisation, compiled; the same bits on any number of threads.

    A triple's loss is −log σ(p_u·(q_i − q_j)) + reg/2 · (‖p_u‖² + ‖q_i‖² + ‖q_j‖²).
    """

    name = "bpr"
    label = "BPR"
    Options = BprOptions
    concurrent = True
    supports_id_draws = True
    supports_linear_term = True
    on_other_devices = "bpr_torch"

    @property
    def dim(self) -> int:
        return self.options.dim

    @property
    def epochs(self) -> int:
        return self.options.epochs

    def initial_users(self, users: Ints) -> Floats:
        return self._initial("user", users)[:, : self.dim]

    def train(self, data: Interactions, schedule: Schedule, start: Fitted | None = None) -> Fitted:
        return self._train(data, schedule, start, lambda *shown: None)

    def training_steps(self) -> TrainingSteps:
        if type(self).train is not BPR.train or type(self).fit is not BPR.fit:
            return super().training_steps()
        return _Steps(self)

    def rates(self, data: Interactions, schedule: Schedule, epoch: int) -> Floats:
        """The learning rate of each round of an epoch."""
        groups, first_rate = self.groups(data), self.options.learning_rate * schedule.rate
        done: Floats = epoch + (np.arange(groups) + 0.5) / groups
        return first_rate * (1 - done / schedule.total)

    def _train(
        self, data: Interactions, schedule: Schedule, start: Fitted | None, watch: Watcher
    ) -> Fitted:
        from bench.kernels.simd import padded
        from bench.models.bpr.training import RowPermutation, run_epoch, step_along

        catalogue = self.catalogue(data)
        if start is None:
            users = self._initial("user", self.subjects(data.user_ids))
            items = self._initial("item", self.subjects(data.item_ids))
        else:
            users, items = map(padded, start.vectors())
            idle = np.flatnonzero(~catalogue)
            items[idle] = self._initial("item", self.subjects(data.item_ids, idle))
        options, plan = self.options, self.epoch(data, catalogue)
        for side, table in enumerate((users, items)):
            watch(schedule.start, side, table, np.arange(len(table), dtype=np.int32))
        user_rows, item_rows = RowPermutation(users), RowPermutation(items)
        linear = []
        if self.linear_term is not None:
            linear = [padded(term) for term in self.tables(self.linear_term, data)]
            linear[0][data.user_degrees == 0] = linear[1][~catalogue] = 0
        for epoch in range(schedule.start, schedule.stop):
            plan.arrange(*self.keys(epoch))
            rates = self.rates(data, schedule, epoch)
            users, items = user_rows.by_group(plan.users), item_rows.by_group(plan.items)
            run_epoch(users, items, plan.placed_steps, plan.cells, rates, options.reg)
            for side, (table, dealt) in enumerate([(users, plan.users), (items, plan.items)]):
                if linear:  # An epoch descends the sum over triples, `negatives` times the loss.
                    step_along(
                        table, linear[side], dealt.members, -options.negatives * rates.mean()
                    )
                watch(epoch + 1, side, table, dealt.members)
        users, items = user_rows.by_row(), item_rows.by_row()
        require_finite("Training", users, items, advice="Lower bpr.learning_rate.")
        fitted = Factors(users[:, : self.dim], items[:, : self.dim])
        size = int(catalogue.sum())
        skipped = size * int((data.user_degrees == size).sum())
        return fitted.noting(pairs_skipped=skipped) if skipped else fitted

    def objective(self, data: Interactions) -> Objective:
        from bench.models.bpr.objective import BprObjective

        return BprObjective(data, self.dim, self.options.reg, self._trained_negatives)

    def reset_users(self, fitted: Fitted, users: Ints, data: Interactions) -> Fitted:
        user_table, item_table = tables_of(fitted)
        initial = self.initial_users(self.subjects(data.user_ids, users))
        return Patched(user_table.with_rows(users, initial), item_table)

    def epoch(self, data: Interactions, catalogue: Mask) -> "Epoch":
        """Room for the steps of one epoch on `data`."""
        from bench.models.bpr.keyed import KeyedEpoch
        from bench.models.bpr.ordering import Epoch

        shape = data, self.groups(data), self.options.negatives
        return KeyedEpoch(*shape, catalogue) if self.keyed_on_ids else Epoch(*shape)

    def groups(self, data: Interactions) -> int:
        """How many groups users and items are dealt into. No deletion changes it."""
        if self.keyed_on_ids:  # The catalogue can shrink, so its size has no say.
            return self.options.groups
        return max(1, min(self.options.groups, data.n_items // _ITEMS_PER_GROUP))

    def keys(self, epoch: int) -> tuple[np.uint64, np.uint64]:
        """The keys of an epoch's order, and of its groups and negatives."""
        negatives = 0 if self.options.fixed_negatives else epoch
        return hashing.key(self.seed, "order", epoch), hashing.key(
            self.seed, "negatives", negatives
        )

    def _trained_negatives(self, data: Interactions, pairs: Interactions) -> Ints:
        # A pair's draws depend on the catalogue and on its user's items alone.
        own = data.take(data.of_users(np.unique(pairs.users)))
        plan, drawn = self.epoch(own, self.catalogue(data)), []
        at = own.find(pairs.users, pairs.items)
        for epoch in range(self.epochs):
            plan.arrange(*self.keys(epoch))
            drawn.append(plan.negatives_by_pair()[at])
        return np.hstack(drawn)

    def _initial(self, table: str, rows: Ints) -> Floats:
        from bench.models.bpr.training import initial_rows

        purpose = hashing.key(self.seed, "initial", table)
        return initial_rows(purpose, rows, self.dim, self.options.init_std)


class _Steps(TrainingSteps):
    def __init__(self, model: BPR) -> None:
        self._model, self._schedule = model, Schedule.whole(model.epochs)
        self.reg, self.negatives = model.options.reg, model.options.negatives

    def rates(self, data: Interactions) -> Floats:
        model = self._model
        return np.array([model.rates(data, self._schedule, epoch) for epoch in range(model.epochs)])

    def initial(self, data: Interactions, side: int, rows: Ints) -> Floats:
        model, (name, ids) = self._model, [("user", data.user_ids), ("item", data.item_ids)][side]
        return model._initial(name, model.subjects(ids, rows))[:, : model.dim]

    def fit(self, train: Interactions, watch: Watcher) -> Fitted:
        return self._model._train(train, self._schedule, None, watch)

    def changes(self, request: Request) -> Ints:
        from bench.kernels.graph import Graph
        from bench.models.bpr.changes import changed_triples, differences, requesters_of

        model, train, users = self._model, request.train, np.unique(request.pairs.users)
        if not model.keyed_on_ids:
            keys = np.array([model.keys(epoch)[1] for epoch in range(model.epochs)])
            asking = requesters_of(Graph.of(train), users, request.pairs.users, request.pairs.items)
            return changed_triples(asking, train.n_items, model.groups(train), self.negatives, keys)
        positions = train.of_users(users)
        own, forgotten = train.take(positions), np.isin(positions, request.positions)
        catalogue, found = model.catalogue(train), []
        remaining = catalogue.copy()
        remaining[request.emptied_items] = False
        before, after = model.epoch(own, catalogue), model.epoch(own.take(~forgotten), remaining)
        for epoch in range(model.epochs):
            for plan in (before, after):
                plan.arrange(*model.keys(epoch))
            found.append(differences(before, after, forgotten, epoch))
        return np.concatenate(found)
