"""Adam (Kingma and Ba 2015) on a flat vector, in one pass."""

import numpy as np

from bench.core.arrays import Floats
from bench.kernels.compiling import kernel, prange, threaded

MOMENTUM, MEMORY = 0.9, 0.99
_BLOCK = 1 << 14


class Adam:
    """Changes the float32 vector `theta` in place. `epsilon` is added to the divisor."""

    def __init__(self, theta: Floats, epsilon: float) -> None:
        self.theta, self._epsilon, self._steps = theta, np.float32(epsilon), 0
        self._mean, self.square = np.zeros_like(theta), np.zeros_like(theta)

    def step(self, gradient: Floats, rate: float) -> None:
        self._steps += 1
        size = np.float32(rate / (1 - MOMENTUM**self._steps))
        unbias = np.float32((1 - MEMORY**self._steps) ** -0.5)
        _step(self.theta, gradient, self._mean, self.square, size, unbias, self._epsilon)


@threaded
def _step(
    theta: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
    size: np.float32,
    unbias: np.float32,
    epsilon: np.float32,
) -> None:
    for block in prange(-(-len(theta) // _BLOCK)):
        at = slice(block * _BLOCK, (block + 1) * _BLOCK)
        _step_block(theta[at], gradient[at], mean[at], square[at], size, unbias, epsilon)


@kernel
def _step_block(
    theta: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
    size: np.float32,
    unbias: np.float32,
    epsilon: np.float32,
) -> None:
    for at in range(len(theta)):
        g = gradient[at]
        mean[at] = m = mean[at] * np.float32(MOMENTUM) + g * np.float32(1 - MOMENTUM)
        square[at] = s = square[at] * np.float32(MEMORY) + g * g * np.float32(1 - MEMORY)
        theta[at] -= m / (np.sqrt(s) * unbias + epsilon) * size
