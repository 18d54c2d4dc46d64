"""Two sets of answers to the same items: how far apart they are, and whether by chance."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from crowdwise.analysis.uncertainty import LEVEL, mean_interval, permutation_p
from crowdwise.core.arrays import Array, Bools, Floats, Ints
from crowdwise.core.kinds import Metric
from crowdwise.core.scoring import item_scores, item_weights


@dataclass(frozen=True)
class Lead:
    """Of the first over the second. Above 0 is better, whatever the metric."""

    lead: float
    low: float
    high: float
    sign_p: float
    wilcoxon_p: float
    permutation_p: float

    @property
    def is_clear(self) -> bool:
        return self.permutation_p <= 1 - LEVEL


def compare(
    metric: Metric, ours: Array, theirs: Array, truth: Floats, seed: int, units: Ints | None = None
) -> Lead:
    parts, weights = paired_leads(metric, ours, theirs, truth, units)
    low, high = mean_interval(parts / weights, weights, seed)
    tests = sign_p(parts), wilcoxon_p(parts), permutation_p(parts, seed)
    return Lead(float(parts.sum()), low, high, *tests)


def paired_leads(
    metric: Metric, ours: Array, theirs: Array, truth: Floats, units: Ints | None
) -> tuple[Floats, Floats]:
    """Each item's part of the lead, and its weight. The items of one unit count as one."""
    gain = np.round(item_scores(metric, ours, truth) - item_scores(metric, theirs, truth), 12)
    weights = item_weights(metric, truth)
    parts = gain * weights * (1 if metric.higher_is_better else -1)
    if units is None:
        return parts, weights
    unit = np.unique(units, return_inverse=True)[1]
    return np.asarray(np.bincount(unit, parts), float), np.asarray(
        np.bincount(unit, weights), float
    )


def sign_p(differences: Floats) -> float:
    from scipy.special import bdtr

    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    return (
        min(2 * float(bdtr(min(wins, losses), wins + losses, 0.5)), 1.0) if wins + losses else 1.0
    )


def wilcoxon_p(differences: Floats) -> float:
    """The signed-rank test, by its normal approximation. Importing scipy.stats takes a second."""
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    signed = np.sign(differences) * ranks(np.abs(differences))
    return math.erfc(abs(signed.sum()) / math.sqrt(2 * signed @ signed))


def ranks(values: Array) -> Floats:
    """From 1 for the lowest. Equal values share the mean of their ranks."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    shared: Floats = (np.cumsum(counts) - (counts - 1) / 2)[place]
    return shared


def correlation(first: Array, second: Array) -> float:
    """Pearson's, where both are known. NaN if either never varies."""
    known = ~np.isnan(first) & ~np.isnan(second)
    if known.sum() < 3 or not (np.ptp(first[known]) and np.ptp(second[known])):
        return math.nan
    return float(np.corrcoef(first[known], second[known])[0, 1])


def spearman(first: Array, second: Array) -> float:
    known = ~np.isnan(first) & ~np.isnan(second)
    return correlation(ranks(first[known]), ranks(second[known]))


def auc(scores: Array, is_positive: Bools) -> float:
    """The chance that a positive outranks a negative."""
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    if not positives or not negatives:
        return math.nan
    above = ranks(scores)[is_positive].sum() - positives * (positives + 1) / 2
    return float(above / positives / negatives)
