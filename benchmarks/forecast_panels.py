"""Simulated panels of forecasters, with and without a planted leak."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from crowdwise.core.arrays import sigmoid

FIRST_DAY = date(2025, 1, 1)
DAYS = 400


@dataclass(frozen=True)
class World:
    """Each question has true log-odds, which every model sees through shared and private noise."""

    questions: int = 200
    models: int = 6
    spread: tuple[float, float] = (0.8, 0.8)
    """The spread of the true log-odds, first and last. At 0.8 the best Brier is 0.22."""
    noise: tuple[float, float] = (0.4, 1.0)
    """That of the private noise, for the first model and the last."""
    boldness: float = 1.0
    """Above 1, every model is overconfident."""
    in_window: float = 0.5
    """The share of the questions that resolved by the models' cutoff."""
    market: bool = True
    askings: int = 1
    memorisers: int = 0
    """How many models, from the first, are right on a share of their in-window questions."""
    clairvoyants: int = 0
    """How many, from the first, are so on a share of all questions."""
    recall: float = 0.5
    sureness: float = 0.97

    @property
    def names(self) -> list[str]:
        return [f"model-{number + 1}" for number in range(self.models)]

    @property
    def cutoffs(self) -> dict[str, date]:
        return dict.fromkeys(self.names, FIRST_DAY + timedelta(int(self.in_window * DAYS) - 1))

    def table(self, seed: int) -> pl.DataFrame:
        random, n = np.random.default_rng(seed), self.questions
        days = np.arange(n) * DAYS // n
        log_odds = random.normal(0, np.linspace(*self.spread, n))
        truth = (random.random(n) < sigmoid(log_odds)).astype(int)
        seen = (log_odds + random.normal(0, 0.4, n))[:, None]
        seen = seen + random.normal(0, np.linspace(*self.noise, self.models), (n, self.models))
        forecasts = sigmoid(self.boldness * seen)

        knows = np.zeros((n, self.models), dtype=bool)
        knows[days < self.in_window * DAYS, : self.memorisers] = True
        knows[:, : self.clairvoyants] = True
        knows &= random.random(knows.shape) < self.recall
        remembered = np.where(truth, self.sureness, 1 - self.sureness)
        forecasts = np.where(knows, remembered[:, None], forecasts).round(3)

        resolved = [FIRST_DAY + timedelta(int(day)) for day in days]
        price = sigmoid(log_odds + random.normal(0, 0.3, n)).round(3)
        table = pl.DataFrame(
            {
                "question": [f"Will event {number + 1} happen?" for number in range(n)],
                "asked_on": [day - timedelta(30) for day in resolved],
                "resolved_on": resolved,
                **({"market": price} if self.market else {}),
                "truth": truth,
                **dict(zip(self.names, forecasts.T, strict=True)),
            }
        )[np.repeat(np.arange(n), self.askings)]
        return table.insert_column(0, pl.Series("item", [f"q{i + 1}" for i in range(len(table))]))
