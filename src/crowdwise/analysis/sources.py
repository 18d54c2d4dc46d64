"""What an audit found about each source, gathered in one record."""

from __future__ import annotations

from typing import TypedDict

from crowdwise.analysis.context import Context
from crowdwise.analysis.reliability import estimate_reliability


class Source(TypedDict):
    name: str
    weight: float
    rank: int


def source_records(context: Context) -> list[Source]:
    answers = context.answers
    blanks = answers.grid.blanks_by_source.tolist()
    ranked = estimate_reliability(context.problem, context.fit, answers.sources, blanks)
    return [Source(name=s.name, weight=s.weight, rank=i + 1) for i, s in enumerate(ranked)]
