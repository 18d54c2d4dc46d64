"""What `combine` says: first whether the panel helped, then how the table was read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from crowdwise.analysis.benefit import Benefit
from crowdwise.analysis.figures import METRIC_NAMES, figure, number, percent
from crowdwise.analysis.reliability import Reliability
from crowdwise.core.kinds import Kind
from crowdwise.report.terminal import plain, short_table, table


def benefit_view(benefit: Benefit) -> Iterator[RenderableType]:
    metric = benefit.metric
    rows = [
        (
            entry.label,
            figure(metric, entry.figure),
            f"{figure(metric, entry.low)} to {figure(metric, entry.high)}",
            standing,
        )
        for entry, standing in [(benefit.panel, ""), *benefit.baselines]
    ]
    yield plain(benefit.sentence)
    yield ""
    yield table(("", METRIC_NAMES[metric], "95% interval", "the panel is"), rows)
    yield ""
    lower = "" if metric.higher_is_better else " Lower is better."
    yield plain(f"Scored on {benefit.protocol}.{lower}")


def reliability_view(kind: Kind, sources: Sequence[Reliability]) -> Iterator[RenderableType]:
    heading, written = (
        ("distance from panel", number) if kind.is_numeric else ("agrees with panel", percent)
    )
    rows = [
        (s.name, written(s.estimate), percent(s.weight), f"{s.answered:,}", f"{s.blanks:,}")
        for s in sources
    ]
    yield plain("Without truth to score on, there is no telling whether the panel helps.")
    yield ""
    yield short_table(("source", heading, "weight", "answered", "blank"), rows)
    yield ""
    yield plain(
        "These are estimates of reliability, from how the sources agree: a mistake that they "
        "share doesn't show. Give --truth for 50 to 100 random items to measure it."
    )


def footer_view(
    read: str, how: str, accepted: int | None, items: int, notices: Sequence[str]
) -> Iterator[RenderableType]:
    yield plain(f"Read {read}.")
    yield plain(f"Combined by {how}.")
    if accepted is not None:
        share = percent(accepted / items)
        yield plain(f"Accepted {accepted:,} ({share}); {items - accepted:,} to review.")
    for notice in notices:
        yield plain(f"Note: {notice}")
