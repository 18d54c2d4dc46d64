"""The one policy on trying again. The SDKs' own retries are turned off."""

from __future__ import annotations

import random
from dataclasses import dataclass

from crowdwise.models.failures import CallFailed, Fault


@dataclass(frozen=True)
class Patience:
    attempts: int = 10
    connection_attempts: int = 3
    """For a server that has never answered: most likely it isn't running."""
    first_wait: float = 0.25
    longest_wait: float = 4.0
    longest_rate_limit_wait: float = 30.0
    longest_retry_after: float = 120.0
    """A provider that asks for a longer wait is given up on."""
    failures_in_a_row: int = 3
    """How many requests may use up their attempts before their model is given up on."""
    rejections_in_a_row: int = 50
    """How many requests a model that has never answered may reject."""
    revive_after: float | None = None
    """Seconds until a model that was given up on is tried again. By default, never."""

    def wait(self, failure: CallFailed, attempt: int) -> float:
        """Seconds to wait after this attempt, counted from 1."""
        if failure.retry_after is not None:
            return failure.retry_after
        is_limit = failure.fault is Fault.RATE_LIMIT
        longest = self.longest_rate_limit_wait if is_limit else self.longest_wait
        return min(self.first_wait * 2.0 ** (attempt - 1), longest) * random.uniform(0.6, 1)
