"""What only forecasts bring to a fit: training cutoffs and the market's price."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crowdwise.api.cutoffs import BUNDLED, load_cutoffs
from crowdwise.core.answers import Answers
from crowdwise.core.errors import InputError
from crowdwise.core.grid import DenseGrid, Grid, LongGrid
from crowdwise.core.kinds import Kind
from crowdwise.core.prices import MARKET
from crowdwise.core.wording import counted, listed
from crowdwise.methods.problem import Problem
from crowdwise.methods.windows import Windows, without_memorisable


def heeding_cutoffs(problem: Problem, answers: Answers, given: Any) -> tuple[Problem, list[str]]:
    """The problem without outcomes that a model may have memorised, and what to tell the user.

    With no cutoffs given nothing is left out, but an overlap with a known model's is pointed out.
    """
    if given is None and (answers.kind is not Kind.PROBABILITY or not len(problem.known)):
        return problem, []
    cutoffs = load_cutoffs(given, answers.sources)
    if given is None:
        return problem, _overlap_notice(problem, Windows.of(answers, cutoffs)) if cutoffs else []
    problem, notices = without_memorisable(problem, Windows.of(answers, cutoffs))
    if unknown := [name for name in answers.sources if name not in (*cutoffs, MARKET)]:
        notices.append(f"The training cutoff of {listed(unknown)} is unknown.")
    return problem, notices


def _overlap_notice(problem: Problem, windows: Windows) -> list[str]:
    exposed = int(np.count_nonzero(~windows.clean[problem.known.items]))
    if not exposed or not windows.is_dated:
        return []
    return [
        f"{counted(exposed, 'outcome')} may be in the training data of {listed(windows.exposed)}. "
        f"--cutoffs {BUNDLED} keeps such outcomes out of the fit, and audit looks for a leak."
    ]


def with_market_source(answers: Answers) -> Answers:
    """The same answers, with the market's price as one more source."""
    if MARKET in answers.sources:
        return answers
    if answers.kind is not Kind.PROBABILITY:
        raise InputError(
            f"A market's price combines with probabilities, but these answers are "
            f"{answers.kind.plural}. Drop --with-market, or pass --kind probability."
        )
    if not _has_prices(answers):
        raise InputError(
            "--with-market needs prices in a column named market. "
            "`crowdwise markets price` adds them to a table of questions."
        )
    grid = _beside(answers.grid, answers.facts[MARKET].to_numpy())
    return replace(answers, sources=(*answers.sources, MARKET), grid=grid)


def with_market_if_fitted(answers: Answers, fitted: Sequence[str]) -> Answers:
    """Give a saved combiner the market's price if it was fitted with it."""
    is_wanted = MARKET in fitted and answers.kind is Kind.PROBABILITY
    return with_market_source(answers) if is_wanted and _has_prices(answers) else answers


def _has_prices(answers: Answers) -> bool:
    return MARKET in answers.facts.columns and answers.facts[MARKET].null_count() < len(answers)


def _beside(grid: Grid, prices: Any) -> Grid:
    if not isinstance(grid, LongGrid):
        return DenseGrid(np.column_stack([grid.matrix, prices]))
    rows = np.flatnonzero(~np.isnan(prices))

    def extended(column: Any, filler: Any) -> Any:
        return np.concatenate([column, np.full(len(rows), filler, dtype=column.dtype)])

    return LongGrid(
        (grid.n_rows, grid.n_sources + 1),
        np.concatenate([grid.row, rows]),
        np.concatenate([grid.source, np.full(len(rows), grid.n_sources)]),
        np.concatenate([grid.value, prices[rows]]),
        None if grid.sample is None else extended(grid.sample, 0),
        {
            name: extended(signal, None if signal.dtype.kind == "O" else np.nan)
            for name, signal in grid.signals.items()
        },
    )
