"""Exact deletion from EASE and item-kNN, by updating what their fits are computed from."""

from bench import Compaction, Fitted, Interactions, Look, Method, NoOptions, Request, Unsupported
from bench.core.arrays import Arrays
from bench.unlearning.method import Exactness

from .counts import Cooccurrences
from .inverse import Inverse
from .state import Updatable


class Decremental(Method[NoOptions]):
    """Exact deletion from EASE and item-kNN, by updating their inverse or their counts."""

    name = "decremental"
    label = "Decremental"
    look = Look("#225555", "$D$", "||..")
    remark = "it equals Retrain bit for bit on item-kNN, and up to rounding on EASE"
    memory_advice = "It keeps a number for each two items. Use method=retrain, or fewer items."
    supports_id_draws = True
    fit_keeps_scores = True

    @property
    def exact(self) -> bool:  # type: ignore[override]
        return self._state.same_bits

    @property
    def exactness(self) -> Exactness:
        return "exact"

    def check(self, train: Interactions) -> None:
        if not self.model.statistic:
            raise Unsupported(f"{self.name} needs EASE or item-kNN, not {self.model.name}")

    def memory(self, train: Interactions) -> int:
        return super().memory(train) + 3 * self._state.memory(train)

    def fit(self, train: Interactions) -> Fitted:
        return self._state.fit(self.model, train)

    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        assert isinstance(fitted, Updatable)
        if not len(request):
            return fitted
        updated = fitted.without(request)
        return updated or self.fit(retained).noting(refitted=True)

    def restore(self, arrays: Arrays) -> Fitted:
        return self._state.restore_for(self.model, arrays)

    def select_rows(self, fitted: Fitted, kept: Compaction) -> Fitted:
        assert isinstance(fitted, Updatable)
        return fitted.select_rows(kept)

    @property
    def _state(self) -> type[Updatable]:
        return Cooccurrences if self.model.statistic == "counts" else Inverse
