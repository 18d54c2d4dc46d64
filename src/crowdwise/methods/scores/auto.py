"""The default for scores."""

from __future__ import annotations

from crowdwise.core.method import Method
from crowdwise.methods.scores import stackingnet

METHOD = Method("auto", "The default: for any amount of truth.", stackingnet.fit)
