"""Asking no more than it takes to settle each item."""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

import numpy as np

from crowdwise.api.asking.estimate import prices_per_call
from crowdwise.api.asking.fieldwork import Cell, Fieldwork
from crowdwise.api.asking.survey import Survey
from crowdwise.api.combiner import Combiner
from crowdwise.core.ballots import Ballots
from crowdwise.core.errors import InputError
from crowdwise.core.grid import BLANK, DenseGrid
from crowdwise.core.kinds import Kind
from crowdwise.core.labels import match_labels
from crowdwise.core.wording import listed
from crowdwise.equivalence import final_answer, representatives
from crowdwise.methods import cascade
from crowdwise.methods.text.stopping import is_settled, level_for

Strategy = Callable[[Fieldwork], Awaitable[None]]


def check_max_loss(points: float) -> None:
    if not 0 <= points <= 50:
        raise InputError(f"--max-loss is in points of accuracy, such as 0.3, not {points:g}.")


def stopping_early(survey: Survey, combiner: Combiner | None, max_loss: float) -> Strategy:
    """The way of asking that loses at most `max_loss` points."""
    check_max_loss(max_loss)
    if survey.kind.is_numeric or (survey.kind is Kind.TEXT and survey.samples == 1):
        raise InputError("--max-loss applies to labels, or to --samples of free-form answers.")
    if combiner is not None and combiner.calibrated.max_error is not None:
        raise InputError(
            "The combiner's --max-error guarantee was tested with every vote, and wouldn't hold "
            "with fewer. Drop --max-loss, or use a combiner saved without --max-error."
        )
    if survey.samples > 1:
        return partial(_sample_until_settled, level=level_for(max_loss))
    if combiner is None:
        raise InputError(
            "--max-loss needs to know the models: add --using FILE.json, saved by a run that asked "
            "them all. To stop sampling one model early, add --samples."
        )
    if combiner.patterns is None:
        raise InputError(
            f"--max-loss needs a combiner fitted on 2 to {cascade.MOST_SOURCES} models that each "
            "answered most items. Drop it, or fit again."
        )
    aliases = [model.alias for model in survey.models]
    if missing := [name for name in combiner.sources if name not in aliases]:
        raise InputError(f"--max-loss needs every fitted model. Add {listed(missing)} with -m.")
    columns = [aliases.index(name) for name in combiner.sources]
    prices = prices_per_call(survey)[columns]
    plan = cascade.plan(combiner.calibrated.fit, combiner.patterns, max_loss / 100, prices)
    return partial(_ask_in_order, plan=plan, columns=columns, combiner=combiner)


async def _ask_in_order(
    work: Fieldwork, *, plan: cascade.Cascade, columns: list[int], combiner: Combiner
) -> None:
    collection, waiting = work.collection, work.collection.rows
    fitted_code = np.append(match_labels(work.survey.poll.task.choices, combiner.classes), BLANK)
    for stage, source in enumerate(plan.order):
        await work.ask_all(columns[source], waiting)
        votes = np.nan_to_num(collection.value[waiting][:, columns, 0], nan=BLANK).astype(np.intp)
        so_far = Ballots(DenseGrid(fitted_code[votes]), len(combiner.classes), np.ones(len(votes)))
        waiting = waiting[~plan.is_settled(stage, so_far)]
        if not len(waiting):
            return


async def _sample_until_settled(work: Fieldwork, *, level: float) -> None:
    samples = work.survey.samples

    async def sample(first: Cell) -> None:
        row, column, _ = first
        votes: Counter[str] = Counter()
        for number in range(samples):
            if (vote := await work.ask((row, column, number))) is not None:
                votes[(final_answer(vote) or "") if isinstance(vote, str) else str(vote)] += 1
            groups: Counter[str] = Counter()
            for answer, group in representatives(votes).items():
                groups[group] += votes[answer]
            leader, runner_up = sorted([*groups.values(), 0, 0], reverse=True)[:2]
            if is_settled(leader, runner_up, samples - number - 1, level):
                return

    await work.for_each_model(
        lambda column: work.each(
            column, ((int(row), column, 0) for row in work.collection.rows), sample
        )
    )
