"""What is asked of a model: the form of the answer, and the words that ask for it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from crowdwise.core.errors import InputError
from crowdwise.core.kinds import Kind
from crowdwise.core.labels import label_key
from crowdwise.models.parsing import LabelReader, read_probability, read_score

_MOST_POINTS = 11


@dataclass(frozen=True)
class Task:
    kind: Kind
    choices: tuple[str, ...] = ()
    scale: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.choices and self.kind is not Kind.LABEL:
            raise InputError(f"--choices is for labels, not {self.kind.plural}. Drop one of them.")
        if self.scale and self.kind is not Kind.SCORE:
            raise InputError(f"--scale is for scores, not {self.kind.plural}. Drop one of them.")
        if self.kind is Kind.LABEL and len(self.choices) < 2:
            raise InputError("Labels need at least two choices, as in --choices yes,no.")
        if self.scale and not -math.inf < self.scale[0] < self.scale[1] < math.inf:
            raise InputError("The scale runs from the lowest score to the highest: --scale 1 10.")
        for choice, count in Counter(map(label_key, self.choices)).items():
            if count > 1 or not choice:
                raise InputError(f"The choice '{choice}' is empty or given twice. Give each once.")

    @property
    def instruction(self) -> str:
        """Follows the user's prompt."""
        if self.kind is Kind.PROBABILITY:
            return (
                "Weigh the base rate and the main evidence on each side in a few sentences. Then "
                "give the probability of yes (or true), as a number from 0 to 1 between "
                "<probability> and </probability>."
            )
        if self.kind is Kind.TEXT:
            return "End with your final answer, alone, between <answer> and </answer>."
        return f"Reply with {self._form}, and nothing else."

    @property
    def reminder(self) -> str:
        """The follow-up to a reply that couldn't be read."""
        return f"Now give only your final answer: {self._form}. Write nothing else."

    @property
    def _form(self) -> str:
        if self.kind is Kind.LABEL:
            return f"exactly one of these: {', '.join(self.choices)}"
        if self.kind is Kind.PROBABILITY:
            return "the probability of yes, as one number from 0 to 1"
        if self.kind is Kind.TEXT:
            return "a few words or a number"
        return "one number" + (" from {:g} to {:g}".format(*self.scale) if self.scale else "")

    @cached_property
    def read(self) -> Callable[[str], Any]:
        """From a statement to a choice's position or a number; None if it can't be told."""
        if self.kind is Kind.LABEL:
            return LabelReader(self.choices)
        return (
            partial(read_score, scale=self.scale) if self.kind is Kind.SCORE else read_probability
        )

    @property
    def schema(self) -> dict[str, Any]:
        form: dict[str, Any] = {"type": "number" if self.kind.is_numeric else "string"}
        if self.choices:
            form["enum"] = list(self.choices)
        reasons = {"reasoning": {"type": "string"}} if self.kind is Kind.PROBABILITY else {}
        fields = {**reasons, "answer": form}
        closed = {"required": list(fields), "additionalProperties": False}
        return {"type": "object", "properties": fields, **closed}

    @cached_property
    def options(self) -> dict[str, float]:
        """The replies that a model in this process is scored on, and the value of each."""
        if self.kind is Kind.LABEL:
            return {choice: code for code, choice in enumerate(self.choices)}
        if self.kind is Kind.PROBABILITY:
            return {"yes": 1.0, "no": 0.0}
        if self.scale is None:
            return {}
        low, high = self.scale
        is_whole = low == int(low) and high == int(high) and 2 <= high - low < _MOST_POINTS
        points = np.linspace(low, high, int(high - low) + 1 if is_whole else _MOST_POINTS)
        return {f"{point:g}": float(point) for point in points}

    @property
    def options_instruction(self) -> str:
        """Follows the user's prompt when `options` are scored."""
        if self.kind is Kind.SCORE:
            return f"Answer with {self._form}."
        *others, last = self.options
        return f"Answer with {', '.join(others)} or {last}."
