"""Does the panel help?"""

from __future__ import annotations

from crowdwise.analysis.context import Context
from crowdwise.analysis.section import Section


def verdict_section(context: Context) -> Section:
    benefit = context.benefit
    untold = "Without truth to score on, there is no telling whether the panel helps."
    return Section(
        "benefit",
        "Does the panel help?",
        untold if benefit is None else benefit.sentence,
        "Give --truth for 50 to 100 more random items to measure it more closely.",
        {},
    )
