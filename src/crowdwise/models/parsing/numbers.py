"""Which score or probability a piece of text gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+\.\d+|\d{1,15}(?:[.,]\d{1,20})?|\.\d{1,20})(?:e-?\d\d?)?"
_FIGURE = re.compile(
    rf"(?P<bound>(?:[<>≤≥]|\b(?:less than|more than|under|over|below|above|not)) ?)?"
    rf"(?<![\w.])(?P<number>[-−]?{_DIGITS})"
    rf"(?:(?:%? ?[-–] ?|%? to |%? or )(?P<upto>{_DIGITS}))?"
    rf"(?:(?P<percent> ?(?:%|per ?cent))|(?: ?/ ?|(?: \w+)? out of | in )(?P<whole>{_DIGITS}))?"
    r"(?!\w|[.,]\d)",
    re.IGNORECASE,
)
_LIST_MARK = re.compile(r"^\d{1,2}[.)] +(?=\S)", re.MULTILINE)
_POINT_SCALE = re.compile(r"\b\d+[- ]point scale", re.IGNORECASE)
_OF_THE_OPPOSITE = re.compile(
    r"%? ?(?:chance|probability|likelihood|likely|sure)\b[^.\n]{0,40}(?:\bnot\b|n't\b|\bno\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Figure:
    number: float
    upto: float | None
    whole: float | None
    """10 in "7/10", and 100 in "73%"."""
    is_bound: bool
    end: int


def read_score(text: str, scale: tuple[float, float] | None) -> float | None:
    def value(figure: _Figure) -> float | None:
        if scale is None:
            return figure.number
        is_on_scale = figure.whole in (None, scale[1]) and scale[0] <= figure.number <= scale[1]
        return figure.number if is_on_scale else None

    figures = [f for f in _figures(_POINT_SCALE.sub("", text)) if (f.number, f.upto) != scale]
    out_of = [f for f in figures if scale is not None and f.whole == scale[1]]
    return _the_only(out_of or figures, value)


def read_probability(text: str) -> float | None:
    def value(figure: _Figure) -> float | None:
        if figure.whole == 0 or _OF_THE_OPPOSITE.match(text, figure.end):
            return None
        # A bare 7 could be 7% or 7 in 10.
        share = figure.number / (figure.whole or 1)
        return round(share, 12) if 0 <= share <= 1 else None

    figures = [f for f in _figures(text) if (f.number, f.upto) not in ((0, 1), (0, 100))]
    # In prose, years and counts are no rivals to a figure that looks like a probability.
    shares = [f for f in figures if f.whole or not f.number.is_integer()]
    is_prose = len(text.split()) > 3
    return _the_only(shares if shares or is_prose else figures, value)


def _the_only(figures: list[_Figure], value: Callable[[_Figure], float | None]) -> float | None:
    values = {None if f.is_bound or f.upto is not None else value(f) for f in figures}
    return values.pop() if len(values) == 1 else None


def _figures(text: str) -> Iterator[_Figure]:
    if len(_LIST_MARK.findall(text)) > 1:
        text = _LIST_MARK.sub(lambda mark: " " * len(mark[0]), text)
    for found in _FIGURE.finditer(text):
        whole = 100.0 if found["percent"] else _number(found["whole"]) if found["whole"] else None
        upto = _number(found["upto"]) if found["upto"] else None
        number, is_bound = _number(found["number"]), bool(found["bound"])
        yield _Figure(number, upto, whole, is_bound, found.end())


def _number(text: str) -> float:
    has_thousands = re.fullmatch(r"[-−]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text)
    return float(text.replace(",", "" if has_thousands else ".").replace("−", "-"))
