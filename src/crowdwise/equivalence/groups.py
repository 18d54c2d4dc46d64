"""Putting one item's equal answers together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from fractions import Fraction

from crowdwise.equivalence.meaning import Meaning, meaning_of
from crowdwise.equivalence.units import Qualifiers


def representatives(counts: Mapping[str, float]) -> dict[str, str]:
    """For each answer, the spelling that stands for its group: the commonest, then the shortest."""
    group_of = _groups(counts)
    ranked = sorted(counts, key=lambda answer: (-counts[answer], len(answer), answer))
    first = {group_of[answer]: answer for answer in reversed(ranked)}
    return {answer: first[group] for answer, group in group_of.items()}


def same_as(answer: str, others: Collection[str]) -> str | None:
    """The one of `others` that means the same, if any does. It leaves their grouping alone."""
    if answer in others:
        return answer
    group_of = _groups([answer, *others])
    return min((other for other in others if group_of[other] == group_of[answer]), default=None)


def _groups(answers: Iterable[str]) -> dict[str, Meaning]:
    """A bare 5 goes with 5 cm, unless 5 km is there too. 50% goes with 0.5, or else with 50."""
    meanings = {answer: meaning_of(answer) for answer in answers}
    bare = {key for key, qualifiers in meanings.values() if not qualifiers.units}
    for answer, (key, qualifiers) in meanings.items():
        if qualifiers.units == {"%"} and isinstance(key, Fraction) and key / 100 in bare:
            meanings[answer] = Meaning(key / 100)
    said: dict[Hashable, set[Qualifiers]] = defaultdict(set)
    for key, qualifiers in meanings.values():
        said[key].add(qualifiers)
    return {
        answer: Meaning(key, Qualifiers(*map(_in_full, qualifiers, zip(*said[key], strict=True))))
        for answer, (key, qualifiers) in meanings.items()
    }


def _in_full(own: frozenset[str], said: Iterable[frozenset[str]]) -> frozenset[str]:
    """The fullest way in which this was said, unless the fuller ways disagree."""
    fuller = [other for other in said if own <= other]
    fullest = max(fuller, key=len)
    return fullest if all(other <= fullest for other in fuller) else own
