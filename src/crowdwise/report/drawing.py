"""Drawing charts with Matplotlib. They are narrow, so that their text is legible on a phone."""

from __future__ import annotations

import io
import math
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

from crowdwise.analysis.charts import Axis, Chart, Heatmap, Intervals, Mark, Plot, Role, Series
from crowdwise.report.shortening import harmless, without_middle
from crowdwise.report.svg import COLOURS, inline_svg

# Lengths are in points, which the page shows as pixels.
_WIDTH = 410
_ROW = 23
_LINE = 18
_LETTER = 6.5
_LONGEST_LABEL = 24
_MOST_MARKS = 20
_MOST_NAMED = 12
_MOST_CELLS_WRITTEN = 10
_DASHED = (0, (4, 3))

_LOOKS = {
    Role.MAIN: [("main", "o", "-"), ("second", "^", "-."), ("third", "v", ":")],
    Role.PLAIN: [("muted", "s", "-"), ("third", "P", "-."), ("second", "X", ":")],
    Role.WARNING: [("warning", "D", "-"), ("warning", "X", ":")],
}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "crowdwise",
    "text.parse_math": False,
    "text.color": COLOURS["ink"],
    "font.size": 12,
    "axes.labelcolor": COLOURS["muted"],
    "axes.axisbelow": True,
    "grid.color": COLOURS["rule"],
    "xtick.color": COLOURS["muted"],
    "ytick.color": COLOURS["muted"],
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
}


def draw(chart: Chart) -> str:
    """The chart as an <svg> element."""
    tooltips: dict[str, Sequence[str]] = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser sets the text, in a font that has the letters that Matplotlib's lacks.
        warnings.filterwarnings("ignore", message="(Glyph|Matplotlib currently does not support)")
        figure = Figure(dpi=72)
        if isinstance(chart, Intervals):
            _draw_intervals(figure, chart)
        elif isinstance(chart, Heatmap):
            _draw_heatmap(figure, chart)
        else:
            tooltips = _draw_plot(figure, chart)
        document = io.StringIO()
        figure.savefig(document, format="svg", transparent=True)
    return inline_svg(document.getvalue(), harmless(chart.title), tooltips)


def _draw_intervals(figure: Figure, chart: Intervals) -> None:
    marks = without_middle(chart.marks, _MOST_MARKS, lambda gap: Mark(gap, math.nan))
    labels = [_fitted(mark.label) for mark in marks]
    axes = _axes(figure, left=_room_for(labels), top=4, bottom=44, height=_ROW * max(len(marks), 1))
    for row, mark in enumerate(marks):
        colour, marker, _ = _LOOKS[mark.role][0]
        axes.plot([mark.low, mark.high], [row, row], color=COLOURS[colour], linewidth=2, alpha=0.55)
        axes.plot([mark.value], [row], marker, color=COLOURS[colour], markersize=7, clip_on=False)
    if chart.reference is not None and math.isfinite(chart.reference):
        axes.axvline(chart.reference, color=COLOURS["muted"], linewidth=1, linestyle=_DASHED)
    axes.set_yticks(range(len(marks)), labels, color=COLOURS["ink"])
    axes.set_ylim(max(len(marks), 1) - 0.5, -0.5)
    _set_scale(axes, "x", chart.axis, most_ticks=4)
    figure.text(0.97, 6 / figure.bbox.height, harmless(chart.axis.title), **_aside("right"))


def _draw_plot(figure: Figure, chart: Plot) -> dict[str, Sequence[str]]:
    names = [series.name for series in chart.series] + [name for name, _ in chart.levels]
    legend_rows = math.ceil(len(names) / 2) if len(names) > 1 else 0
    axes = _axes(figure, left=50, top=28, bottom=48 + _LINE * legend_rows, height=190)
    tooltips: dict[str, Sequence[str]] = {}
    for position, series in enumerate(chart.series):
        looks = _LOOKS[series.role]
        alike_before = sum(other.role is series.role for other in chart.series[:position])
        group = f"series-{position}"
        _draw_series(axes, series, group, *looks[alike_before % len(looks)])
        if series.labels is not None:
            drawn = np.isfinite(np.array([series.x, series.y], dtype=float)).all(axis=0)
            tooltips[group] = [harmless(series.labels[i]) for i in np.flatnonzero(drawn).tolist()]
    for position, (name, level) in enumerate(chart.levels):
        dashes = (_DASHED, (0, (1, 2)), (0, (8, 2, 1, 2)))[position % 3]
        axes.axhline(level, color=COLOURS["muted"], linewidth=1.2, linestyle=dashes, label=name)
    _set_scale(axes, "x", chart.x, most_ticks=6)
    _set_scale(axes, "y", chart.y, most_ticks=5)
    for series in chart.series:
        _name_points(axes, series)
    if chart.diagonal:
        ends = axes.get_xlim()
        axes.plot(ends, ends, color=COLOURS["muted"], linewidth=1, linestyle=_DASHED, scalex=False)

    height = figure.bbox.height
    figure.text(0.01, 1 - 14 / height, harmless(chart.y.title), **_aside("left"))
    below = (10 + _LINE * legend_rows) / height
    figure.text(0.97, below, harmless(chart.x.title), **_aside("right"))
    if legend_rows:
        handles = [line for line in axes.lines if line.get_label() in names]
        labels = [_fitted(str(line.get_label())) for line in handles]
        figure.legend(handles, labels, loc="lower left", ncols=2, borderpad=0, columnspacing=0.4)
    return tooltips


def _name_points(axes: Axes, series: Series) -> None:
    """Paper and phones have no tooltips. A name that would cover another is left out."""
    if series.labels is None or len(series.labels) > _MOST_NAMED:
        return
    taken: list[Bbox] = []
    axes.autoscale_view()
    for label, *point in zip(series.labels, series.x, series.y, strict=True):
        if not np.isfinite(point).all():
            continue
        name, (x, y) = _fitted(label, 19), axes.transData.transform(point)
        side = 1 if x < axes.bbox.intervalx.mean() else -1
        box = Bbox([[x, y - 6], [x + side * _room_for([name]), y + 6]])
        if not box.count_overlaps(taken):
            taken.append(box)
            look: dict[str, Any] = _aside("left" if side > 0 else "right") | {
                "va": "center",
                "fontsize": 11,
            }
            axes.annotate(
                name, (point[0], point[1]), (7 * side, 0), textcoords="offset points", **look
            )


def _draw_series(
    axes: Axes, series: Series, group: str, colour_name: str, marker: str, dashes: str
) -> None:
    colour = COLOURS[colour_name]
    if series.low is not None and series.high is not None:
        if series.joined:
            axes.fill_between(series.x, series.low, series.high, color=colour, alpha=0.13, lw=0)
        else:
            axes.vlines(series.x, series.low, series.high, color=colour, alpha=0.55, linewidth=2)
    is_crowded = len(series.x) > 40
    axes.plot(
        series.x,
        series.y,
        color=colour,
        marker="" if series.joined and is_crowded else marker,
        markersize=5 if series.joined or is_crowded else 8,
        linestyle=dashes if series.joined else "",
        linewidth=1.8,
        label=series.name,
        gid=group,
        clip_on=False,
    )


def _draw_heatmap(figure: Figure, chart: Heatmap) -> None:
    """The lower triangle. Strength is opacity, which reads the same in any theme and to any eye."""
    size = len(chart.labels)
    labels = [f"{_fitted(label, 19)}  {row + 1}" for row, label in enumerate(chart.labels)]
    left = _room_for(labels)
    cell = min((_WIDTH - left - 12) / max(size - 1, 1), 44)
    axes = _axes(figure, left=left, top=4, bottom=24, height=min(cell, 28) * size)
    squares, colours = [], []
    for row, column in ((i, j) for i in range(size) for j in range(i)):
        value = chart.values[row][column]
        if math.isnan(value):
            continue
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 0.47
        squares.append(corners + np.array([column, row]))
        colour = COLOURS["main" if value >= 0 else "warning"]
        colours.append(to_rgba(colour, 0.04 + 0.66 * min(abs(value), 1)))
        written = f"{round(value, 2) + 0:.2f}".replace("0.", ".").replace("1.00", "1")
        if size <= _MOST_CELLS_WRITTEN or value < 0:
            text = written if size <= _MOST_CELLS_WRITTEN else "-"
            axes.text(column, row, text, ha="center", va="center_baseline", fontsize=11)
    axes.add_collection(PolyCollection(squares, facecolors=colours, linewidths=0))
    axes.set_xticks(range(size - 1), [str(column + 1) for column in range(size - 1)])
    axes.set_yticks(range(size), labels, color=COLOURS["ink"])
    axes.set(xlim=(-0.5, (_WIDTH - left - 12) / cell - 0.5), ylim=(size - 0.5, -0.5))


def _axes(figure: Figure, *, left: float, top: float, bottom: float, height: float) -> Axes:
    """Margins are set by hand: Matplotlib would measure in a font that the page doesn't use."""
    total = top + height + bottom
    figure.set_size_inches(_WIDTH / 72, total / 72)
    axes = figure.add_axes(
        (left / _WIDTH, bottom / total, 1 - (left + 12) / _WIDTH, height / total)
    )
    for spine in axes.spines.values():
        spine.set_visible(False)
    return axes


def _set_scale(axes: Axes, side: str, axis: Axis, *, most_ticks: int) -> None:
    ticks = axes.xaxis if side == "x" else axes.yaxis
    if axis.log:
        axes.set(**{f"{side}scale": "log"})
        low, high = ticks.get_data_interval()
        is_wide = low > 0 and high / low > 200
        ticks.set_major_locator(LogLocator(subs=(1,) if is_wide else (1, 3)))
        ticks.set_minor_locator(NullLocator())
    else:
        ticks.set_major_locator(MaxNLocator(most_ticks, integer=axis.whole, steps=[1, 2, 5, 10]))
    if axis.limits is not None:
        axes.set(**{f"{side}lim": axis.limits})
    ticks.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, axis)))
    ticks.grid(True)


def _tick(value: float, axis: Axis) -> str:
    if axis.percent:
        return f"{round(100 * value, 6) + 0:g}%"
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:g}{suffix}"
    return f"{round(value, 12) + 0:,g}"


def _aside(side: str) -> dict[str, Any]:
    return {"color": COLOURS["muted"], "ha": side}


def _room_for(labels: Sequence[str]) -> float:
    return 16 + _LETTER * max(map(_width, labels), default=0)


def _width(text: str) -> float:
    """In ordinary letters."""
    return sum(
        2 if unicodedata.east_asian_width(letter) in "WF" else 1.3 if letter.isupper() else 1
        for letter in text
    )


def _fitted(label: str, room: int = _LONGEST_LABEL) -> str:
    """Long names lose their middle, since models often differ only in how their names end."""
    text = " ".join(harmless(label).split())
    short, kept = text, room
    while _width(short) > room:
        kept = min(kept, len(text)) - 1
        short = f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"
    return short
