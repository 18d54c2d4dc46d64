"""What sort of value an answer is, and how answers of that sort are judged."""

from __future__ import annotations

from enum import StrEnum
from typing import Self

from crowdwise.core.errors import InputError, unknown_name


class Choice(StrEnum):
    """An option that users give by name."""

    @classmethod
    def parse(cls, name: str) -> Self:
        try:
            return cls(name)
        except ValueError:
            raise unknown_name(cls.__name__.lower(), name, cls) from None


class Kind(Choice):
    """What the sources answered with."""

    LABEL = "label"
    SCORE = "score"
    PROBABILITY = "probability"
    TEXT = "text"

    @property
    def is_numeric(self) -> bool:
        return self in (Kind.SCORE, Kind.PROBABILITY)

    @property
    def plural(self) -> str:
        irregular = {Kind.PROBABILITY: "probabilities", Kind.TEXT: "free-form answers"}
        return irregular.get(self, f"{self}s")


class Metric(Choice):
    """What a combiner aims at and is scored by."""

    ACCURACY = "accuracy"
    BALANCED_ACCURACY = "balanced-accuracy"
    MAE = "mae"
    MSE = "mse"
    BRIER = "brier"
    LOG_LOSS = "log-loss"

    @property
    def higher_is_better(self) -> bool:
        return self in (Metric.ACCURACY, Metric.BALANCED_ACCURACY)

    @classmethod
    def for_kind(cls, kind: Kind, name: str | None = None) -> Metric:
        """The metric called `name`, or the kind's default."""
        allowed = _METRICS[kind]
        metric = allowed[0] if name is None else cls.parse(name)
        if metric not in allowed:
            raise InputError(
                f"The metric '{metric}' doesn't apply to {kind.plural}. Use "
                f"{' or '.join(allowed)}, or set --kind if these answers are something else."
            )
        return metric


_METRICS = {
    Kind.LABEL: (Metric.ACCURACY, Metric.BALANCED_ACCURACY),
    Kind.SCORE: (Metric.MAE, Metric.MSE),
    Kind.PROBABILITY: (Metric.BRIER, Metric.LOG_LOSS),
    Kind.TEXT: (Metric.ACCURACY,),
}
