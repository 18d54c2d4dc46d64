"""Questions asked of a reasoning run."""

from crowdwise.analysis.context import Analysis

SECTIONS: tuple[Analysis, ...] = ()
