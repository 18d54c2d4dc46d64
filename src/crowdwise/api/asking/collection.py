"""The votes of a run as they come in, in arrays whose size is known from the start."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from crowdwise.api.asking.survey import Survey
from crowdwise.core.answers import Answers
from crowdwise.core.arrays import Array, Ints, code_type
from crowdwise.core.grid import BLANK, LongGrid
from crowdwise.core.kinds import Kind
from crowdwise.core.labels import Label
from crowdwise.files import with_truth
from crowdwise.models.polling import Outcome, Vote


class Collection:
    """Each array is items × models × samples."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        shape = len(survey.questions), len(survey.models), survey.samples
        self.outcome = np.full(shape, Outcome.NOT_ASKED, dtype=np.int8)
        self.value = np.full(shape, np.nan)
        self.signals = {name: np.full(shape, np.nan) for name in ("confidence", "tokens", "cost")}
        self.rows: Ints = np.flatnonzero(~survey.is_empty.to_numpy())
        """The items that have something to ask."""
        self.outcome[survey.is_empty.to_numpy()] = Outcome.EMPTY
        self.texts: dict[str, int] = {}
        """The code of each free-form answer."""

    def add(self, cell: tuple[int, int, int], vote: Vote) -> None:
        self.outcome[cell] = vote.outcome
        if isinstance(vote.value, str):
            self.value[cell] = self.texts.setdefault(vote.value, len(self.texts))
        elif vote.value is not None:
            self.value[cell] = vote.value
        if vote.replies:
            self.signals["tokens"][cell] = vote.tokens
            self.signals["cost"][cell] = vote.cost
        if vote.confidence is not None:
            self.signals["confidence"][cell] = vote.confidence

    def count(self, column: int, *outcomes: Outcome) -> int:
        return int(np.isin(self.outcome[self.rows, column], outcomes).sum())

    def answers(self) -> Answers:
        """What has been collected so far. A model that wasn't asked has no entry."""
        survey, questions = self.survey, self.survey.questions
        asked = self.outcome != Outcome.NOT_ASKED
        row, source, sample = np.nonzero(asked)
        values, classes = self._coded(self.value[asked])
        signals = {name: signal[asked] for name, signal in self.signals.items()}
        grid = LongGrid(
            (len(questions), len(survey.models)),
            row,
            source,
            values,
            sample if survey.samples > 1 else None,
            {name: signal for name, signal in signals.items() if (signal > 0).any()},
        )
        answers = Answers(
            survey.kind,
            questions.ids,
            tuple(model.alias for model in survey.models),
            grid,
            classes,
            facts=questions.facts,
            original=questions.columns,
            index=questions.index,
            scale=survey.poll.task.scale,
            prompt=survey.fingerprint,
        )
        return with_truth(replace(answers, notices=survey.notices), questions.truth)

    def _coded(self, values: Array) -> tuple[Array, tuple[Label, ...]]:
        if self.survey.kind.is_numeric:
            return values, ()
        codes = np.nan_to_num(values, nan=BLANK).astype(np.intp)
        classes = self.survey.poll.task.choices
        if self.survey.kind is Kind.TEXT:
            # Replies arrive in any order, and the result must not depend on it.
            classes = tuple(sorted(self.texts))
            position = {text: code for code, text in enumerate(classes)}
            codes = np.array([*map(position.get, self.texts), BLANK])[codes]
        return codes.astype(code_type(len(classes))), classes
