"""Reading `meta` for labels and free-form answers: what share was predicted for each answer."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crowdwise.core import signals
from crowdwise.core.answers import Answers
from crowdwise.core.errors import InputError
from crowdwise.core.grid import BLANK, LongGrid
from crowdwise.core.kinds import Kind
from crowdwise.core.labels import Label, label_key
from crowdwise.equivalence import final_answer, same_as

_YES = ("1", "true", "yes", "y")
_NO = ("0", "false", "no", "n")
_MOST_CONDITIONS = 20

Shares = dict[Label, float]


def with_predicted_shares(answers: Answers) -> Answers:
    grid = answers.grid
    assert isinstance(grid, LongGrid)
    predictions = _predictions(answers, grid)
    conditions = grid.signals.get("condition", np.full(len(grid.row), None)).tolist()
    names = list(dict.fromkeys(conditions[entry] for entry in predictions))
    names = names if 1 < len(names) <= _MOST_CONDITIONS else []
    keys = [signals.PREDICTED, signals.FAVOURITE, signals.FAVOURITE_SHARE, signals.WAS_READ]
    found = {key: np.full(len(grid.row), np.nan) for key in keys}
    found |= {f"{signals.UNDER}{name}": np.full(len(grid.row), np.nan) for name in names}
    found[signals.WAS_READ][list(predictions)] = [bool(each) for each in predictions.values()]

    code_of = {label: code for code, label in enumerate(answers.classes)}
    order = np.argsort(grid.row, kind="stable")
    for entries in np.split(order, np.flatnonzero(np.diff(grid.row[order])) + 1):
        given = [None if code == BLANK else answers.classes[code] for code in grid.value[entries]]
        name_of = _namer(answers, given)
        read = {
            e: _renamed(predictions[e], name_of) for e in entries.tolist() if predictions.get(e)
        }
        if not read:
            continue
        mean = _mean(read.values())
        found[signals.PREDICTED][entries] = [mean[label] for label in given]
        favourite = max(mean, key=mean.__getitem__)
        found[signals.FAVOURITE][entries] = code_of.setdefault(favourite, len(code_of))
        found[signals.FAVOURITE_SHARE][entries] = mean[favourite]
        for name in names:
            if under := [shares for entry, shares in read.items() if conditions[entry] == name]:
                mean = _mean(under)
                found[f"{signals.UNDER}{name}"][entries] = [mean[label] for label in given]
    classes = tuple(code_of) if answers.kind is Kind.TEXT else answers.classes
    if answers.kind is Kind.TEXT and answers.truth is not None:
        _credit_unsampled_favourites(answers, found[signals.FAVOURITE], classes)
    return replace(answers, grid=replace(grid, signals={**grid.signals, **found}), classes=classes)


def _credit_unsampled_favourites(
    answers: Answers, favourite: Any, classes: Sequence[Label]
) -> None:
    """A favourite that no chain gave may still be the truth, in another spelling."""
    assert isinstance(answers.grid, LongGrid)
    assert answers.truth is not None
    truth = answers.truth[answers.grid.row]
    differing = np.flatnonzero(np.abs(favourite - truth) > 0)
    for guess, right in set(zip(favourite[differing], truth[differing], strict=True)):
        if same_as(str(classes[int(guess)]), [str(classes[int(right)])]):
            favourite[(favourite == guess) & (truth == right)] = right


def _predictions(answers: Answers, grid: LongGrid) -> dict[int, Shares]:
    """By entry. One that couldn't be read when it was recorded is empty."""
    cells = enumerate(grid.signals["meta"].tolist())
    present = {entry: cell for entry, cell in cells if cell is not None and cell == cell}
    read = {}
    for entry, cell in present.items():
        if cell not in read and (shares := _shares(cell, answers.classes)) is not None:
            read[cell] = shares
        if cell not in read:
            raise InputError(
                f"The item '{answers.ids[int(grid.row[entry])]}' has {str(cell)[:60]} as its meta. "
                "Give the predicted share of 1 (or yes) on a yes/no item, or else a JSON object "
                'such as {"cat": 0.7, "dog": 0.3}. Or pass --ignore meta.'
            )
    return {entry: read[cell] for entry, cell in present.items()}


def _shares(cell: Any, classes: Sequence[Label]) -> Shares | None:
    try:
        stated = json.loads(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError):
        return None
    if not isinstance(stated, dict):
        keys = {label_key(str(label)): label for label in classes}
        if not isinstance(stated, int | float) or not keys.keys() <= {*_YES, *_NO}:
            return None
        is_share = 0 <= stated <= 1
        return (
            {c: stated if key in _YES else 1 - stated for key, c in keys.items()}
            if is_share
            else None
        )
    shares = stated.values()
    if not all(isinstance(share, int | float) and 0 <= share <= 100 for share in shares):
        return None
    # Shares under 1 leave the rest to unnamed answers. Any more are percentages or counts.
    whole = max(sum(shares), 100 if max(shares, default=0) > 1 else 1)
    return {answer: share / whole for answer, share in stated.items() if share}


def _namer(answers: Answers, given: Sequence[Label | None]) -> Callable[[Label], Label]:
    """From a predicted answer to the item's own spelling of it."""
    if answers.kind is Kind.LABEL:
        by_key = {label_key(str(label)): label for label in answers.classes}
        return lambda label: by_key.get(label_key(str(label)), label)
    known = list(dict.fromkeys(str(answer) for answer in given if answer is not None))

    def name_of(label: Label) -> Label:
        answer = final_answer(str(label)) or ""
        if (same := same_as(answer, known)) is None:
            known.append(answer)
        return same or answer

    return name_of


def _renamed(shares: Shares, name_of: Callable[[Label], Label]) -> Shares:
    renamed: Shares = defaultdict(float)
    for answer, share in shares.items():
        renamed[name_of(answer)] += share
    return renamed


def _mean(predictions: Iterable[Mapping[Label, float]]) -> dict[Any, float]:
    predictions = list(predictions)
    mean: dict[Any, float] = defaultdict(float)
    for shares in predictions:
        for answer, share in shares.items():
            mean[answer] += share / len(predictions)
    return mean
