"""The summary that comes with verdicts. It is worked out only when someone asks for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from crowdwise.analysis.benefit import Benefit, measure_benefit
from crowdwise.analysis.reliability import estimate_reliability
from crowdwise.core.method import Known, Method
from crowdwise.core.verdicts import Verdicts
from crowdwise.core.wording import counted
from crowdwise.methods.fitting import Fit
from crowdwise.methods.problem import Problem


def fitted_summary(
    verdicts: Verdicts, problem: Problem, method: Method[Any], fit: Fit
) -> Callable[[], str]:
    def summary() -> str:
        benefit = measure_benefit(problem, method, verdicts.answers.sources, fit)
        return _written(verdicts, problem, fit, benefit)

    return summary


def saved_summary(verdicts: Verdicts, fit: Fit) -> Callable[[], str]:
    """A saved combiner is scored as it is: on the test split, or else on all the truth."""

    def summary() -> str:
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
        return _written(verdicts, problem, fit, benefit)

    return summary


def _written(verdicts: Verdicts, problem: Problem, fit: Fit, benefit: Benefit | None) -> str:
    from crowdwise.report import summary, terminal

    answers = verdicts.answers
    if benefit is not None:
        verdict = summary.benefit_view(benefit)
    else:
        blanks = answers.grid.blanks_by_source.tolist()
        sources = estimate_reliability(problem, fit, answers.sources, blanks)
        verdict = summary.reliability_view(answers.kind, sources)
    return terminal.as_text([*verdict, *summary.footer_view(verdicts, fit.rule.describe())])
