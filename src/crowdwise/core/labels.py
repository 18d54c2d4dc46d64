"""When two spellings are the same label."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import TypeAlias

import numpy as np

from crowdwise.core.arrays import Ints

Label: TypeAlias = str | int | float | bool

# No leading zeros: 007 is a code, not the number 7.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")
_NARROW = {0xFEE0 + code: code for code in range(0x21, 0x7F)}
_YES_NO = {"1": True, "yes": True, "true": True, "0": False, "no": False, "false": False}


def label_key(label: object) -> str:
    """The form shared by `Yes`, `yes ` and `YES.`, or by `1`, `1.0` and 1."""
    text = " ".join(unicodedata.normalize("NFC", str(label)).translate(_NARROW).split()).casefold()
    if text.endswith(".") and text[-3:-1].isalpha() and text.count(".") == 1:
        return text[:-1]
    if _NUMBER.fullmatch(text):
        plain = format(Decimal(text), "f")
        plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
        return "0" if plain == "-0" else plain
    return text


def match_labels(labels: Sequence[object], classes: Sequence[object]) -> Ints:
    """Each label's position among `classes`, or -1.

    Where the classes are a yes and a no, `true`, `yes` and `1` all find the yes.
    """
    position = {label_key(name): code for code, name in enumerate(classes)}
    sides = {_YES_NO.get(key): code for key, code in position.items()}
    keys = [label_key(label) for label in labels]
    if None not in sides and len(sides) == len(position):
        position |= {word: sides[side] for word, side in _YES_NO.items() if side in sides}
    return np.array([position.get(key, -1) for key in keys], dtype=np.intp)
