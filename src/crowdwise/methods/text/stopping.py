"""When a sequence of votes has settled, so that asking again would be wasted.

This is adaptive consistency (Aggarwal et al., 2023), which also stops once the votes still to
come could no longer change the winner.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache

LEVEL = 0.95


@cache
def chance_of_lead(leader: int, runner_up: int) -> float:
    """P(θ > ½) for θ ~ Beta(leader + 1, runner_up + 1): that the leader is truly the commoner."""
    draws = leader + runner_up + 1
    return sum(math.comb(draws, k) for k in range(leader + 1)) / (1 << draws)


def is_settled(leader: int, runner_up: int, remaining: int, level: float = LEVEL) -> bool:
    """Whether to stop, given the two largest counts and how many more votes may be drawn."""
    if remaining <= 0 or leader - runner_up > remaining:
        return True
    return chance_of_lead(leader, runner_up) >= level


def votes_to_settle(counts: Iterable[int], remaining: int, level: float = LEVEL) -> int:
    """The fewest further votes that could settle it: all of them can be drawn at once."""
    leader, runner_up = sorted([*counts, 0, 0], reverse=True)[:2]
    more = 0
    while not is_settled(leader + more, runner_up, remaining - more, level):
        more += 1
    return more


def votes_used(votes: Sequence[Hashable | None], level: float = LEVEL) -> int:
    """How many of these votes, read in order, the rule would have drawn. None is a blank."""
    drawn = 0
    counts: Counter[Hashable] = Counter()
    while more := votes_to_settle(counts.values(), len(votes) - drawn, level):
        counts.update(vote for vote in votes[drawn : drawn + more] if vote is not None)
        drawn += more
    return drawn


def level_for(max_loss: float) -> float:
    """The level at which stopping loses about this many points: a rule of thumb, not a bound.

    It stops wrongly on about one in twenty of the unclear items at `LEVEL`, which costs 0.3 points.
    """
    return max(0.8, 1 - max_loss * (1 - LEVEL) / 0.3)
