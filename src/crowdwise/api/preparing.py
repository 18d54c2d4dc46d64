"""The last step before a method sees answers: equal ones are merged, and `meta` becomes numbers."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from crowdwise.core.answers import Answers
from crowdwise.core.arrays import code_type
from crowdwise.core.errors import InputError
from crowdwise.core.grid import BLANK, LongGrid
from crowdwise.core.kinds import Kind
from crowdwise.core.signals import SET_ASIDE, WAS_READ


def prepared(answers: Answers) -> Answers:
    grid = answers.grid
    if answers.kind.is_numeric:
        _check_numeric_meta(answers)
        return answers
    if isinstance(grid, LongGrid) and (condition := grid.signals.get("condition")) is not None:
        counts = np.array([name not in SET_ASIDE for name in condition.tolist()], dtype=bool)
        answers = replace(answers, grid=grid.entries(counts))
    if answers.kind is Kind.TEXT:
        answers = _with_equal_answers_merged(answers)
    if isinstance(grid, LongGrid) and "meta" in grid.signals:
        from crowdwise.api.meta import with_predicted_shares

        answers = _without_mere_predictors(with_predicted_shares(answers))
    return answers


def _without_mere_predictors(answers: Answers) -> Answers:
    """A model that only predicted the others is no source. Its entries go under the first."""
    grid = answers.grid
    assert isinstance(grid, LongGrid)
    predicts = np.bincount(grid.source, ~np.isnan(grid.signals[WAS_READ]), grid.n_sources) > 0
    is_kept = ~predicts | (grid.answered_by_source + grid.blanks_by_source > 0)
    if is_kept.all() or not is_kept.any():
        return answers
    source = ((np.cumsum(is_kept) - 1) * is_kept)[grid.source]
    grid = replace(grid, size=(grid.n_rows, int(is_kept.sum())), source=source)
    return replace(answers, sources=tuple(compress(answers.sources, is_kept)), grid=grid)


def _check_numeric_meta(answers: Answers) -> None:
    meta = getattr(answers.grid, "signals", {}).get("meta")
    if meta is None or answers.kind is not Kind.PROBABILITY:
        return
    if meta.dtype.kind != "f" or (meta < 0).any() or (meta > 1).any():
        raise InputError(
            "With probabilities, 'meta' predicts the others' mean, so it lies between 0 and 1. "
            "Write it as 0.73 or 73%, or pass --ignore meta."
        )


def _with_equal_answers_merged(answers: Answers) -> Answers:
    """Within an item, every answer gets its group's code, and so does the truth."""
    from crowdwise.equivalence import final_answer, representatives, same_as

    grid = answers.grid
    codes = grid.value if isinstance(grid, LongGrid) else grid.matrix
    rows = grid.row if isinstance(grid, LongGrid) else np.indices(codes.shape)[0]
    span = len(answers.classes) + 1
    pairs, pair_of_entry, times = np.unique(
        rows.astype(np.int64) * span + codes + 1, return_inverse=True, return_counts=True
    )
    finals = [None, *(final_answer(str(text)) for text in answers.classes)]
    said = [(pair // span, finals[pair % span]) for pair in pairs.tolist()]
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for (row, final), count in zip(said, times.tolist(), strict=True):
        if final is not None:
            counts[row][final] += count
    spelling = {row: representatives(of_item) for row, of_item in counts.items()}

    code_of: dict[str, int] = {}

    def code(text: str | None) -> int:
        return BLANK if text is None else code_of.setdefault(text, len(code_of))

    merged = np.array([code(final and spelling[row][final]) for row, final in said])
    truth = None if answers.truth is None else answers.truth.copy()
    for row in np.flatnonzero(answers.has_truth).tolist() if truth is not None else ():
        assert truth is not None
        right, given = finals[int(truth[row]) + 1] or "", spelling.get(row, {})
        truth[row] = code(given.get(same_as(right, given) or "", right))
    values = merged[pair_of_entry].reshape(codes.shape).astype(code_type(2 * len(code_of) + 1))
    return replace(answers, grid=grid.map(lambda _: values), classes=tuple(code_of), truth=truth)
