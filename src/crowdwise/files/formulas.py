"""Keeping text from being run as a formula when a spreadsheet opens our CSV.

Such text gets an apostrophe in front. So does text that already looks guarded, which makes the
guard reversible.
"""

from __future__ import annotations

import polars as pl

_FORMULA = r"(?s)^'*(?:[\t\r]|\s*[=+\-@].)"
_NUMBER = r"^\s*[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?%?\s*$"


def _needs_guard(text: pl.Series) -> pl.Series:
    return (text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).fill_null(False)


def guarded(text: pl.Series) -> pl.Series:
    risky = _needs_guard(text)
    return ("'" + text).zip_with(risky, text).alias(text.name) if risky.any() else text


def unguarded(text: pl.Series) -> pl.Series:
    marked = text.str.starts_with("'").fill_null(False)
    if not marked.any():
        return text
    rest = text.str.slice(1)
    return rest.zip_with(marked & _needs_guard(rest), text)
