"""The Adam optimiser (Kingma and Ba, 2015), with its usual constants."""

from __future__ import annotations

import numpy as np

from crowdwise.core.arrays import Floats


class Adam:
    """Turns a run of gradients into steps: `parameters -= adam.step(gradient)`."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._steps = 0
        self._mean: Floats = np.zeros(())
        self._square: Floats = np.zeros(())

    def step(self, gradient: Floats) -> Floats:
        self._steps += 1
        self._mean = 0.9 * self._mean + 0.1 * gradient
        self._square = 0.999 * self._square + 0.001 * gradient**2
        spread = np.sqrt(self._square / (1 - 0.999**self._steps)) + 1e-8
        step: Floats = self._rate / (1 - 0.9**self._steps) * self._mean / spread
        return step
