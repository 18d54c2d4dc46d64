"""Methods that use meta-predictions, on the human surveys: this project's development set."""

from __future__ import annotations

import numpy as np
import polars as pl

import crowdwise
from benchmarks import data

NAMES = (
    *("science", "ncaa_round64", "ncaa_round16"),
    *("coins_symmetric", "coins_nested", "coins_nested_symmetric"),
)


def survey(name: str, *, as_votes: bool = False) -> tuple[crowdwise.Answers, np.ndarray]:
    table = pl.read_csv(data.folder("meta") / f"{name}.csv")
    if as_votes:
        table = table.filter(pl.col("value") != 0.5).with_columns(pl.col("value").round().cast(int))
    answers = crowdwise.read(table, kind="label" if as_votes else "probability")
    truth = dict(pl.read_csv(data.folder("meta") / f"{name}.truth.csv").rows())
    return answers, np.array([truth[item] for item in answers.items], dtype=float)


def loss(name: str, method: str, labels: int = 0, *, as_votes: bool = False) -> float:
    """The mean squared error on the items whose truth wasn't shown, over five draws."""
    answers, truth = survey(name, as_votes=as_votes)
    losses = []
    for seed in range(5 if labels else 1):
        shown = np.random.default_rng(seed).permutation(len(truth)) < labels
        known = np.where(shown, truth, np.nan) if labels else False
        values = crowdwise.combine(answers, known, method=method).values.astype(float)
        losses.append(np.mean((values - truth)[~shown] ** 2))
    return float(np.mean(losses))


if __name__ == "__main__":
    methods = ("auto", "mean", "pivot", "meta-weighted", "surprisingly-popular")
    rows = [[name, *(f"{loss(name, method):.4f}" for method in methods)] for name in NAMES]
    rows.append(["science, 100 labels", *(f"{loss('science', m, 100):.4f}" for m in methods)])
    data.print_table(["Brier score", *methods], rows)
    methods = ("auto", "vote", "surprisingly-popular")
    rows = [
        [f"{name}, {labels} labels"]
        + [f"{100 - 100 * loss(name, m, labels, as_votes=True):.1f}" for m in methods]
        for name, labels in [*((name, 0) for name in NAMES[:3]), ("science", 100)]
    ]
    data.print_table(["accuracy of votes, %", *methods], rows)
