"""How sure a chain was of its own tokens."""

from __future__ import annotations

import numpy as np

from crowdwise.models.messages import Reply

TOP_TOKENS = 20
_WINDOW = 2048


def token_scores(reply: Reply) -> dict[str, float]:
    """Those that the reply allows, by the names of their columns in the record."""
    scores = {}
    if confidences := [-np.mean(token.top) for token in reply.logprobs if token.top]:
        # DeepConf's "lowest group": the least confident stretch of the chain.
        width = min(_WINDOW, len(confidences))
        sums = np.cumsum([0.0, *confidences])
        scores["deepconf"] = round(float((sums[width:] - sums[:-width]).min() / width), 4)
    if reply.self_certainty is not None:
        scores["self_certainty"] = round(reply.self_certainty, 4)
    return scores
