"""The plurality vote. Its confidence is the winner's share of the votes cast."""

from __future__ import annotations

import numpy as np

from crowdwise.core.ballots import Ballots
from crowdwise.core.method import Known, Method, Settings
from crowdwise.methods.labels.rules import WeightedVote


def fit(ballots: Ballots, known: Known, settings: Settings) -> WeightedVote:
    return WeightedVote(np.ones(ballots.n_sources))


METHOD = Method("vote", "The commonest answer.", fit)
