"""The questions that an audit asks, in the order in which it answers them."""

from __future__ import annotations

from crowdwise.analysis import forecasts, reasoning
from crowdwise.analysis.context import Analysis, Context
from crowdwise.analysis.section import Section

ANALYSES: tuple[Analysis, ...] = (
    *forecasts.SECTIONS,
    *reasoning.SECTIONS,
)


def audit_sections(context: Context) -> list[Section]:
    """Every section that the data allows."""
    return [section for analysis in ANALYSES if (section := analysis(context)) is not None]
