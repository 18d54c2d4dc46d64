"""Merging the free-form answers that mean the same, before any method sees them."""

from __future__ import annotations

from crowdwise.core.answers import Answers


def with_equal_answers_merged(answers: Answers) -> Answers:
    """Identical strings already share a code."""
    return answers
