"""The default for labels."""

from __future__ import annotations

from crowdwise.core.ballots import Ballots
from crowdwise.core.method import Known, Method, Settings
from crowdwise.core.rule import Rule
from crowdwise.methods.labels import dawid_skene, stackingnet


def fit(ballots: Ballots, known: Known, settings: Settings) -> Rule[Ballots]:
    if ballots.grid.is_panel:
        return stackingnet.fit(ballots, known, settings)
    return dawid_skene.fit(ballots, known, settings)


METHOD = Method("auto", "The default: for any amount of truth.", fit)
