"""What an answer means, as a key that equal answers share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from crowdwise.equivalence.arithmetic import NotMaths, combined, key_of
from crowdwise.equivalence.expressions import NAMES, POINTS, evaluate
from crowdwise.equivalence.latex import split_outside_brackets, undecorated
from crowdwise.equivalence.units import Qualifiers, split_unit

_LONGEST_FORMULA = 600
_DEEPEST = 8

_LOOKS_MATHEMATICAL = re.compile(r"[\d\\+*/^=<>({]|\b[a-zA-Z] ?- ?[a-zA-Z]\b|^-|^pi$")
# Not sums to work out: 2024-01-02, 3/4/2024, the score 3-1, 3 - 5 days, the time or ratio 3:45.
_DATE_OR_RANGE = re.compile(r"[\d.]+(?: ?[-:] ?[\d.]+)+|\d+(?:/\d+){2,}")
_THOUSANDS = re.compile(r"(?<![\d,.])[1-9]\d{0,2}(?:,\d{3})+(?![\d]|,\d)")
_MAGNITUDES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "crore": 10**7}
_MAGNITUDES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12}
_MAGNITUDE = re.compile(rf"(?<=\d) ?({'|'.join(_MAGNITUDES)})s?\b", re.IGNORECASE)
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_LETTERS = re.compile(r"\(?[A-Z]\)?(?:(?:, ?|,? (?:and|&) )\(?[A-Z]\)?)+")
_BASE = re.compile(r"(\d+)_\{?(\d+)\}?")
_NAMED = re.compile(
    r"(\\?[a-zA-Z]+(?:_\{?\w+\}?)?|\([a-z, ]+\))(\([\w, ]+\))? ?"
    r"(?:=|\\in(?![a-z])|\\approx)(?!=)(.+)"
)
_MATRIX = re.compile(r"\\begin\{[pb]?matrix\}(.*)\\end\{[pb]?matrix\}")
_LIST = r"(?:,\s*|\s+)(?:and|or)\s|[,;]"
_RELATION = r"<|>|\\[lgn]e(?![a-z])|="


class Meaning(NamedTuple):
    key: Hashable
    qualifiers: Qualifiers = Qualifiers()


@lru_cache(maxsize=65_536)
def meaning_of(answer: str) -> Meaning:
    if answer.startswith("```") or len(answer) > _LONGEST_FORMULA:
        return Meaning(answer)
    text = undecorated(answer)
    if letter := re.fullmatch(r"\(?([a-zA-Z])\)?", text):
        return Meaning(letter[1].upper())
    if _LETTERS.fullmatch(text):
        letters = re.findall("[A-Z]", text)
        # Commas alone may give a ranking.
        return Meaning(tuple(sorted(letters) if re.search("and|&", text) else letters))
    if text.casefold() in (words := _NUMBER_WORDS.split()):
        return Meaning(words.index(text.casefold()))
    if _LOOKS_MATHEMATICAL.search(text):
        try:
            return _mathematical(text, answer)
        except NotMaths:
            pass
    if re.search(r"[\\^=]", text):
        return Meaning(re.sub(r"\s|\{(\w)\}", r"\1", text))
    plain = re.sub(r"^(?:the|an?) (?=\w\w)", "", text.casefold().strip("\"'“”‘’!. "))
    return Meaning(re.sub(r" ?([,()]) ?", r"\1", plain) or answer)


def _mathematical(text: str, written: str) -> Meaning:
    if not re.search(r"(?:[(\[]|\\\{)[^()]*,", text):
        text = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)
    text = _MAGNITUDE.sub(lambda found: f"*{_MAGNITUDES[found[1].lower()]}", text)
    if based := _BASE.fullmatch(text):
        return Meaning(_key(based[1], 0), Qualifiers(setting=frozenset([based[2]])))
    text, unit = _without_unit(text, written)
    if _DATE_OR_RANGE.fullmatch(text):
        return Meaning(text.replace(" ", ""), unit)
    key = _key(text, 0)
    # As lines, x = 2 and y = 2 differ.
    if isinstance(key, Fraction) and (axis := re.match(r"([xy]) ?=", text)):
        unit = unit._replace(setting=frozenset([axis[1]]))
    return Meaning(key, unit)


def _without_unit(text: str, written: str) -> tuple[str, Qualifiers]:
    """A list has a unit if each of its parts has the same."""
    parts = [split_unit(part, written) for part in split_outside_brackets(text, _LIST)]
    if len(parts) > 1 and parts[0][1].units and len({unit for _, unit in parts}) == 1:
        return ",".join(number for number, _ in parts), parts[0][1]
    return split_unit(text, written)


def _key(text: str, depth: int) -> Hashable:
    text = text.strip()
    if depth > _DEEPEST or not text:
        raise NotMaths
    if len(parts := split_outside_brackets(text, _LIST)) > 1 and not _MATRIX.fullmatch(text):
        return _list_key(parts, depth + 1)
    if (named := _NAMED.fullmatch(text)) and _only_names_it(named):
        return _key(named[3], depth + 1)
    if len(parts := split_outside_brackets(text, r"\\approx")) > 1:
        return _key(parts[0] or parts[1], depth + 1)
    if len(parts := split_outside_brackets(text, r"\\cup|(?<=[)\]]) ?U ?(?=[(\[])")) > 1:
        return _unordered(_key(part, depth + 1) for part in parts)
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
        has_variables = evaluate(named[3])[1]
    except NotMaths:
        return "=" not in named[3]
    is_product = len(named[1]) == 2 and not named[1].isupper()
    return not has_variables and not is_product


def _list_key(parts: list[str], depth: int) -> Hashable:
    """Solutions in any order. Values of different variables keep their names."""
    names = [_name_in(part) for part in parts]
    keys = []
    for name, part in zip(names, parts, strict=True):
        signs = ("+", "-") if part.count(r"\pm") == 1 else ("",)
        for sign in signs:
            key = _key(part.replace(r"\pm", sign) if sign else part, depth)
            keys.append((name, key) if len(set(names) - {""}) > 1 else key)
    return _unordered(keys)


def _name_in(part: str) -> str:
    if named := _NAMED.fullmatch(part):
        return named[1] + (named[2] or "")
    sides = split_outside_brackets(part, _RELATION)
    return next(filter(_is_variable, sides), "") if len(sides) > 1 else ""


def _is_variable(text: str) -> bool:
    return re.fullmatch(r"[a-df-zA-Z]|\\theta", text) is not None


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
        gaps = [combined("-", *(evaluate(side, n)[0] for side in sides)) for n in POINTS]
        if gaps[0] == 0:
            return _formula_key(sides[1])
        if len({key_of(gap) for gap in gaps}) == 1:
            raise NotMaths
        return "=", *(key_of(combined("/", gap, gaps[0])) for gap in gaps[1:])
    # A calculation, as in x = 3 + 4 = 7, but not x = y = 7.
    if set(relations) == {"="} and not any(evaluate(side)[1] for side in sides[-2:]):
        return _formula_key(sides[-1])
    if set(relations) <= {">", r"\ge"}:
        sides, relations = sides[::-1], ["<" if r == ">" else r"\le" for r in relations[::-1]]
    return _interval_key(sides, relations) or (*relations, *map(_formula_key, sides))


def _interval_key(sides: list[str], relations: list[str]) -> Hashable | None:
    """That of (1, 2] for 1 < x ≤ 2, and of (-∞, 2) for x < 2."""
    if len(sides) == 2 and _is_variable(sides[0]):
        sides, relations = [r"-\infty", *sides], ["<", *relations]
    elif len(sides) == 2:
        sides, relations = [*sides, r"\infty"], [*relations, "<"]
    if len(sides) != 3 or not set(relations) <= {"<", r"\le"} or not _is_variable(sides[1]):
        return None
    if any(evaluate(end)[1] for end in sides[::2]):
        return None
    brackets = ("(" if relations[0] == "<" else "[") + (")" if relations[1] == "<" else "]")
    return brackets, *map(_formula_key, sides[::2])


def _formula_key(text: str) -> Hashable:
    if re.fullmatch(r"[a-zA-Z]{2,}", text) and not re.fullmatch(NAMES, text):
        return text.casefold()
    value, has_variables = evaluate(text)
    if not has_variables:
        return key_of(value)
    keys = [key_of(value), *(key_of(evaluate(text, point)[0]) for point in POINTS[1:])]
    return keys[0] if len(set(keys)) == 1 else ("formula", *keys)
