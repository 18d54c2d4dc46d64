"""The signals that are worked out from `meta` before a method runs. They are never recorded."""

PREDICTED = "~predicted"
"""For each answer, the share that its item's meta-predictions give it on average."""
FAVOURITE = f"{PREDICTED}-favourite"
"""The code of the answer that they give most to, whether or not anyone gave it."""
FAVOURITE_SHARE = f"{PREDICTED}-favourite-share"
WAS_READ = f"{PREDICTED}-read"
"""For a meta-prediction, 1 if it held a distribution and 0 if not. NaN for other entries."""
UNDER = f"{PREDICTED}-under-"
"""Followed by a condition: `PREDICTED`, from that condition's meta-predictions alone."""

SET_ASIDE = ("pruned", "node")
"""Conditions that don't count: a search's pruned chains, and its predictions for a prefix."""
