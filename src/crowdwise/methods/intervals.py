"""90% intervals for scores."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from crowdwise.core.arrays import Floats
from crowdwise.core.grid import Grid
from crowdwise.core.method import Method
from crowdwise.methods.fitting import out_of_sample, scored_truth
from crowdwise.methods.problem import Problem
from crowdwise.methods.validation import cross_validation

COVERAGE = 0.9
FEWEST_LABELS = 9
_NORMAL_QUANTILE = 1.645


def conformal_margin(problem: Problem, method: Method[Any]) -> float | None:
    """The out-of-fold error that a new item stays within 90% of the time; None if too few tell."""
    if len(problem.known) < FEWEST_LABELS:
        return None
    trials = cross_validation(problem.known, problem.settings.seed)
    if not trials:
        return None
    errors = np.sort(np.abs(out_of_sample(problem, method, trials).chosen - scored_truth(trials)))
    rank = math.ceil(COVERAGE * (len(errors) + 1) - 1e-9)
    return float(errors[rank - 1]) if rank <= len(errors) else None


def disagreement_margins(grid: Grid) -> Floats:
    """For lack of truth: how far each row's answers spread. It can't see a bias that they share."""
    variance = grid.map(np.square).row_means() - grid.row_means() ** 2
    return _NORMAL_QUANTILE * np.sqrt(np.maximum(variance, 0))
