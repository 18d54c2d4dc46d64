"""Intervals and paired tests for means of per-item scores."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crowdwise.core.arrays import Array, Floats, Ints

LEVEL = 0.95
_Z = 1.959964
_DRAWS = 2000
# With more items than this, resampling gives the normal approximation, only more slowly.
_MOST_RESAMPLED = 1000


def mean_interval(scores: Floats, weights: Floats, seed: int) -> tuple[float, float]:
    """A bootstrap interval for `scores @ weights`."""
    if len(scores) > _MOST_RESAMPLED:
        mean = scores @ weights
        margin = _Z * math.sqrt(((scores - mean) ** 2) @ weights**2)
        return float(mean - margin), float(mean + margin)
    drawn = np.random.default_rng(seed).integers(len(scores), size=(_DRAWS, len(scores)))
    means = (scores * weights)[drawn].sum(axis=1) / weights[drawn].sum(axis=1)
    low, high = np.quantile(means, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return float(low), float(high)


def share_interval(right: Floats, weights: Floats) -> tuple[float, float]:
    """Wilson's interval for a weighted share. Unlike a bootstrap's, it doubts 10 right of 10."""
    share, size = float(right @ weights), 1 / float(weights @ weights)
    centre = share + _Z**2 / (2 * size)
    margin = _Z * math.sqrt(max(share * (1 - share), 0) / size + _Z**2 / (4 * size**2))
    shrink = 1 + _Z**2 / size
    return max((centre - margin) / shrink, 0.0), min((centre + margin) / shrink, 1.0)


def permutation_p(differences: Floats, seed: int) -> float:
    """The two-sided chance of a total this far from 0, were each difference's sign a coin toss."""
    differences = differences[differences != 0]
    total = abs(differences.sum())
    if len(differences) > _MOST_RESAMPLED:
        return math.erfc(total / math.sqrt(2 * (differences @ differences)))
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], size=(_DRAWS, len(differences)))
    as_far = np.count_nonzero(np.abs(signs @ differences) >= total * (1 - 1e-9))
    return (int(as_far) + 1) / (_DRAWS + 1)


def bootstrap(figure: Callable[[Ints], float], size: int, seed: int) -> Estimate:
    """Any figure of `size` items, given their positions, with its interval."""
    generator = np.random.default_rng(seed)
    draws = int(np.clip(2_000_000 // max(size, 1), 100, 500)) if size else 0
    found = np.array([figure(generator.integers(size, size=size)) for _ in range(draws)])
    return Estimate.around(figure(np.arange(size)) if size else math.nan, found)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, draws: Floats) -> Estimate:
        draws = draws[~np.isnan(draws)]
        if not len(draws):
            return cls(float(value), math.nan, math.nan)
        low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        return cls(float(value), float(low), float(high))

    @classmethod
    def of_share(cls, hits: Array) -> Estimate:
        """The mean of figures from 0 to 1."""
        if not len(hits):
            return cls(math.nan, math.nan, math.nan)
        even = np.full(len(hits), 1 / len(hits))
        return cls(float(np.mean(hits)), *share_interval(hits.astype(np.float64), even))
