"""What asking each source costs, as far as that is known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from crowdwise.analysis.context import Context
from crowdwise.core.arrays import Floats, ratio
from crowdwise.core.grid import LongGrid


@dataclass(frozen=True, eq=False)
class Costs:
    amounts: Floats
    unit: str


def costs_of(context: Context) -> Costs | None:
    """Recorded dollars; or else list prices, times the tokens if known; or else the tokens."""
    given = context.options.prices
    prices = np.array([given.get(name, np.nan) for name in context.answers.sources])
    tokens = _per_item(context, "tokens")
    for amounts, unit in (
        (1000 * _per_item(context, "cost"), "dollars for 1,000 items"),
        (prices * tokens / 1000, "dollars for 1,000 items"),
        (prices, "dollars for a million tokens"),
        (tokens, "tokens an item"),
    ):
        if not np.isnan(amounts).any() and amounts.any():
            return Costs(amounts, unit)
    return None


def _per_item(context: Context, name: str) -> Floats:
    grid = context.answers.grid
    if not isinstance(grid, LongGrid) or grid.signals.get(name, np.array([None])).dtype.kind != "f":
        return np.full(grid.n_sources, np.nan)
    known = ~np.isnan(grid.signals[name])
    total = np.bincount(grid.source[known], grid.signals[name][known], grid.n_sources)
    asked = np.unique(grid.row[known].astype(np.int64) * grid.n_sources + grid.source[known])
    return ratio(total, np.bincount(asked % grid.n_sources, minlength=grid.n_sources))
