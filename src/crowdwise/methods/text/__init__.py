"""Methods for free-form answers. A new one is a file here and a line below."""

from crowdwise.methods.text import auto, surprising, voting

METHODS = (
    auto.METHOD,
    voting.VOTE,
    voting.WEIGHTED_VOTE,
    voting.BEST_OF_N,
    voting.DEEPCONF,
    voting.SELF_CERTAINTY,
    surprising.SURPRISINGLY_POPULAR,
    surprising.META_ONLY,
)
