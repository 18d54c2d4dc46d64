"""Methods for scores. A new one is a file here and a line below."""

from crowdwise.methods import averages
from crowdwise.methods.scores import auto, least_squares, stackingnet

METHODS = (
    auto.METHOD,
    averages.MEAN,
    averages.MEDIAN,
    least_squares.INVERSE_VARIANCE,
    least_squares.MIN_VARIANCE,
    least_squares.LINEAR,
    stackingnet.METHOD,
)
