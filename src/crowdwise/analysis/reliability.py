"""How reliable does each source look, judged only against the panel's own answers?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdwise.core.arrays import Array, Floats, mean_of_known, ratio
from crowdwise.core.ballots import Ballots
from crowdwise.core.grid import Grid
from crowdwise.methods.fitting import Fit
from crowdwise.methods.problem import Problem


@dataclass(frozen=True)
class Reliability:
    name: str
    weight: float
    estimate: float
    """The share of its answers that match the panel's; for numbers, their mean distance from it."""
    answered: int
    blanks: int


def weight_shares(fitted: Fit) -> Floats:
    """The sources' weights, scaled so that their sizes sum to 1."""
    weights = fitted.rule.source_weights()
    return ratio(weights, np.abs(weights).sum(), 0.0)


def estimate_reliability(
    problem: Problem, fitted: Fit, sources: Sequence[str], blanks: Sequence[int]
) -> list[Reliability]:
    """Every source, the most reliable first."""
    answered, closeness = np.sum(
        [_totals(block, fitted) for block in problem.data.blocks()], axis=0
    )
    estimates = ratio(closeness, answered)
    weights = weight_shares(fitted)
    # A few lucky answers shouldn't top a crowd, so everyone starts with some average ones.
    steadied = (estimates * answered + 5 * mean_of_known(estimates)) / (answered + 5)
    return [
        Reliability(
            sources[j], float(weights[j]), float(estimates[j]), round(answered[j]), blanks[j]
        )
        for j in np.argsort(steadied if problem.kind.is_numeric else -steadied, kind="stable")
    ]


def _totals(data: Ballots | Grid, fitted: Fit) -> list[Array]:
    """For each source: the items that it answered, and the sum of its closeness to the panel."""
    cells, chosen = data.cells, fitted.predict(data).chosen
    items = cells.share * data.count[cells.row] if isinstance(data, Ballots) else cells.share
    if fitted.kind.is_numeric:
        closeness = np.abs(cells.value - chosen[cells.row])
    else:
        closeness = cells.value == chosen[cells.row]
    return [np.bincount(cells.source, each, data.n_sources) for each in (items, items * closeness)]
