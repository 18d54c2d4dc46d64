"""The one combiner shape: a `Method` fits a `Rule`, which predicts each row on its own.

Label methods see `Ballots` and predict class probabilities. The others see a `Grid`. A method
sees numbers only: no names, no files, no printing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints
from crowdwise.core.ballots import Ballots
from crowdwise.core.grid import Grid
from crowdwise.core.kinds import Metric
from crowdwise.core.rule import Rule

Data = TypeVar("Data", Ballots, Grid)


@dataclass(frozen=True, eq=False)
class Known:
    """The truth that a fit may see: one entry an item, so a vote pattern's row can repeat."""

    rows: Ints = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    values: Floats = field(default_factory=lambda: np.empty(0))
    days: Floats | None = None
    """When each became known, if validation must go forward in time."""
    clusters: Ints | None = None
    """Entries of one cluster (askings of one question) stay on one side of any split."""
    items: Ints | None = None
    """Each entry's position in the `Answers`, for analyses that need its facts."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, entries: Ints | Bools) -> Known:
        return Known(
            self.rows[entries],
            self.values[entries],
            None if self.days is None else self.days[entries],
            None if self.clusters is None else self.clusters[entries],
            None if self.items is None else self.items[entries],
        )

    @property
    def codes(self) -> Ints:
        return self.values.astype(np.intp)

    def class_counts(self, ballots: Ballots) -> Floats:
        """Rows × classes: how many of each row's items are known to be of each class."""
        counts = np.zeros((ballots.n_rows, ballots.n_classes))
        np.add.at(counts, (self.rows, self.codes), 1)
        return counts


@dataclass(frozen=True)
class Settings:
    """The user's choices that a method may heed."""

    metric: Metric
    scale: tuple[float, float] | None = None
    """Scores reach a method already clipped to it."""
    seed: int = 0


@dataclass(frozen=True)
class Method(Generic[Data]):
    """A way of combining answers, under the name that users type."""

    name: str
    summary: str
    fit: Callable[[Data, Known, Settings], Rule[Data]]
    needs_truth: bool = False
    needs_signal: str | None = None
    most_classes: int | None = None
    most_sources: int | None = None
    tables: int = 0
    """How many tables of labels × classes it keeps for each source."""
