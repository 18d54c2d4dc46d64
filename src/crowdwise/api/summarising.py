"""The summary that comes with verdicts. It is worked out only when someone asks for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from crowdwise.analysis.benefit import Benefit, measure_benefit
from crowdwise.analysis.reliability import estimate_reliability
from crowdwise.core.arrays import Ints
from crowdwise.core.method import Known, Method
from crowdwise.core.verdicts import Verdicts
from crowdwise.core.wording import counted
from crowdwise.methods.fitting import Fit
from crowdwise.methods.problem import Problem


@dataclass(frozen=True, eq=False)
class Totals:
    """Of a whole table, when the verdicts are only those of its digest."""

    items: int
    blanks: Ints
    truths: int
    accepted: int
    notices: Sequence[str]


def fitted_summary(
    verdicts: Verdicts, problem: Problem, method: Method[Any], fit: Fit
) -> Callable[..., str]:
    def summary(totals: Totals | None = None) -> str:
        benefit = measure_benefit(problem, method, verdicts.answers.sources, fit)
        return _written(verdicts, problem, fit, benefit, totals)

    return summary


def saved_summary(verdicts: Verdicts, fit: Fit) -> Callable[..., str]:
    """A saved combiner is scored as it is: on the test split, or else on all the truth."""

    def summary(totals: Totals | None = None) -> str:
        answers, settings = verdicts.answers, fit.settings
        if not answers.held_out.any():
            answers = replace(answers, facts=pl.DataFrame({"split": ["test"] * len(answers)}))
        problem = Problem.of(
            answers, metric=settings.metric, scale=settings.scale, seed=settings.seed
        )
        problem = replace(problem, known=Known())
        method = Method(verdicts.combiner.method, "", lambda *_: fit.rule)
        benefit = measure_benefit(problem, method, answers.sources, fit)
        if benefit is not None:
            scored = counted(len(problem.held_out), "item")
            caveat = "out of sample only if the saved combiner wasn't fitted on them"
            benefit = replace(benefit, protocol=f"{scored}, which are {caveat}")
        return _written(verdicts, problem, fit, benefit, totals)

    return summary


def _written(
    verdicts: Verdicts, problem: Problem, fit: Fit, benefit: Benefit | None, totals: Totals | None
) -> str:
    from crowdwise.report import summary, terminal

    answers, read, notices = verdicts.answers, verdicts.answers.describe(), verdicts.notices
    blanks, items = answers.grid.blanks_by_source, len(answers)
    accepted = None if verdicts.accepted is None else int(verdicts.accepted.sum())
    if totals is not None:
        blanks, items, accepted = (
            totals.blanks,
            totals.items,
            accepted if accepted is None else totals.accepted,
        )
        read = answers.describe((items, int(blanks.sum()), totals.truths))
        notices = tuple(dict.fromkeys([*notices, *totals.notices]))
    if benefit is not None:
        verdict = summary.benefit_view(benefit)
    else:
        sources = estimate_reliability(problem, fit, answers.sources, blanks.tolist())
        if totals is not None:
            sources = [replace(source, answered=items - source.blanks) for source in sources]
        verdict = summary.reliability_view(answers.kind, sources)
    how = ": ".join(filter(None, [verdicts.combiner.method, fit.rule.describe()]))
    return terminal.as_text([*verdict, *summary.footer_view(read, how, accepted, items, notices)])
