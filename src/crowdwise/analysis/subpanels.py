"""Refitting on some of the sources, and choosing which to keep."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdwise.analysis.baselines import no_model
from crowdwise.core.arrays import Array, Floats, Ints
from crowdwise.core.method import Known, Method
from crowdwise.core.scoring import item_scores, item_weights
from crowdwise.methods.fitting import fit, scored_items, scored_truth
from crowdwise.methods.problem import Problem
from crowdwise.methods.validation import Trial, cross_validation

_MOST_SIZES = 12
# However noisy the truth, a sub-panel that loses more than this is worse.
_MOST_POINTS, _MOST_RELATIVE_LOSS = 0.01, 0.03


@dataclass(frozen=True, eq=False)
class SubPanel:
    members: Ints
    problem: Problem
    method: Method[Any]

    @classmethod
    def of(cls, problem: Problem, method: Method[Any], members: Ints) -> SubPanel:
        members = np.sort(members)
        is_whole = len(members) == problem.grid.n_sources
        return cls(members, problem if is_whole else problem.select(members), method)

    def weights(self, known: Known) -> Floats:
        if not self.problem.grid.has_answer.any():
            return np.zeros(len(self.members))
        return fit(self.problem, self.method, self._answered(known)).rule.source_weights()

    def answers(self, trials: Sequence[Trial]) -> Array:
        """Out of sample. Where no member gave a number, the answer is that of no model at all."""
        parts = []
        for fitting, scoring in trials:
            chosen = np.full(len(scoring), np.nan if self.problem.kind.is_numeric else -1)
            if self.problem.grid.has_answer.any():
                fitted = fit(self.problem, self.method, self._answered(fitting))
                chosen = fitted.predict(self.problem.data.take(scoring.rows)).chosen
            if self.problem.kind.is_numeric:
                blind = no_model(self.problem, fitting if len(fitting) else scoring)
                chosen = np.where(np.isnan(chosen), blind, chosen)
            parts.append(chosen)
        return np.concatenate(parts)

    def _answered(self, known: Known) -> Known:
        return known.take(self.problem.grid.has_answer[known.rows])


def sizes_down_from(n_sources: int) -> list[int]:
    if n_sources <= _MOST_SIZES:
        return list(range(n_sources, 0, -1))
    return np.unique(np.geomspace(1, n_sources, _MOST_SIZES).round().astype(int))[::-1].tolist()  # type: ignore[no-any-return]


def pruned(
    problem: Problem,
    method: Method[Any],
    known: Known,
    costs: Floats | None = None,
    sizes: Sequence[int] = (),
) -> Iterator[SubPanel]:
    """The whole panel, and then again and again without its weakest, or weakest for the price."""
    members = np.arange(problem.grid.n_sources)
    for size in [n for n in sizes if n <= len(members)] or sizes_down_from(len(members)):
        panel = SubPanel.of(problem, method, members[:size])
        yield panel
        if size > 1:
            worth = panel.weights(known)
            if costs is not None:
                worth = worth / (costs[panel.members] + 0.01 * costs.mean())
            members = panel.members[np.argsort(-worth, kind="stable")]


def cheapest_as_good(panels: Sequence[SubPanel], costs: Floats, known: Known) -> SubPanel:
    """By cross-validation within `known`, against the first: within one standard error of it."""
    settings = panels[0].problem.settings
    trials, metric = cross_validation(known, settings.seed), settings.metric
    if not trials:
        return panels[0]
    truth = scored_truth(trials)
    weights, whole = (
        item_weights(metric, truth),
        item_scores(metric, panels[0].answers(trials), truth),
    )
    most = _MOST_POINTS if metric.higher_is_better else _MOST_RELATIVE_LOSS * float(whole @ weights)
    for panel in sorted(panels, key=lambda panel: costs[panel.members].sum()):
        lost = item_scores(metric, panel.answers(trials), truth) - whole
        lost *= -1 if metric.higher_is_better else 1
        error = np.sqrt((lost - lost @ weights) ** 2 @ weights**2)
        if lost @ weights <= min(float(error), most) + 1e-12:
            return panel
    return panels[0]


def choosing_and_scoring(problem: Problem) -> Trial:
    """The truth in two parts: the test split if there is one, else the later or a random half."""
    if len(problem.held_out) and len(problem.known):
        return Trial(problem.known, problem.held_out)
    known = problem.known if len(problem.known) else problem.held_out
    if (trials := cross_validation(known, problem.settings.seed)) and known.days is not None:
        later = np.isin(np.asarray(known.items), scored_items(trials))
        if not later.all():
            earlier = ~later
            if known.clusters is not None:
                earlier &= ~np.isin(known.clusters, known.clusters[later])
            return Trial(known.take(earlier), known.take(later))
    unit = np.arange(len(known)) if known.clusters is None else known.clusters
    unit = np.unique(unit, return_inverse=True)[1]
    first = np.random.default_rng(problem.settings.seed).permutation(len(known))[unit] % 2 == 0
    return Trial(known.take(first), known.take(~first))
