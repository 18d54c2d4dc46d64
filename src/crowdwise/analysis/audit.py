"""The questions that an audit asks, in the order in which it answers them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from crowdwise.analysis import forecasts, reasoning
from crowdwise.analysis.context import Analysis, Context
from crowdwise.analysis.section import Section
from crowdwise.analysis.sections.verdict import verdict_section
from crowdwise.analysis.sources import Source, source_records
from crowdwise.core.kinds import Kind, Metric

ANALYSES: tuple[Analysis, ...] = (
    verdict_section,
    *forecasts.SECTIONS,
    *reasoning.SECTIONS,
)


@dataclass(frozen=True)
class Findings:
    kind: Kind
    metric: Metric
    items: int
    items_with_truth: int
    description: str
    notices: Sequence[str]
    sources: Sequence[Source]
    sections: Sequence[Section]
    """The first is always the verdict."""


def run_audit(context: Context) -> Findings:
    """Answer every question that the data allows."""
    answers = context.answers
    return Findings(
        context.kind,
        context.metric,
        len(answers),
        int(answers.has_truth.sum()),
        answers.describe(),
        answers.notices,
        context.shared(source_records),
        [section for analysis in ANALYSES if (section := analysis(context)) is not None],
    )
