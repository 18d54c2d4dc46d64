"""What a panel has to beat: its best member, and no model at all."""

from __future__ import annotations

import numpy as np

from crowdwise.core.arrays import Array, Floats, Ints, ratio
from crowdwise.core.grid import BLANK, Grid
from crowdwise.core.kinds import Kind
from crowdwise.core.method import Known
from crowdwise.core.scoring import item_scores, item_weights
from crowdwise.methods.problem import Problem

NO_MODEL = {
    Kind.LABEL: "the commonest label",
    Kind.SCORE: "the mean truth",
    Kind.PROBABILITY: "the base rate",
}


def no_model(problem: Problem, fitting: Known) -> float:
    """The one answer to give for every item, without asking anyone."""
    if problem.kind.is_numeric:
        return float(fitting.values.mean())
    return float(np.bincount(fitting.codes).argmax())


def source_figures(problem: Problem, known: Known) -> Floats:
    """Each source's metric on `known`, averaged over its samples; NaN if it answered none.

    In a panel a blank label is wrong, and a blank number counts as the mean of its row. In a
    sparse crowd, a source is scored only on what it answered.
    """
    grid, metric = problem.grid.take(known.rows), problem.settings.metric
    weights, cells = item_weights(metric, known.values), grid.cells
    part = cells.share * weights[cells.row]
    scores = item_scores(metric, cells.value, known.values[cells.row])
    answered = np.bincount(cells.source, part, grid.n_sources)
    if not problem.grid.is_panel:
        return ratio(np.bincount(cells.source, part * scores, grid.n_sources), answered)
    if_blank = item_scores(metric, _stand_in(problem, grid), known.values)
    gain = np.bincount(cells.source, part * (scores - if_blank[cells.row]), grid.n_sources)
    return np.where(answered > 0, if_blank @ weights + gain, np.nan)


def ranked_sources(problem: Problem, known: Known) -> Ints:
    """The sources from best to worst on `known`."""
    figures = source_figures(problem, known)
    if not problem.grid.is_panel:
        # A few lucky answers shouldn't top a crowd, so everyone starts with some average ones.
        answered = problem.grid.take(known.rows).answered_by_source
        figures = (np.nan_to_num(figures) * answered + 5 * np.nanmean(figures)) / (answered + 5)
    best_first = -figures if problem.settings.metric.higher_is_better else figures
    return np.argsort(best_first, kind="stable")


def best_source_answers(problem: Problem, ranking: Ints, rows: Ints) -> Array:
    """What the best source said on `rows`; in a crowd, the best of those who answered each."""
    grid = problem.grid.take(rows)
    answers = _stand_in(problem, grid)
    cells = grid.cells
    rank = np.argsort(ranking)[cells.source]
    order = np.lexsort((rank, cells.row))
    best = order[np.diff(cells.row[order], prepend=-1) != 0]
    if problem.grid.is_panel:
        best = best[rank[best] == 0]
    answers[cells.row[best]] = cells.value[best]
    return answers


def _stand_in(problem: Problem, grid: Grid) -> Array:
    return grid.row_means() if problem.kind.is_numeric else np.full(grid.n_rows, BLANK)
