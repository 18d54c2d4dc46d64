"""Penalised logistic regression for a few features, by Newton's method."""

from __future__ import annotations

import numpy as np

from crowdwise.core.arrays import Floats, sigmoid


def fit_logistic(
    features: Floats, outcome: Floats, penalty: Floats, centre: Floats | None = None
) -> Floats:
    """Minimise summed log loss + ½ (w − centre)ᵀ · penalty · (w − centre).

    `penalty` is a matrix or its diagonal. An outcome may be a proportion.
    """
    centre = np.zeros(features.shape[1]) if centre is None else centre
    precision = np.diag(penalty) if penalty.ndim == 1 else penalty

    def loss(weights: Floats) -> float:
        log_odds, offset = features @ weights, weights - centre
        misfit = np.logaddexp(0, log_odds).sum() - outcome @ log_odds
        return float(misfit + 0.5 * offset @ precision @ offset)

    weights = centre
    for _ in range(100):
        yes = sigmoid(features @ weights)
        gradient = features.T @ (yes - outcome) + precision @ (weights - centre)
        curvature = (features.T * (yes * (1 - yes))) @ features + precision
        step = np.linalg.solve(curvature + 1e-10 * np.eye(len(centre)), gradient)
        before = loss(weights)
        while loss(weights - step) > before and np.abs(step).max() > 1e-10:
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-8:
            break
    return weights
