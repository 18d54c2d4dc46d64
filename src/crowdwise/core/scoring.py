"""Scoring rules. Each is a mean of per-item scores, so that any two predictors can be paired."""

from __future__ import annotations

import numpy as np

from crowdwise.core.arrays import Array, Floats
from crowdwise.core.kinds import Metric

_LOG_MARGIN = 1e-6


def item_scores(metric: Metric, predicted: Array, truth: Floats) -> Floats:
    """Each item's score: 1 or 0 for a class code, where a blank is wrong; otherwise its loss."""
    scores: Floats
    if metric.higher_is_better:
        scores = (predicted == truth).astype(np.float64)
    elif metric is Metric.MAE:
        scores = np.abs(predicted - truth)
    elif metric is Metric.LOG_LOSS:
        yes = np.clip(predicted, _LOG_MARGIN, 1 - _LOG_MARGIN)
        scores = -truth * np.log(yes) - (1 - truth) * np.log1p(-yes)
    else:
        scores = (predicted - truth) ** 2
    return scores


def item_weights(metric: Metric, truth: Floats) -> Floats:
    """Each item's part in the mean. Balanced accuracy gives every true class the same total."""
    if metric is not Metric.BALANCED_ACCURACY:
        return np.full(len(truth), 1 / max(len(truth), 1))
    _, class_of_item, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    weights: Floats = 1 / (len(sizes) * sizes[class_of_item])
    return weights


def score(metric: Metric, predicted: Array, truth: Floats) -> float:
    return float(item_scores(metric, predicted, truth) @ item_weights(metric, truth))


def calibration_error(confidence: Floats, right: Array, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy over equal bins."""
    bin_of_item = np.minimum((confidence * bins).astype(np.intp), bins - 1)
    return float(np.abs(np.bincount(bin_of_item, confidence - right)).sum() / len(confidence))
