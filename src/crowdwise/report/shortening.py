"""Making long lists and untrusted text fit to show, the same way in every view."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

Row = TypeVar("Row")

_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def harmless(text: object) -> str:
    """Without the characters that would steer a terminal, reorder a line or break XML."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(text))


def without_middle(rows: Sequence[Row], most: int, gap: Callable[[str], Row]) -> list[Row]:
    """The first and last rows, with a row that says how many lie between them."""
    if len(rows) <= most + 1:
        return list(rows)
    return [*rows[: most // 2], gap(f"… {len(rows) - most:,} more"), *rows[-(most // 2) :]]
