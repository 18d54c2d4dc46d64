"""Answers reduced to what a method may see, with the truth divided into fitting and scoring."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from crowdwise.core.answers import Answers
from crowdwise.core.arrays import Bools, Floats, Ints
from crowdwise.core.ballots import Ballots
from crowdwise.core.errors import InputError
from crowdwise.core.grid import Grid
from crowdwise.core.kinds import Kind, Metric
from crowdwise.core.method import Known, Settings

_FEWEST_QUESTIONS = 20
_ASKING = r"@\d{4}-\d\d-\d\d"


@dataclass(frozen=True, eq=False)
class Problem:
    kind: Kind
    data: Any
    """`Ballots` for labels, otherwise a `Grid`."""
    row_of_item: Ints | slice
    """Indexing by this turns a figure for each row into one for each item."""
    settings: Settings
    known: Known
    """The truth that a fit may see."""
    held_out: Known
    """The truth that is for scoring only."""

    @classmethod
    def of(
        cls,
        answers: Answers,
        *,
        metric: str | None = None,
        scale: tuple[float, float] | None = None,
        seed: int = 0,
    ) -> Problem:
        settings = Settings(Metric.for_kind(answers.kind, metric), _scale(answers, scale), seed)
        data, row_of_item = numbers_of(answers, settings.scale)
        known = held_out = Known()
        if answers.truth is not None:
            usable = answers.has_truth & answers.grid.has_answer
            known = _known(answers, usable & ~answers.held_out, row_of_item)
            held_out = _known(answers, usable & answers.held_out, row_of_item)
        return cls(answers.kind, data, row_of_item, settings, known, held_out)

    @property
    def grid(self) -> Grid:
        grid: Grid = self.data.grid if isinstance(self.data, Ballots) else self.data
        return grid

    def knowing(self, known: Known) -> Problem:
        return replace(self, known=known)

    def judged_by(self, metric: Metric) -> Problem:
        return replace(self, settings=replace(self.settings, metric=metric))

    def select(self, sources: Ints) -> Problem:
        """The same problem for a sub-panel."""
        return replace(self, data=self.data.select(sources))


def numbers_of(
    answers: Answers, scale: tuple[float, float] | None
) -> tuple[Ballots | Grid, Ints | slice]:
    """The answers as methods take them, and each item's row there."""
    if answers.kind is Kind.LABEL:
        ballots, row_of_item = Ballots.collapse(answers.grid, len(answers.classes))
        if answers.counts is not None:
            count = np.asarray(np.bincount(row_of_item, answers.counts), float)
            ballots = replace(ballots, count=count)
        return ballots, row_of_item
    if scale is not None:
        return answers.grid.map(lambda scores: np.clip(scores, *scale)), slice(None)
    return answers.grid, slice(None)


def _scale(answers: Answers, given: tuple[float, float] | None) -> tuple[float, float] | None:
    if given is None:
        return answers.scale if answers.kind is Kind.SCORE else None
    if answers.kind is not Kind.SCORE:
        raise InputError(
            f"A scale applies to scores, but these answers are {answers.kind.plural}. "
            "Pass --kind score, or drop --scale."
        )
    if len(given) != 2 or not -math.inf < given[0] < given[1] < math.inf:
        raise InputError(f"The scale {given} isn't a range. Give the low end, then the high: 1 10.")
    return float(given[0]), float(given[1])


def _known(answers: Answers, chosen: Bools, row_of_item: Ints | slice) -> Known:
    items = np.flatnonzero(chosen)
    if answers.truth is None or not len(items):
        return Known()
    rows = items if isinstance(row_of_item, slice) else row_of_item[items]
    days, clusters = _days(answers, items), repeats(answers, items)
    return Known(rows, answers.truth[items], days, clusters, items)


def day_numbers(dates: pl.Series) -> Floats:
    """Days since 1970, and NaN for a blank."""
    return dates.cast(pl.Int32).cast(pl.Float64).to_numpy()


def _days(answers: Answers, items: Ints) -> Floats | None:
    """When the outcomes became known; failing that, when forecasts were asked for."""
    columns = ["resolved_on", "asked_on"] if answers.kind is Kind.PROBABILITY else ["resolved_on"]
    for column in columns:
        if column in answers.facts.columns:
            days = day_numbers(answers.facts[column][items])
            if np.isnan(days).mean() <= 0.5:
                # An undated outcome might be the latest, so it never helps to predict a dated one.
                return np.where(np.isnan(days), math.inf, days)
    return None


def repeats(answers: Answers, items: Ints) -> Ints | None:
    """A number for each item that the askings of one question share; None if none repeats.

    A repeat has the same wording or, among forecasts, the same id before `@2025-01-31`.
    """
    return _merged(_same_wording(answers, items), _same_stem(answers, items, _ASKING))


def related(answers: Answers, items: Ints) -> Ints | None:
    """Like `repeats`, but `cpi@2025-01-31+7d` also goes with `cpi@2025-01-31+90d`.

    Those are two questions, so one may help to fit for the other, but not two pieces of evidence.
    """
    return _merged(
        _same_wording(answers, items), _same_stem(answers, items, _ASKING + r"(?:\+.+)?")
    )


def _same_wording(answers: Answers, items: Ints) -> Ints | None:
    if "question" not in answers.facts.columns:
        return None
    wording = answers.facts["question"][items]
    return same_text(wording.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars())


def _same_stem(answers: Answers, items: Ints, suffix: str) -> Ints | None:
    if answers.kind is not Kind.PROBABILITY or answers.ids.dtype != pl.String:
        return None
    return same_text(answers.ids[items].str.extract(rf"^(.+){suffix}$"))


def _merged(first: Ints | None, second: Ints | None) -> Ints | None:
    """The clusters in which items that are together in either grouping stay together."""
    if first is None or second is None:
        return second if first is None else first
    groupings = [np.unique(groups, return_inverse=True)[1] for groups in (first, second)]
    clusters = np.arange(len(first))
    while True:
        before = clusters
        for groups in groupings:
            lowest = np.full(len(groups), len(groups))
            np.minimum.at(lowest, groups, clusters)
            clusters = lowest[groups]
        if np.array_equal(clusters, before):
            return clusters


def same_text(texts: pl.Series) -> Ints | None:
    """A number that equal texts share. A blank equals nothing."""
    rank = texts.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    clusters = np.where(rank > 0, rank, -1 - np.arange(len(texts)))
    distinct = len(np.unique(clusters))
    # A few questions put to every item are prompts, not repeats.
    is_prompt = distinct <= len(texts) / 10 and distinct < _FEWEST_QUESTIONS
    return None if is_prompt or distinct == len(texts) else clusters
