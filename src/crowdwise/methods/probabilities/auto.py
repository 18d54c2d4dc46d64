"""The default for probabilities."""

from __future__ import annotations

from crowdwise.core.method import Method
from crowdwise.methods.probabilities import pools

METHOD = Method("auto", "The default: for any amount of truth.", pools.LOG_ODDS.fit)
