"""How figures and their names are written, the same in every view."""

from __future__ import annotations

import math
from collections.abc import Callable

from crowdwise.core.kinds import Metric

METRIC_NAMES = {
    Metric.ACCURACY: "accuracy",
    Metric.BALANCED_ACCURACY: "balanced accuracy",
    Metric.MAE: "mean absolute error",
    Metric.MSE: "mean squared error",
    Metric.BRIER: "Brier score",
    Metric.LOG_LOSS: "log loss",
}


def percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{share:.1%}"


def number(value: float) -> str:
    """Three significant digits or more, and never an exponent for a large value."""
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def figure(metric: Metric, value: float) -> str:
    if metric.higher_is_better:
        return percent(value)
    return f"{value:.4f}" if metric in (Metric.BRIER, Metric.LOG_LOSS) else number(value)


def difference(metric: Metric, value: float) -> str:
    """A signed gap between two figures: in points for accuracies."""
    if math.isnan(value):
        return "–"
    if metric.higher_is_better:
        return f"{round(100 * value, 1) + 0:+.1f}"
    return ("-" if value < 0 else "+") + figure(metric, abs(value))


def span(low: float, high: float, written: Callable[[float], str] = number) -> str:
    """An interval: '0.812 to 0.846'."""
    return "–" if math.isnan(low) or math.isnan(high) else f"{written(low)} to {written(high)}"


def p_value(chance: float) -> str:
    if math.isnan(chance):
        return "–"
    return "<0.001" if chance < 0.001 else f"{chance:.3f}"
