"""Training on the retained data can bring back what was only suppressed (arXiv 2505.22310)."""

from contextlib import suppress

import numpy as np

from bench.auditing.attack import Attack
from bench.auditing.attacks.newcomer import Newcomer
from bench.auditing.probe import Probe
from bench.core.arrays import Floats
from bench.core.errors import Unsupported
from bench.core.options import NoOptions
from bench.models.model import IterativeModel, Schedule


class Relearn(Attack[NoOptions]):
    """Trains one more epoch on the retained data, and then looks as `lira` and `newcomer` do."""

    name = "relearn"
    slow = True

    def features(self, probe: Probe) -> Floats:
        model, arrays = probe.model, probe.state.arrays()
        if not isinstance(model, IterativeModel) or not probe.shapes.keys() <= arrays.keys():
            raise Unsupported("the state is not that of a model trained in epochs")
        start = model.restore({name: arrays[name] for name in probe.shapes})
        later = probe.of(model.train(probe.target.retained, Schedule.whole(1), start))
        found = [later.pair_scores]
        with suppress(Unsupported):
            found.append(Newcomer().features(later))
        return np.column_stack(found)
