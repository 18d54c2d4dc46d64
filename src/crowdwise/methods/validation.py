"""Dividing the truth so that nothing is scored on what it was fitted on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Ints
from crowdwise.core.method import Known

FOLDS = 5
# Going forward in time, this share of the outcomes is only ever fitted on.
_FIRST_FIT = 0.6


class Trial(NamedTuple):
    """Fit on one part of the truth, score on another."""

    fitting: Known
    scoring: Known


def cross_validation(known: Known, seed: int) -> list[Trial]:
    """Forward in time where the truth is dated, otherwise in random folds. Empty if too small."""
    return forward_trials(known) or _random_trials(known, seed)


def forward_trials(known: Known) -> list[Trial]:
    """Score the later part in blocks, each after a fit on all that was resolved before it."""
    if known.days is None or len(known) < 2:
        return []
    days, before = np.unique(np.sort(known.days), return_index=True)
    if len(days) < 2:
        return []
    # Outcomes of one day stay together, so a block starts at the nearest change of date.
    wanted = np.linspace(_FIRST_FIT, 1, FOLDS, endpoint=False) * len(known)
    starts = np.unique(days[1:][np.abs(before[1:] - wanted[:, None]).argmin(axis=1)])
    clusters = _cluster_numbers(known)
    trials = []
    for start, end in zip(starts, [*starts[1:], np.nan], strict=True):
        block = (known.days >= start) & ~(known.days >= end)
        past = (known.days < start) & ~np.isin(clusters, clusters[block])
        if past.any():
            trials.append(Trial(known.take(past), known.take(block)))
    return trials


def _random_trials(known: Known, seed: int) -> list[Trial]:
    clusters = _cluster_numbers(known)
    n_clusters = int(clusters.max(initial=-1)) + 1
    if n_clusters < 2:
        return []
    fold = np.random.default_rng(seed).permutation(n_clusters)[clusters] % FOLDS
    return [Trial(known.take(fold != k), known.take(fold == k)) for k in np.unique(fold)]


def _cluster_numbers(known: Known) -> Ints:
    if known.clusters is None:
        return np.arange(len(known))
    return np.unique(known.clusters, return_inverse=True)[1]
