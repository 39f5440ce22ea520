"""What the objectives of the models that read single events share."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.data.events import without_events
from bench.data.interactions import Interactions
from bench.models.objective import Objective, Terms
from bench.models.pytorch.devices import computing


class EventObjective(Objective):
    """Its terms have no negatives, and may stand for only some of their pairs' events."""

    def terms(self, pairs: Interactions, negatives: int, purpose: np.uint64) -> Terms:
        return self.trained_terms(pairs)

    def trained_terms(self, pairs: Interactions) -> Terms:
        partly = self.data.repeats is not None and pairs.times is not None
        if partly:
            whole = self.data.take(self.data.find(pairs.users, pairs.items))
            partly = pairs.n_events < whole.n_events
        none = np.empty((len(pairs), 0), np.int32)
        return Terms(pairs.users, pairs.items, none, pairs if partly else None)

    def of_users(self, terms: Terms) -> Interactions:
        """All that the terms' users have."""
        return self.data.take(self.data.of_users(np.unique(terms.users)))

    def left_by(self, terms: Terms) -> Interactions:
        """What those users have without the terms."""
        before = self.of_users(terms)
        if terms.events is not None:
            return without_events(before, terms.events)
        return before.without(before.find(terms.users, terms.items))


@contextmanager
def differentiating() -> Iterator[None]:
    """The fused kernels of attention and of recurrent layers have no second derivative."""
    with computing(), sdpa_kernel(SDPBackend.MATH), torch.backends.cudnn.flags(enabled=False):
        yield
