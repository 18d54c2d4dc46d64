"""Running a method on a problem, and turning its rule's output into answers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdwise.core.arrays import Array, Bools, Floats, Ints
from crowdwise.core.ballots import Ballots
from crowdwise.core.errors import InputError
from crowdwise.core.grid import BLANK, Grid, LongGrid
from crowdwise.core.kinds import Kind
from crowdwise.core.method import Known, Method, Settings
from crowdwise.core.rule import Rule, choose
from crowdwise.methods.problem import Problem
from crowdwise.methods.validation import Trial

_LARGEST_TABLE = 100_000_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """For each row: a class code (-1 for none) or a number (NaN for none)."""

    chosen: Array
    confidence: Floats | None = None
    tied: Bools | None = None

    @staticmethod
    def joined(parts: list[Predictions]) -> Predictions:
        def column(name: str) -> Any:
            pieces = [getattr(part, name) for part in parts]
            return None if pieces[0] is None else np.concatenate(pieces)

        return Predictions(column("chosen"), column("confidence"), column("tied"))


@dataclass(frozen=True, eq=False)
class Fit:
    """A rule, with what it takes to apply it in the same way to any rows."""

    kind: Kind
    rule: Rule[Any]
    settings: Settings
    tie_order: Floats | None = None
    """For labels, the highest takes a tie: the class voted for least, as such a vote says more."""

    def predict(self, data: Ballots | Grid) -> Predictions:
        if isinstance(data, Grid) and self.kind is Kind.TEXT:
            own = self.rule.choices(data)
            return _best_cells(data, self.rule.predict(data)) if own is None else Predictions(*own)
        if isinstance(data, Grid):
            numbers = np.where(data.has_answer, self.rule.predict(data), np.nan)
            return Predictions(self.clipped(numbers))
        return Predictions.joined([self._label(block) for block in data.blocks()])

    def probabilities(self, ballots: Ballots) -> Floats:
        return np.concatenate(
            [
                np.where(block.grid.has_answer[:, None], self.rule.predict(block), np.nan)
                for block in ballots.blocks()
            ]
        )

    def clipped(self, numbers: Floats) -> Floats:
        return numbers if self.settings.scale is None else np.clip(numbers, *self.settings.scale)

    def _label(self, ballots: Ballots) -> Predictions:
        probabilities = self.probabilities(ballots)
        tie_order = np.zeros(ballots.n_classes) if self.tie_order is None else self.tie_order
        codes, n_tied = choose(self.rule.preference(probabilities), tie_order)
        confidence = probabilities[np.arange(len(codes)), codes]
        return Predictions(codes, np.where(codes == BLANK, np.nan, confidence), n_tied > 1)


def _best_cells(grid: Grid, probability: Floats) -> Predictions:
    """Each row's likeliest free-form answer, given the probability of each cell's answer."""
    cells, rounded = grid.cells, np.round(probability, 9)
    order = np.lexsort((-rounded, cells.row))
    best = order[np.diff(cells.row[order], prepend=-1) != 0]
    chosen, confidence = np.full(grid.n_rows, BLANK), np.full(grid.n_rows, np.nan)
    chosen[cells.row[best]], confidence[cells.row[best]] = cells.value[best], probability[best]
    rival = (rounded == np.round(confidence, 9)[cells.row]) & (cells.value != chosen[cells.row])
    return Predictions(chosen, confidence, np.bincount(cells.row[rival], minlength=grid.n_rows) > 0)


def fit(problem: Problem, method: Method[Any], known: Known | None = None) -> Fit:
    """Fit `method` on all of the problem's answers, and on `known` or all its fitting truth."""
    known = problem.known if known is None else known
    if obstacle := obstacle_to(method, problem, known):
        raise InputError(obstacle)
    tie_order = -problem.data.label_totals if isinstance(problem.data, Ballots) else None
    rule = method.fit(problem.data, known, problem.settings)
    return Fit(problem.kind, rule, problem.settings, tie_order)


def obstacle_to(method: Method[Any], problem: Problem, known: Known) -> str | None:
    """Why `method` can't be fitted here, if it can't."""
    name, grid = f"The method '{method.name}'", problem.grid
    if method.needs_truth and not len(known):
        return (
            f"{name} learns from truth, and there is none outside the test split. "
            "Add a truth column, pass --truth FILE, or use --method auto."
        )
    signals = grid.signals if isinstance(grid, LongGrid) else {}
    if method.needs_signal and method.needs_signal not in signals:
        return f"{name} needs a long table with a '{method.needs_signal}' column. Use auto."
    n_classes = problem.data.n_classes if isinstance(problem.data, Ballots) else 0
    if method.most_classes and n_classes > method.most_classes:
        return f"{name} takes {method.most_classes} classes, and there are {n_classes}. Use auto."
    if method.most_sources and grid.n_sources > method.most_sources:
        return f"{name} takes at most {method.most_sources:,} sources. Use auto."
    if method.tables * n_classes * max(grid.n_sources * n_classes, grid.n_rows) > _LARGEST_TABLE:
        return f"{name} would need too much memory for {n_classes:,} classes here. Use auto."
    return None


def out_of_sample(problem: Problem, method: Method[Any], trials: list[Trial]) -> Predictions:
    """Each trial's scoring part as predicted from its fitting part, one trial after another."""
    return Predictions.joined(
        [
            fit(problem, method, trial.fitting).predict(problem.data.take(trial.scoring.rows))
            for trial in trials
        ]
    )


def scored_truth(trials: list[Trial]) -> Floats:
    """The truth that lines up with `out_of_sample`."""
    return np.concatenate([trial.scoring.values for trial in trials])


def scored_items(trials: list[Trial]) -> Ints:
    """The items that line up with `out_of_sample`."""
    return np.concatenate([np.asarray(trial.scoring.items) for trial in trials])
