"""Who is asked what: everything about a run that is settled before the first call."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from crowdwise.api.combiner import Combiner
from crowdwise.core.errors import InputError
from crowdwise.core.kinds import Kind
from crowdwise.core.prices import MARKET, NOTE, is_dated_price
from crowdwise.core.storage import PathLike
from crowdwise.core.wording import counted, listed
from crowdwise.files import Questions, names
from crowdwise.files.column import as_text
from crowdwise.models import attachments
from crowdwise.models.messages import Attachment, Message
from crowdwise.models.model import Model
from crowdwise.models.panel import load_panel
from crowdwise.models.polling import Poll
from crowdwise.models.task import Task
from crowdwise.models.template import Template

_FILE_COLUMNS = ("image", "pdf", "photo", "file", "attachment", "document")
_FORECAST_FACTS = ("asked_on", "resolved_on", "market")
_MOST_SAMPLES = 10_000
_UNDATED = "No question was told its date, since some have no asked_on. Fill those in."


@dataclass(frozen=True)
class Wording:
    """How to ask, as the user gave it. Whatever is unset comes from `panel`."""

    prompt: PathLike | None = None
    system: str | None = None
    choices: str | Iterable[Any] | None = None
    kind: str | None = None
    scale: tuple[float, float] | None = None
    panel: PathLike | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    samples: int = 1
    structured: bool = False
    logprobs: bool = False
    seed: int = 0

    def falling_back_on(
        self, kind: str | None, choices: Sequence[Any] | None, scale: Sequence[float] | None
    ) -> Wording:
        if self.choices is not None or self.scale is not None:
            return self
        return replace(
            self,
            kind=self.kind or kind,
            choices=choices if choices and self.kind in (None, Kind.LABEL) else None,
            scale=(scale[0], scale[1]) if scale and self.kind in (None, Kind.SCORE) else None,
        )


@dataclass(frozen=True, eq=False)
class Survey:
    questions: Questions
    models: tuple[Model, ...]
    poll: Poll
    template: Template
    texts: pl.DataFrame
    """The columns that the prompt draws on."""
    attached: tuple[str, ...] = ()
    """The columns of `texts` that hold paths of images or PDFs."""
    samples: int = 1
    notices: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        questions: Questions,
        models: str | Iterable[str] | None,
        wording: Wording,
        fitted: Combiner | None = None,
    ) -> Survey:
        """The form of the answer comes from the options, or else the panel, or else `fitted`."""
        if not 1 <= wording.samples <= _MOST_SAMPLES:
            raise InputError(f"--samples must be from 1 to {_MOST_SAMPLES:,}.")
        panel = load_panel(wording.panel)
        members = panel.chosen(
            models, temperature=wording.temperature, max_tokens=wording.max_tokens
        )
        wording = wording.falling_back_on(panel.kind, panel.choices, panel.scale)
        if fitted is not None:
            wording = wording.falling_back_on(fitted.kind, fitted.classes, fitted.scale)
        task, assumed = _task(wording, questions)
        template, texts, attached = _prompt(wording.prompt or panel.prompt, questions, task.kind)
        system, is_sampled = wording.system or panel.system, wording.samples > 1
        poll = Poll(task, system, wording.seed, is_sampled, wording.structured, wording.logprobs)
        survey = cls(questions, members, poll, template, texts, attached, wording.samples)
        empty = int(survey.is_empty.sum())
        skipped = [f"Skipped {counted(empty, 'item')} with nothing to ask."] * (empty > 0)
        is_undated = "asked_on" in questions.facts.columns and "asked_on" not in template.columns
        undated = [_UNDATED] * (is_undated and task.kind is Kind.PROBABILITY)
        return replace(survey, notices=(*questions.notices, *assumed, *skipped, *undated))

    @property
    def kind(self) -> Kind:
        return self.poll.task.kind

    @property
    def is_empty(self) -> pl.Series:
        """For each item, whether every column that the prompt draws on is blank."""
        cells = pl.exclude("asked_on") if self.texts.width > 1 else pl.all()
        return self.texts.select(pl.all_horizontal(cells.str.strip_chars() == "")).to_series()

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.template, self.poll.system, self.poll.task)

    def message(self, row: int) -> Message:
        cells = self.texts.row(row, named=True)
        files = self._files(cells[column] for column in self.attached)
        # A file's name can give the answer away.
        text = self.template.filled(cells | dict.fromkeys(self.attached, "(attached)"))
        return Message("user", text, tuple(files))

    def media(self) -> set[str]:
        """Which of "image" and "pdf" are attached. Every file is checked on the way."""
        cells = {cell for column in self.attached for cell in self.texts[column]}
        return {"pdf" if file.is_pdf else "image" for file in self._files(sorted(cells))}

    def _files(self, cells: Iterable[str]) -> Iterator[Attachment]:
        paths = filter(None, map(str.strip, cells))
        return (attachments.attachment(self.questions.folder / path) for path in paths)


def fingerprint_of(template: Template, system: str | None, task: Task) -> str:
    """Changes when the prompt does, so that a saved combiner can tell."""
    parts = [template.text, system, task.kind, sorted(task.choices), task.scale]
    return "p" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:11]


def task_of(wording: Wording) -> Task | None:
    """None where the user hasn't said what form the answer takes."""
    given = wording.choices.split(",") if isinstance(wording.choices, str) else wording.choices
    if isinstance(given, Set):  # Its order changes from run to run, and the prompt would too.
        given = sorted(given, key=str)
    choices = tuple(str(choice).strip() for choice in (() if given is None else given))
    scale = None if wording.scale is None else (float(wording.scale[0]), float(wording.scale[1]))
    if wording.kind is not None:
        return Task(Kind.parse(wording.kind), choices, scale)
    return Task(Kind.LABEL if choices else Kind.SCORE, choices, scale) if choices or scale else None


def _task(wording: Wording, questions: Questions) -> tuple[Task, list[str]]:
    if task := task_of(wording):
        return task, []
    if dated := [fact for fact in _FORECAST_FACTS if fact in questions.facts.columns]:
        notice = f"Asked for probabilities, since the table has {dated[0]}. --kind changes that."
        return Task(Kind.PROBABILITY), [notice]
    notice = "Asked for free-form answers. Pass --choices for labels, or --scale for scores."
    return Task(Kind.TEXT), [notice]


def _prompt(
    given: PathLike | None, questions: Questions, kind: Kind
) -> tuple[Template, pl.DataFrame, tuple[str, ...]]:
    """The template, the columns that it draws on, and those of them that are files."""
    columns = {column.name: column for column in questions.columns}
    facts = questions.facts
    columns |= {name: facts[name] for name in ("question", "asked_on") if name in facts.columns}
    text = template_text(given)
    named = Template.over(text, list(columns)).columns
    _check_no_hindsight(named)
    offered = [name for name in columns if name in named or names.name_key(name) in _FILE_COLUMNS]
    attached = tuple(name for name in offered if name != "question" and _are_files(columns[name]))
    names_an_item = bool(set(named) - {"asked_on"})
    if not names_an_item and "question" in columns:
        text = f"{text}\n\n{{question}}".strip()
    elif not names_an_item and not (attached and text):
        raise InputError(
            f"There is no column called question among {listed(columns, 12)}. Rename one, or name "
            f'it in a prompt: --prompt "Is this spam? {{{list(columns)[-1]}}}".'
        )
    is_dated = "asked_on" in facts.columns and not facts["asked_on"].has_nulls()
    if kind is Kind.PROBABILITY and is_dated and "asked_on" not in named:
        text = f"Today is {{asked_on}}. Use only what could be known by then.\n\n{text}"
    template = Template.over(text, list(columns))
    used = dict.fromkeys([*template.columns, *attached])
    texts = pl.DataFrame({name: _written(columns[name]) for name in used})
    return template, texts, attached


def _written(column: pl.Series) -> pl.Series:
    """Text keeps its indentation, which matters in code."""
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return (column if column.dtype == pl.String else as_text(column)).fill_null("")


def template_text(given: PathLike | None) -> str:
    if given is None or (isinstance(given, str) and not _names_a_file(given)):
        return given or ""
    try:
        return Path(given).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise InputError(f"Can't read the prompt in {given}: {reason}.") from error


def _names_a_file(text: str) -> bool:
    # Unlike Path.is_file, this takes a text that is too long to be a name.
    exists = os.path.isfile(text)  # noqa: PTH113
    return exists or (text.endswith((".txt", ".md")) and " " not in text)


def _check_no_hindsight(named: Sequence[str]) -> None:
    for name in named:
        is_price = is_dated_price(name.removesuffix(NOTE)) or name == MARKET + NOTE
        if is_price or names.find_column([name], (*names.TRUTH, "resolved_on")):
            raise InputError(
                f"The prompt names {{{name}}}, which gives the answer away. Take it out, or rename "
                "the column if the models are meant to see it."
            )


def _are_files(column: pl.Series) -> bool:
    """Half will do: an odd path is then refused, where otherwise no file would be sent."""
    cells = as_text(column).drop_nulls().str.to_lowercase()
    cells = cells.filter(cells != "")
    ends = "|".join(suffix[1:] for suffix in attachments.SUFFIXES)
    return 0 < len(cells) <= 2 * cells.str.contains(rf"^[^\n]+\.(?:{ends})$").sum()
