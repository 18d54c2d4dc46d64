"""Penalised logistic regression for a few features, by Newton's method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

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
    return _Posterior(features, outcome, np.ones(len(outcome)), precision, centre).mode(centre)


def average_logistic(
    features: Floats,
    outcome: Floats,
    worth: Floats,
    centre: Floats,
    priors: Sequence[tuple[float, Floats]],
) -> Floats:
    """The fits under several normal priors, averaged by how well each prior foresaw the outcomes.

    A prior is its own probability and a standard deviation for each weight. `worth` is how many
    observations each row counts as. This stands in for cross-validation, which on a few dozen
    outcomes is noisy and depends on the folds.
    """
    fits, log_evidence = [centre], []
    for chance, spread in priors:
        posterior = _Posterior(features, outcome, worth, np.diag(spread**-2.0), centre)
        fits.append(posterior.mode(start=fits[-1]))
        log_evidence.append(np.log(chance) + posterior.log_evidence(fits[-1]))
    evidence = np.exp(np.array(log_evidence) - max(log_evidence))
    average: Floats = evidence @ np.array(fits[1:]) / evidence.sum()
    return average


@dataclass(frozen=True, eq=False)
class _Posterior:
    features: Floats
    outcome: Floats
    worth: Floats
    precision: Floats
    centre: Floats

    def loss(self, weights: Floats) -> float:
        log_odds, offset = self.features @ weights, weights - self.centre
        misfit = self.worth @ (np.logaddexp(0, log_odds) - self.outcome * log_odds)
        return float(misfit + 0.5 * offset @ self.precision @ offset)

    def curvature(self, yes: Floats) -> Floats:
        spread = self.worth * yes * (1 - yes)
        curvature: Floats = (self.features.T * spread) @ self.features + self.precision
        return curvature + 1e-10 * np.eye(len(self.centre))

    def mode(self, start: Floats) -> Floats:
        weights, loss = start, self.loss(start)
        for _ in range(100):
            yes = sigmoid(self.features @ weights)
            gradient = self.features.T @ (self.worth * (yes - self.outcome))
            gradient += self.precision @ (weights - self.centre)
            step = np.linalg.solve(self.curvature(yes), gradient)
            # This close, the loss changes by less than its rounding, and the full step is right.
            if np.abs(step).max() < 1e-5:
                return weights - step
            while (reached := self.loss(weights - step)) > loss and np.abs(step).max() > 1e-10:
                step /= 2
            weights, loss = weights - step, reached
        return weights

    def log_evidence(self, mode: Floats) -> float:
        """Laplace's approximation to the log of the outcomes' probability under the prior."""
        curvature = self.curvature(sigmoid(self.features @ mode))
        narrowing = np.linalg.slogdet(curvature)[1] - np.linalg.slogdet(self.precision)[1]
        return float(-self.loss(mode) - 0.5 * narrowing)
