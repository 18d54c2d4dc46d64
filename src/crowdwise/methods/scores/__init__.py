"""Methods for scores. A new one is a file here and a line below."""

from crowdwise.methods import averages
from crowdwise.methods.scores import auto, stackingnet

METHODS = (
    auto.METHOD,
    averages.MEAN,
    averages.MEDIAN,
    stackingnet.METHOD,
)
