"""The likelihood-ratio attack (Carlini et al. 2022), for unlearning (Hayes et al. 2024)."""

from bench.auditing.attack import Attack
from bench.auditing.probe import Probe
from bench.core.arrays import Floats
from bench.core.options import NoOptions


class Lira(Attack[NoOptions]):
    """Looks at the scores of the forgotten pairs."""

    name = "lira"

    def features(self, probe: Probe) -> Floats:
        return probe.pair_scores
