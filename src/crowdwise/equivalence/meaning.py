"""What an answer means, as a key that equal answers share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

from crowdwise.equivalence.arithmetic import NotMaths, combined, key_of
from crowdwise.equivalence.expressions import NAMES, evaluate
from crowdwise.equivalence.latex import split_outside_brackets, undecorated

_LONGEST_FORMULA = 600
_DEEPEST = 8

_LOOKS_MATHEMATICAL = re.compile(r"[\d\\+*/^=<>(]|\b[a-zA-Z] ?- ?[a-zA-Z]\b|^-")
# Not sums to work out: 2024-01-02, 3/4/2024, the score 3-1.
_DATE_OR_CODE = re.compile(r"\d+(?:-\d+)+|\d+(?:/\d+){2,}")
_THOUSANDS = re.compile(r"(?<![\d,.])[1-9]\d{0,2}(?:,\d{3})+(?![\d]|,\d)")
_MAGNITUDES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_MAGNITUDE = re.compile(rf"(?<=\d) ?({'|'.join(_MAGNITUDES)})\b")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NOT_A_UNIT = rf"(?:{NAMES}|and|or|not?|than|to|at|plus|minus|times|squared|cubed|factorial)\b"
_UNIT = re.compile(
    r"(?<=[\d}i)])(?: ?(%|°[CF]?)|"
    rf" ((?:(?!{_NOT_A_UNIT})[a-zA-Z]{{2,}}|[mgsL]\b)(?:[ /](?!{_NOT_A_UNIT})[a-zA-Z]+){{0,3}}"
    r"(?:\^\{?[23]\}?)?))$"
)
_SAME_UNIT = {"degree": "°", "percent": "%", "meter": "m", "metre": "m", "centimeter": "cm"}
_BASE = re.compile(r"(\d+)_\{?(\d+)\}?")
_NAMED = re.compile(r"(\\?[a-zA-Z]+(?:_\{?\w+\}?)?)(\([a-z, ]+\))? ?(?:=|\\in(?![a-z]))(?!=)(.+)")
_MATRIX = re.compile(r"\\begin\{[pb]?matrix\}(.*)\\end\{[pb]?matrix\}")
_LIST = r"(?:,\s*|\s+)(?:and|or)\s|[,;]"
_RELATION = r"<|>|\\[lg]e(?![a-z])|="


class Meaning(NamedTuple):
    key: Hashable
    unit: str = ""
    """A unit or a number's base: what another answer may have left unsaid."""


@lru_cache(maxsize=65_536)
def meaning_of(answer: str) -> Meaning:
    if answer.startswith("```") or len(answer) > _LONGEST_FORMULA:
        return Meaning(answer)
    text = undecorated(answer)
    if letter := re.fullmatch(r"\(?([a-zA-Z])\)?", text):
        return Meaning(letter[1].upper())
    if text.casefold() in (words := _NUMBER_WORDS.split()):
        return Meaning(words.index(text.casefold()))
    if _LOOKS_MATHEMATICAL.search(text) and not _DATE_OR_CODE.fullmatch(text):
        try:
            return _mathematical(text)
        except NotMaths:
            pass
    if re.search(r"[\\^=]", text):
        return Meaning(re.sub(r"\s|\{(\w)\}", r"\1", text))
    plain = re.sub(r"^(?:the|an?) (?=\w\w)", "", text.casefold().strip("\"'“”‘’!. "))
    return Meaning(re.sub(r" ?([,()]) ?", r"\1", plain) or answer)


def _mathematical(text: str) -> Meaning:
    if not re.search(r"[(\[]|\\\{", text):
        text = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)
    text = _MAGNITUDE.sub(lambda found: f"*10^{{{_MAGNITUDES[found[1]]}}}", text)
    if based := _BASE.fullmatch(text):
        return Meaning(_key(based[1], 0), f"base {based[2]}")
    unit = ""
    if (found := _UNIT.search(text)) and not re.search(r"sin|cos|tan|°.", text[: found.end() - 1]):
        unit = re.sub(r"[{}]|(?<=\w\w)s\b", "", (found[1] or found[2]).casefold())
        text = text[: found.start()]
    return Meaning(_key(text, 0), _SAME_UNIT.get(unit, unit))


def _key(text: str, depth: int) -> Hashable:
    text = text.strip()
    if depth > _DEEPEST or not text:
        raise NotMaths
    if len(parts := split_outside_brackets(text, _LIST)) > 1 and not _MATRIX.fullmatch(text):
        return _list_key(parts, depth + 1)
    if (named := _NAMED.fullmatch(text)) and _only_names_it(named):
        return _key(named[3], depth + 1)
    if len(parts := split_outside_brackets(text, r"\\cup|(?<=[)\]]) ?U ?(?=[(\[])")) > 1:
        return "union", frozenset(_key(part, depth + 1) for part in parts)
    if (bracketed := _bracketed_key(text, depth + 1)) is not None:
        return bracketed
    if len(sides := split_outside_brackets(text, _RELATION)) > 1:
        return _relation_key(sides, re.findall(_RELATION, text))
    return _list_key([text], depth + 1) if r"\pm" in text else _formula_key(text)


def _only_names_it(named: re.Match[str]) -> bool:
    """As in `x = 5` and `f(x) = 2x`, but not in `y = 2x`, which is a line."""
    if named[2]:
        return len(named[1]) == 1
    try:
        return len(named[1]) != 2 or named[1].isupper() if not evaluate(named[3])[1] else False
    except NotMaths:
        return "=" not in named[3]


def _list_key(parts: list[str], depth: int) -> Hashable:
    """Solutions in any order. Values of different variables keep their names."""
    names = [named[1] if (named := _NAMED.fullmatch(part)) else "" for part in parts]
    keys = []
    for name, part in zip(names, parts, strict=True):
        signs = ("+", "-") if part.count(r"\pm") == 1 else ("",)
        for sign in signs:
            key = _key(part.replace(r"\pm", sign) if sign else part, depth)
            keys.append((name, key) if len(set(names) - {""}) > 1 else key)
    return _unordered(keys)


def _unordered(keys: Iterable[Hashable]) -> Hashable:
    counts = Counter(keys)
    return next(iter(counts)) if counts.total() == 1 else ("set", frozenset(counts.items()))


def _bracketed_key(text: str, depth: int) -> Hashable | None:
    """A set, a matrix, a tuple or an interval."""
    if matrix := _MATRIX.fullmatch(text):
        rows = [row.split("&") for row in matrix[1].split(";") if row.strip()]
        keys = [tuple(_key(cell, depth) for cell in row) for row in rows]
        is_vector = len(rows) == 1 or all(len(row) == 1 for row in rows)
        return ("()", *sum(keys, ())) if is_vector else ("matrix", *keys)
    found = re.fullmatch(r"(\\?\{|[(\[])(.*?)\\?([})\]])", text)
    if found is None or len(split_outside_brackets(text, r"[^(\[{)\]}\\]")) > 1:
        return None
    parts = split_outside_brackets(found[2], ",")
    if found[3] == "}":
        return _list_key(parts, depth) if found[2].strip() else _unordered([])
    if len(parts) == 1:
        return None
    return found[1] + found[3], *(_key(part, depth) for part in parts)


def _relation_key(sides: list[str], relations: list[str]) -> Hashable:
    if relations == ["="]:
        # An equation is the same when it is rearranged or multiplied through.
        gaps = [combined("-", *(evaluate(side, n)[0] for side in sides)) for n in range(3)]
        if gaps[0] == 0:
            return _formula_key(sides[1])
        if len({key_of(gap) for gap in gaps}) == 1:
            raise NotMaths
        return "=", *(key_of(combined("/", gap, gaps[0])) for gap in gaps[1:])
    if set(relations) <= {">", r"\ge"}:
        sides, relations = sides[::-1], ["<" if r == ">" else r"\le" for r in relations[::-1]]
    return *relations, *map(_formula_key, sides)


def _formula_key(text: str) -> Hashable:
    if re.fullmatch(r"[a-zA-Z]{2,}", text) and not re.fullmatch(NAMES, text):
        return text.casefold()
    value, has_variables = evaluate(text)
    if not has_variables:
        return key_of(value)
    first, second = key_of(value), key_of(evaluate(text, 1)[0])
    return first if first == second else ("formula", first, second)
