"""Questions asked of a panel of forecasters."""

from crowdwise.analysis.context import Analysis

SECTIONS: tuple[Analysis, ...] = ()
