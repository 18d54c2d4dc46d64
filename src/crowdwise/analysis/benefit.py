"""Does the panel help? Its out-of-sample figure beside the vote, the best source and no model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from crowdwise.analysis.baselines import NO_MODEL, best_source_answers, no_model, ranked_sources
from crowdwise.analysis.comparison import paired_leads
from crowdwise.analysis.uncertainty import LEVEL, mean_interval, permutation_p, share_interval
from crowdwise.core.arrays import Array, Floats, Ints
from crowdwise.core.kinds import Kind, Metric
from crowdwise.core.method import Known, Method
from crowdwise.core.scoring import item_scores, item_weights
from crowdwise.core.wording import counted, listed
from crowdwise.methods.fitting import Fit, fit, out_of_sample, scored_items, scored_truth
from crowdwise.methods.problem import Problem
from crowdwise.methods.registry import plain_method
from crowdwise.methods.validation import Trial, cross_validation, forward_trials

# With fewer scored items, or fewer outcomes of the rarer sort, one item can reorder everything.
FEWEST_TO_JUDGE = 10


class Standing(StrEnum):
    """How the panel compares with a baseline."""

    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "within chance"


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    detail: str
    predicted: Array
    figure: float
    low: float
    high: float

    @property
    def label(self) -> str:
        return f"{self.name} ({self.detail})" if self.detail else self.name


@dataclass(frozen=True, eq=False)
class Benefit:
    metric: Metric
    protocol: str
    """How the figures were kept out of sample, in words."""
    trials: list[Trial]
    panel: Contender
    baselines: list[tuple[Contender, Standing]]
    too_few: str | None

    @cached_property
    def truth(self) -> Floats:
        """What every contender's `predicted` lines up with. So do `items` and `units`."""
        return scored_truth(self.trials)

    @property
    def items(self) -> Ints:
        return scored_items(self.trials)

    @property
    def units(self) -> Ints | None:
        return _clusters(self.trials)

    @property
    def sentence(self) -> str:
        """The verdict in plain words. It claims only what the paired test supports."""
        if self.too_few:
            return f"It is too early to say whether the panel helps: {self.too_few}."
        names = {
            standing: listed(rival.name for rival, found in self.baselines if found is standing)
            for standing in Standing
        }
        if names[Standing.WORSE]:
            return f"The panel doesn't help here: it is worse than {names[Standing.WORSE]}."
        if not names[Standing.UNCLEAR]:
            return f"The panel helps: it beats {names[Standing.BETTER]}."
        but = f", though it beats {names[Standing.BETTER]}" if names[Standing.BETTER] else ""
        unclear = names[Standing.UNCLEAR].replace(" and ", " or ")
        return f"The panel is not measurably better than {unclear}{but}."


def honest_trials(problem: Problem) -> tuple[list[Trial], str]:
    """How to score this problem out of sample, and that in words. No trials without truth."""
    known, held_out = problem.known, problem.held_out
    if len(held_out):
        fitted_on = counted(len(known), "other") if len(known) else "no truth"
        return [Trial(known, held_out)], f"{_items(held_out)} marked test, fitted on {fitted_on}"
    if trials := forward_trials(known):
        scored = sum(len(trial.scoring) for trial in trials)
        return trials, f"the last {scored:,} of {_items(known)}, each fitted on earlier outcomes"
    trials = cross_validation(known, problem.settings.seed)
    return trials, f"{_items(known)} with truth, by {len(trials)}-fold cross-validation"


def measure_benefit(
    problem: Problem, method: Method[Any], sources: Sequence[str], fitted: Fit | None = None
) -> Benefit | None:
    """Score `method` and the baselines on the same items; None if there is too little truth.

    `fitted` saves a refit where there is held-out truth: it must not have seen that truth.
    """
    trials, protocol = honest_trials(problem)
    if not trials:
        return None
    truth, plain = scored_truth(trials), plain_method(problem.kind)
    rows = np.concatenate([trial.scoring.rows for trial in trials])
    if fitted is not None and len(problem.held_out):
        predicted = fitted.predict(problem.data.take(rows)).chosen
    else:
        predicted = out_of_sample(problem, method, trials).chosen
    panel = contender(problem, "the panel", method.name, predicted, truth)

    rivals = []
    if method.name != plain.name:
        votes = fit(problem, plain).predict(problem.data.take(rows)).chosen
        rivals.append(contender(problem, f"the plain {plain.name}", "", votes, truth))
    rivals += _picked_baselines(problem, trials, sources)
    too_few = _too_few(problem.kind, truth)
    standings = [
        Standing.UNCLEAR if too_few else _standing(problem, predicted, rival.predicted, trials)
        for rival in rivals
    ]
    baselines = list(zip(rivals, standings, strict=True))
    return Benefit(problem.settings.metric, protocol, trials, panel, baselines, too_few)


def contender(
    problem: Problem, name: str, detail: str, predicted: Array, truth: Floats
) -> Contender:
    metric = problem.settings.metric
    scores, weights = item_scores(metric, predicted, truth), item_weights(metric, truth)
    if metric.higher_is_better:
        low, high = share_interval(scores, weights)
    else:
        low, high = mean_interval(scores, weights, problem.settings.seed)
    return Contender(name, detail, predicted, float(scores @ weights), low, high)


def _standing(problem: Problem, ours: Array, theirs: Array, trials: list[Trial]) -> Standing:
    """Whether `ours` beats `theirs` on the same items, by a paired permutation test."""
    truth = scored_truth(trials)
    parts, _ = paired_leads(problem.settings.metric, ours, theirs, truth, _clusters(trials))
    if permutation_p(parts, problem.settings.seed) > 1 - LEVEL:
        return Standing.UNCLEAR
    return Standing.BETTER if parts.sum() > 0 else Standing.WORSE


def _clusters(trials: list[Trial]) -> Ints | None:
    parts = [trial.scoring.clusters for trial in trials if trial.scoring.clusters is not None]
    return np.concatenate(parts) if parts else None


def _picked_baselines(
    problem: Problem, trials: list[Trial], sources: Sequence[str]
) -> list[Contender]:
    """The baselines that are themselves picked on truth."""
    truth = scored_truth(trials)
    order: Any = slice(None)
    if not len(trials[0].fitting):
        # All the truth is held out. Picking within it, fold by fold, only favours the baselines.
        held_out = trials[0].scoring
        trials = cross_validation(Known(held_out.rows, truth, items=np.arange(len(truth))), seed=0)
        if not trials:
            return []
        order = np.argsort(np.concatenate([trial.scoring.items for trial in trials]))
    picks, best, constant = [], [], []
    for fitting, scoring in trials:
        ranking = ranked_sources(problem, fitting)
        picks.append(sources[ranking[0]])
        best.append(best_source_answers(problem, ranking, scoring.rows))
        constant.append(np.full(len(scoring), no_model(problem, fitting)))
    who = listed(dict.fromkeys(picks), 2) if problem.grid.is_panel else "on each item"
    name, blind = "the best single source", "no model at all"
    baselines = [contender(problem, name, who, np.concatenate(best)[order], truth)]
    if problem.kind in NO_MODEL:
        guesses = np.concatenate(constant)[order]
        baselines.append(contender(problem, blind, NO_MODEL[problem.kind], guesses, truth))
    return baselines


def _too_few(kind: Kind, truth: Floats) -> str | None:
    if len(truth) < FEWEST_TO_JUDGE:
        return f"only {counted(len(truth), 'item')} could be scored"
    if kind is Kind.PROBABILITY and np.isin(truth, (0, 1)).all():
        for outcome, times in (("yes", int(truth.sum())), ("no", int((1 - truth).sum()))):
            if times < FEWEST_TO_JUDGE:
                return f"only {times} of the {len(truth):,} scored questions resolved {outcome}"
    return None


def _items(known: Known) -> str:
    return counted(len(known), "item")
