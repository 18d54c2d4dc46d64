"""Methods for probabilities. A new one is a file here and a line below."""

from crowdwise.methods import averages
from crowdwise.methods.probabilities import auto, logistic, meta, mlp, pools

METHODS = (
    auto.METHOD,
    averages.MEAN,
    averages.MEDIAN,
    pools.GEOMETRIC,
    pools.HARMONIC,
    pools.LOG_ODDS,
    logistic.METHOD,
    mlp.METHOD,
    meta.PIVOT,
    meta.META_WEIGHTED,
    meta.SURPRISINGLY_POPULAR,
)
