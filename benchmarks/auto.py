"""The default method on every public suite, at every amount of truth."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from benchmarks import data
from crowdwise.core.answers import Answers
from crowdwise.core.grid import DenseGrid


def labels() -> None:
    amounts = {
        "no truth": {},
        "5 labels": {"labels": 5},
        "20": {"labels": 20},
        "100": {"labels": 100},
        "10%": {"percent": 10},
    }
    rows = [
        [f"`{suite}`", method]
        + [f"{data.suite_figure(suite, method, **amount):.2f}" for amount in amounts.values()]
        for suite in ("helm", "text")
        for method in ("auto", "stackingnet", "dawid-skene", "vote")
    ]
    data.print_table(["balanced accuracy, %", "method", *amounts], rows)


def crowds() -> None:
    rows = []
    for method in ("auto", "dawid-skene", "vote"):
        found = data.by_table("crowds", lambda a, m=method: data.combined("crowds", a, m).chosen)
        rows.append([method, *(f"{x:.2f}" for x in [*found.values(), np.mean([*found.values()])])])
    data.print_table(["accuracy, %", *data.tables("crowds"), "mean"], rows)


def scores() -> None:
    amounts = {
        "no truth": {},
        "1 label": {"labels": 1},
        "5": {"labels": 5},
        "1%": {"percent": 1},
        "10%": {"percent": 10},
    }
    rows = [
        [f"`{suite}`", method]
        + [f"{data.suite_figure(suite, method, **amount):.3f}" for amount in amounts.values()]
        for suite in ("ratings", "faces")
        for method in ("auto", "stackingnet", "mean")
    ]
    data.print_table(["mean absolute error", "method", *amounts], rows)


def with_copies(answers: Answers) -> Answers:
    """Three more of the source that agrees with the others a middling amount."""
    codes = answers.grid.matrix
    agreement = [(codes == column[:, None]).mean() for column in codes.T]
    mediocre = np.argsort(agreement)[len(agreement) // 2 - 1]
    grid = DenseGrid(np.column_stack([codes, *[codes[:, mediocre]] * 3]))
    return replace(answers, grid=grid, sources=(*answers.sources, "copy 1", "copy 2", "copy 3"))


def copies() -> None:
    rows = []
    for method in ("auto", "dawid-skene", "vote"):

        def predict(answers: Answers, method: str = method) -> np.ndarray:
            return data.combined("helm", with_copies(answers), method).chosen

        changes = [
            np.mean([*data.by_table("helm", predict, percent=percent).values()])
            - data.suite_figure("helm", method, percent=percent)
            for percent in (0, 10)
        ]
        rows.append([method, *(f"{change:+.2f}" for change in changes)])
    data.print_table(["change on `helm`, points", "no truth", "10%"], rows)


if __name__ == "__main__":
    labels()
    crowds()
    copies()
    scores()
