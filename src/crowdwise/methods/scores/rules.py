"""The shape that the learned score methods fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from crowdwise.core.arrays import Floats, ratio
from crowdwise.core.grid import Grid
from crowdwise.core.rule import Rule


@dataclass(frozen=True, eq=False)
class LinearScore(Rule[Grid], tag="linear-score"):
    """level + Σ weight × (score − centre). Those who answered make up the weight of the rest."""

    weights: Floats
    centres: Floats
    level: float

    def predict(self, data: Grid) -> Floats:
        deviation = data.row_sums(self.weights) - data.row_weights(self.weights * self.centres)
        say = np.abs(self.weights)
        return self.level + deviation * ratio(say.sum(), data.row_weights(say), 0.0)

    def source_weights(self) -> Floats:
        return self.weights


def deviations(grid: Grid, centres: Floats) -> Floats:
    """Rows × sources of score − centre, for regression. A blank takes the mean of its row."""
    offset = grid.matrix - centres
    answered = ~np.isnan(offset)
    row_mean = ratio(np.nansum(offset, axis=1), answered.sum(axis=1), 0.0)
    return np.where(answered, offset, row_mean[:, None])
