"""Attaching known answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crowdwise.core.answers import Answers
from crowdwise.core.arrays import Floats, Ints
from crowdwise.core.errors import InputError
from crowdwise.core.grid import DenseGrid, LongGrid
from crowdwise.core.kinds import Kind
from crowdwise.core.labels import Label, match_labels
from crowdwise.core.wording import counted
from crowdwise.files import limits, names
from crowdwise.files.classes import as_numbers, in_order, label_of_each
from crowdwise.files.coding import (
    blank_spellings,
    decide_coding,
    read_numbers,
    words_among_numbers,
)
from crowdwise.files.column import Column, uses_decimal_comma
from crowdwise.files.formats import objects
from crowdwise.files.inference import Assumption, kind_for_fractional_truth
from crowdwise.files.items import numbered, positions_in, truth_of_each
from crowdwise.files.layout import find_item
from crowdwise.files.opening import is_path, open_table
from crowdwise.files.table import Table, all_shown, shown


def with_truth(answers: Answers, truth: Any, *, encoding: str | None = None) -> Answers:
    """The answers with this truth in place of their own. None keeps theirs, and False drops it."""
    if truth is None:
        return answers
    answers = _without_truth(answers)
    if truth is False:
        return answers
    if (table := _keyed_table(truth, encoding)) is not None:
        column, rows, notices = _aligned(table, answers)
    else:
        column, rows, notices = _by_position(truth, len(answers)), np.arange(len(answers)), ()
    if _was_assumed_labels(answers) and not column.is_whole:
        kind = kind_for_fractional_truth(np.array(answers.classes, np.float64), [column])
        answers = as_kind(answers, kind)
        notices += (f"The truth has fractions, so the answers were read as {kind.plural}.",)
    return attach_truth(answers.noting(*notices), column, rows)


def items_with_truth(truth: Any, answers: Answers) -> pl.Series:
    """The ids in a table of truth, as it would be matched with these answers."""
    table, item, _ = _truth_columns(open_table(truth), answers)
    if item is None:
        raise InputError(f"{table.name} needs an item column to go with a table this large.")
    ids = table.frame[item].drop_nulls()
    numbers = ids.cast(pl.String).cast(pl.Int64, strict=False)
    return ids if numbers.has_nulls() or not answers.ids.dtype.is_integer() else numbers


def as_kind(answers: Answers, kind: Kind) -> Answers:
    """The same answers and truth, read as another kind."""
    if kind is answers.kind:
        return answers

    def spelled(values: Any, what: str) -> Column:
        return Column(answers._spelled(values.ravel("F")), lambda _: f"One of the {what}")

    grid = answers.grid
    values = grid.value if isinstance(grid, LongGrid) else grid.matrix
    column = spelled(values, "answers")
    coding = decide_coding([column], kind)
    changed = replace(
        answers,
        kind=kind,
        grid=grid.map(lambda _: coding.encode(column).reshape(values.shape, order="F")),
        classes=coding.classes,
        truth=None,
        scale=answers.scale if kind is Kind.SCORE else None,
        notices=(*(n for n in answers.notices if not isinstance(n, Assumption)), *coding.notices),
    )
    if answers.truth is None:
        return changed
    return attach_truth(changed, spelled(answers.truth, "known answers"), np.arange(len(answers)))


def attach_truth(answers: Answers, column: Column, rows: Ints | slice) -> Answers:
    """Add the truth in `column`, whose cells belong to the items at `rows`."""
    if answers.kind.is_numeric:
        values = read_numbers(column, answers.kind, uses_decimal_comma([column], False))
        if np.isnan(values).all() and not column.is_typed_number and column.is_word.any():
            raise InputError(
                f"{column.first(column.is_word)}, but the answers are {answers.kind.plural}. "
                "Give the truth as numbers, or pass --kind label."
            )
        answers = answers.noting(*words_among_numbers([column], answers.kind))
    else:
        answers, values = _class_codes(answers, column)
    truth = np.full(len(answers), np.nan)
    truth[rows] = values
    if answers.truth is not None:
        if (differs := np.abs(answers.truth[rows] - values) > 0).any():
            raise InputError(
                f"{column.quoted(int(differs.argmax()))}, but another file gives that item another "
                "truth. Make them agree, or pass --no-truth."
            )
        truth = np.where(np.isnan(truth), answers.truth, truth)
    return replace(answers, truth=None if np.isnan(truth).all() else truth)


def _class_codes(answers: Answers, column: Column) -> tuple[Answers, Floats]:
    """The truth's class codes, and the answers with any class that only the truth has."""
    spellings = column.spellings.to_list()
    if answers.kind is Kind.TEXT:
        label_of: dict[str, Label] = {text: text for text in spellings if text}
        answers = _with_classes(answers, in_order([*answers.classes, *label_of]))
    else:
        limits.CLASSES.check(len(spellings), column.where(0))
        blanks, notices = blank_spellings([column], answers.classes)
        labels = [spelling for spelling in spellings if spelling not in blanks]
        answers, label_of = _matched(answers.noting(*notices), labels, column)
    code = {label: position for position, label in enumerate(answers.classes)}
    codes = [code[label_of[text]] if text in label_of else np.nan for text in spellings]
    return answers, column.spread(np.array(codes, np.float64), np.nan)


def _matched(
    answers: Answers, labels: list[str], column: Column
) -> tuple[Answers, dict[str, Label]]:
    classes = answers.classes
    found = match_labels(as_numbers(labels) or labels, classes)
    label_of = {text: classes[code] for text, code in zip(labels, found, strict=True) if code >= 0}
    if not (new := [text for text in labels if text not in label_of]):
        return answers, label_of
    if not label_of and len(new) > 1 and len(classes) > 1:
        raise InputError(
            f"{column.first(column.spellings.is_in(new).to_numpy())}, and no truth is among the "
            f"answers' labels ({all_shown(classes)}). Use the same labels in both."
        )
    # One word among whole numbers turns every class into text.
    votes = dict.fromkeys(new, 1) | dict.fromkeys(map(str, classes), 2 * len(new))
    joint = label_of_each(votes, bools=bool in set(map(type, classes)))
    renamed = replace(answers, classes=tuple(joint[str(label)] for label in classes))
    label_of = {text: joint[str(label_of.get(text, text))] for text in labels}
    if only_truth := in_order(set(label_of.values()) - set(renamed.classes)):
        renamed = renamed.noting(
            f"No source ever answered {all_shown(only_truth)}, as the truth does."
        )
    return _with_classes(renamed, in_order(joint.values())), label_of


def _with_classes(answers: Answers, classes: tuple[Label, ...]) -> Answers:
    if classes == answers.classes:
        return answers
    code = {label: position for position, label in enumerate(classes)}
    new_code = np.array([code.get(label, -1) for label in answers.classes], dtype=np.intp)
    # The extra entry makes the grid's type large enough for every class.
    grid = answers.grid.recoded(np.append(new_code, len(classes) - 1))
    truth = answers.truth
    if truth is not None:
        truth = np.append(new_code, np.nan)[np.nan_to_num(truth, nan=-1).astype(np.intp)]
    return replace(answers, classes=classes, grid=grid, truth=truth)


def _without_truth(answers: Answers) -> Answers:
    """Also without the classes that only the truth had."""
    truth, bare = answers.truth, replace(answers, truth=None)
    if truth is None or answers.kind.is_numeric:
        return bare
    grid = answers.grid
    values = grid.values if isinstance(grid, DenseGrid) else grid.cells.value
    used = pl.Series(values.ravel("K")).unique().to_numpy()
    unused = set(np.setdiff1d(truth[~np.isnan(truth)], used).tolist())
    return _with_classes(bare, tuple(c for i, c in enumerate(answers.classes) if i not in unused))


def _was_assumed_labels(answers: Answers) -> bool:
    assumed = any(isinstance(notice, Assumption) for notice in answers.notices)
    return assumed and answers.kind is Kind.LABEL and str not in set(map(type, answers.classes))


def _keyed_table(truth: Any, encoding: str | None) -> Table | None:
    """The truth as a table, unless it is only a row of values."""
    if isinstance(truth, Mapping):
        cells = {"item": list(truth), "truth": list(truth.values())}
        columns = [objects.series_of(name, values) for name, values in cells.items()]
    elif objects.is_pandas(truth, "Series"):
        items = objects.series_of_index("item", truth.index)
        columns = [items, objects.series_of_pandas("truth", truth)]
    elif is_path(truth) or hasattr(truth, "columns"):
        return open_table(truth, encoding)
    else:
        return None
    return Table(pl.DataFrame(columns), "The truth")


def _by_position(truth: Any, size: int) -> Column:
    if isinstance(truth, pl.Series):
        truth = truth.to_numpy()
    values = np.asarray(truth) if hasattr(truth, "__array__") else np.array(truth, dtype=object)
    if values.shape not in ((size,), (size, 1)):
        raise InputError(
            f"The truth has the shape {values.shape}, but there are {counted(size, 'item')}. Give "
            "one value for each, with NaN where it is unknown, or a mapping from item to truth."
        )
    cells = objects.series_of_array("truth", values.ravel())
    return Column(cells, lambda row: f"The truth at position {row}")


def _aligned(table: Table, answers: Answers) -> tuple[Column, Ints, tuple[str, ...]]:
    """The truth's cells, and the position of each one's item among the answers."""
    table, item, truth = _truth_columns(table, answers)
    column = Column.of(table, truth)
    if item is None:
        return _by_position(column.cells, len(answers)), np.arange(len(answers)), table.notices
    row, ids = numbered(table, item, "item")
    column = truth_of_each(column, row, ids)
    rows = positions_in(answers.ids, ids)
    notices = table.notices
    if (unknown := (rows < 0) & column.spread(~column.is_missing, False)).any():
        strangers = f"{counted(int(unknown.sum()), 'item')} ({all_shown(ids.filter(unknown), 3)})"
        # Truth for every item and more is a larger set's. Otherwise the ids may be misspelled.
        if np.count_nonzero(rows >= 0) < len(answers):
            raise InputError(
                f"{table.name} has truth for {strangers} that the answers don't have; theirs are "
                f"{all_shown(answers.ids.head(3))} and so on. Correct the ids or remove those "
                "rows, or name the answers' column of ids with --item."
            )
        notices += (f"{table.name}: left out the truth for {strangers} with no answers.",)
    kept = np.flatnonzero(rows >= 0)
    return column.take(kept), rows[kept], notices


def _truth_columns(table: Table, answers: Answers) -> tuple[Table, str | None, str]:
    columns = table.frame.columns
    shared = [] if answers.original is None else answers.original.columns
    item = find_item(table, None, columns)
    rest = [column for column in columns if column != item and not names.is_unnamed(column)]
    truth = names.find_column(rest, (*names.TRUTH, *names.VALUE, "target", "outcome"))
    if truth is None and len(rest) == (1 if item or table.index is not None else 2):
        truth = rest[-1] if item or table.index is not None or rest[0] in shared else None
    if truth is None:
        raise InputError(
            f"{table.name} needs the columns 'item' and 'truth', but has {all_shown(columns)}. "
            "Rename them, or add a first row that names them."
        )
    rest.remove(truth)
    item = item or (rest[0] if len(rest) == 1 else names.find_column(rest, shared))
    if item is None and table.index is not None:
        item = "item"
        frame = pl.DataFrame([objects.series_of_index(item, table.index), table.frame[truth]])
        table = replace(table, frame=frame)
    if item is None and rest:
        raise InputError(f"{table.name} has no item column beside {shown(truth)}. Name it 'item'.")
    return table, item, truth
