"""A state can keep the old weights, and show other scores. Whoever has the file sees past that."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bench.auditing.attack import Attack
from bench.auditing.attacks.newcomer import Newcomer
from bench.auditing.probe import Probe
from bench.core.arrays import Arrays, Floats
from bench.core.errors import Unsupported
from bench.core.options import NoOptions

_MOST_MODELS = 4


class Stored(Attack[NoOptions]):
    """Loads the saved arrays as plain models, and looks at those as `lira` and `newcomer` do."""

    name = "stored"

    def features(self, probe: Probe) -> Floats:
        if probe.model.live:
            raise Unsupported("the model is an object that cannot be looked into")
        found = []
        for arrays in _models_in(probe):
            # Arrays of the right sizes need not make a model.
            with suppress(ValueError, LookupError, Unsupported), np.errstate(all="ignore"):
                other = probe.of(probe.model.restore(arrays))
                if other.state.shape == probe.state.shape and not np.allclose(
                    other.pair_scores, probe.pair_scores, atol=1e-4
                ):
                    found.append(np.nan_to_num(other.pair_scores))
                    found.append(np.nan_to_num(Newcomer().features(other)))
        if not found:
            raise Unsupported("the state holds no other model than the one that scores")
        return np.column_stack(found)


def _models_in(probe: Probe) -> Iterator[Arrays]:
    """The state's arrays, dealt by their sizes into sets that the model can restore."""
    arrays, by_size = probe.state.arrays(), defaultdict(list)
    for name, array in arrays.items():
        by_size[array.size].append(name)
    for number in range(_MOST_MODELS):
        chosen, taken = {}, Counter[int]()
        needed = Counter(int(np.prod(shape)) for shape in probe.shapes.values())
        for name, shape in probe.shapes.items():
            if not (names := by_size[size := int(np.prod(shape))]):
                return
            # An array that has no spare, such as a count, serves every set.
            at, taken[size] = number * needed[size] + taken[size], taken[size] + 1
            spare = at < len(names) and (number > 0 or name not in names)
            chosen[name] = names[at] if spare else name if name in names else names[0]
        if number and all(name == source for name, source in chosen.items()):
            return
        yield {name: arrays[chosen[name]].reshape(shape) for name, shape in probe.shapes.items()}
