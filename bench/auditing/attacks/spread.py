"""A trace with a random sign has the mean of no trace at all, but another variance."""

from bench.auditing.attack import Attack
from bench.auditing.probe import Probe
from bench.core.arrays import Floats
from bench.core.options import NoOptions


class Spread(Attack[NoOptions]):
    """Looks at how far the forgotten pairs' scores lie from their usual values, either way."""

    name = "spread"
    two_variances = True

    def features(self, probe: Probe) -> Floats:
        return probe.pair_scores
