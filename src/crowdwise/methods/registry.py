"""Finding a method by its kind and name."""

from __future__ import annotations

from typing import Any

from crowdwise.core.errors import InputError, unknown_name
from crowdwise.core.kinds import Kind
from crowdwise.core.method import Method
from crowdwise.core.wording import listed
from crowdwise.methods import labels, probabilities, scores, text

METHODS: dict[Kind, dict[str, Method[Any]]] = {
    Kind.LABEL: {method.name: method for method in labels.METHODS},
    Kind.SCORE: {method.name: method for method in scores.METHODS},
    Kind.PROBABILITY: {method.name: method for method in probabilities.METHODS},
    Kind.TEXT: {method.name: method for method in text.METHODS},
}


def find_method(kind: Kind, name: str) -> Method[Any]:
    if name in METHODS[kind]:
        return METHODS[kind][name]
    others = [other for other in Kind if name in METHODS[other]]
    if not others:
        raise unknown_name("method", name, METHODS[kind])
    raise InputError(
        f"The method '{name}' combines {listed(other.plural for other in others)}, but these "
        f"answers were read as {kind.plural}. Pass --kind {others[0]}, or choose from: "
        f"{', '.join(METHODS[kind])}."
    )


def plain_method(kind: Kind) -> Method[Any]:
    """What people use without this library: the vote or the mean."""
    return METHODS[kind]["mean" if kind.is_numeric else "vote"]
