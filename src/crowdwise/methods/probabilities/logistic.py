"""Logistic regression on the raw probabilities, with signed weights."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from crowdwise.core.arrays import Floats, sigmoid
from crowdwise.core.grid import Grid
from crowdwise.core.method import Known, Method, Settings
from crowdwise.core.rule import Rule
from crowdwise.methods.regression import fit_logistic

_PENALTY = 0.01
# Enough to keep the bias finite when every outcome is the same.
_BIAS_PENALTY = 1e-3


@dataclass(frozen=True, eq=False)
class LogisticPool(Rule[Grid], tag="logistic-pool"):
    """sigmoid(bias + Σ weight × probability). A blank takes the mean of its row."""

    weights: Floats
    bias: float

    def predict(self, data: Grid) -> Floats:
        missing = self.weights.sum() - data.row_weights(self.weights)
        return sigmoid(self.bias + data.row_sums(self.weights) + missing * data.row_means())

    def source_weights(self) -> Floats:
        return self.weights


def fit(grid: Grid, known: Known, settings: Settings) -> LogisticPool:
    resolved = grid.take(known.rows)
    forecasts = np.where(np.isnan(resolved.matrix), resolved.row_means()[:, None], resolved.matrix)
    features = np.column_stack([forecasts * (grid.answered_by_source > 0), np.ones(len(known))])
    penalty = np.append(np.full(grid.n_sources, _PENALTY * len(known)), _BIAS_PENALTY)
    parameters = fit_logistic(features, known.values, penalty)
    return LogisticPool(parameters[:-1], float(parameters[-1]))


METHOD = Method("logistic", "Logistic regression on the forecasts.", fit, needs_truth=True)
