"""Choosing which answers to accept so that their error stays under a rate.

This is Learn-then-Test (Angelopoulos et al., 2021) with fixed-sequence testing. Thresholds on
confidence are tried from strict to lenient, each by an exact binomial test on truth that the fit
didn't see, and the search ends at the first failure. The thresholds are laid out from the
confidences alone, never from which answers were right.
"""

from __future__ import annotations

import math

import numpy as np

from crowdwise.core.arrays import Bools, Floats
from crowdwise.core.method import Known
from crowdwise.methods.validation import Trial

RISK = 0.1
"""The chance that the promise fails."""

_FITTING_SHARE = 1 / 4
# Each search starts at another size, and they share the risk. One that starts small can succeed
# where few answers are good; one that starts large isn't stopped by an early stroke of bad luck.
_STARTS = (1, 3)
_GROWTH = 1.1


def divide(known: Known, max_error: float, seed: int, *, must_fit: bool) -> Trial:
    """Set truth aside for the test. The fit gets a part only of what the test can spare."""
    spare = len(known) - labels_needed(max_error)
    n_fitting = max(min(int(_FITTING_SHARE * len(known)), spare), int(must_fit) * len(known) // 4)
    order = np.random.default_rng(seed).permutation(len(known))
    return Trial(known.take(np.sort(order[:n_fitting])), known.take(np.sort(order[n_fitting:])))


def labels_needed(max_error: float) -> int:
    """The fewest labels that can show an error under `max_error`, if all of them are right."""
    return math.ceil(math.log(RISK / len(_STARTS)) / math.log1p(-max_error))


def lowest_safe_confidence(confidence: Floats, wrong: Bools, max_error: float) -> float | None:
    """The most lenient threshold that passes, or None."""
    from scipy.special import bdtr

    order = np.argsort(-confidence, kind="stable")[: np.count_nonzero(~np.isnan(confidence))]
    ranked, errors = confidence[order], np.cumsum(wrong[order])
    passed = []
    for start in _STARTS:
        for size in _sizes(start * labels_needed(max_error), len(ranked)):
            threshold = ranked[size - 1]
            accepted = np.count_nonzero(ranked >= threshold)
            if bdtr(errors[accepted - 1], accepted, max_error) > RISK / len(_STARTS):
                break
            passed.append(float(threshold))
    return min(passed, default=None)


def _sizes(first: int, last: int) -> list[int]:
    sizes = []
    while first < last:
        sizes.append(first)
        first = math.ceil(first * _GROWTH)
    return [*sizes, last] if last else []
