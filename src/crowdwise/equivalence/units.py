"""The words and signs around a number that another answer may have left unsaid."""

from __future__ import annotations

import re
from typing import NamedTuple

from crowdwise.equivalence.expressions import NAMES

# Each is a symbol, and then its other spellings. Units are never converted.
_MEASURES = (
    "mm millimeter millimetre, cm centimeter centimetre, m meter metre, km kilometer kilometre, "
    "nm nanometer, μm micrometer, in inch inche, ft foot feet, yd yard, mi mile, mg milligram, "
    "g gram, kg kilogram, lb pound, oz ounce, ml milliliter millilitre, l liter litre, "
    "ms millisecond, s sec second, min minute, h hr hour, mi/h mph, km/h kph kmph, n newton, "
    "j joule, kj, v volt, w watt, kw, kwh, k kelvin, hz hertz, pa pascal, ev, mol mole, ω ohm"
)
_OTHERS = (
    "° degree deg, % percent, c celsius, f fahrenheit, $ dollar usd, € euro eur, ₹ rupee rs, "
    "cent, day, week, month, year yr, am a.m, pm p.m, bc bce, ad ce"
)
_MEASURE_OF, _OTHER_OF = (
    {name: names[0] for names in map(str.split, table.split(",")) for name in names}
    for table in (_MEASURES, _OTHERS)
)
_SYMBOL_OF = _MEASURE_OF | _OTHER_OF
_POWERS = {"square": "^2", "sq": "^2", "cubic": "^3"}
_RATES = {"per", "a", "an", "each", "every"}
_FILLERS = {"the", "of", "total", "all", "unit", "left", "old"}

# These would change the number, or join it to something else.
_NOT_A_UNIT = re.compile(
    rf"{NAMES}|and|or|not?|than|to|at|plus|minus|times|squared|cubed|factorial|mod|modulo|"
    "remainder|halves|half|(?:third|quarter|fourth|fifth|sixth|eighth|tenth)s?"
)
_WORD = r"[a-zA-ZμΩ]+(?:\.m)?(?:\^\{?-?[123]\}?)?"
_TRAILING = re.compile(
    rf"(?:(?<=[\d}})])|(?<=pi))( ?)([%°]?)((?: ?{_WORD}(?:[ /]{_WORD}){{0,5}})?)$"
)
_CURRENCY = re.compile(r"\\\$|[€£¥₹]|^(?:USD|Rs)\b|(?:^|(?<=^-))\$(?=[-\d.][^$]*$)")
_ORDINAL = re.compile(r"(\d+)\^?\{? ?(?:st|nd|rd|th)\}?")
_MARKED_AS_WORDS = re.compile(r"\\(?:text|mathrm|mbox)")


class Qualifiers(NamedTuple):
    """Two answers can disagree only within a field: `$18` and `18 a day` may be the same."""

    units: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    setting: frozenset[str] = frozenset()
    """A number's base, or the axis in `x = 2`."""


def split_unit(text: str, written: str) -> tuple[str, Qualifiers]:
    """The number, and what stood around it. `text` is the undecorated form of `written`."""
    if ordinal := _ORDINAL.fullmatch(text):
        return ordinal[1], Qualifiers()
    words = [currency[0].lstrip("\\")] if (currency := _CURRENCY.search(written)) else []
    found = _TRAILING.search(text)
    if found and not re.search(r"sin|cos|tan|°", text[: found.start()]):
        number, trailing = text[: found.start()], found[3].replace("/", " per ").split()
        is_spaced, is_marked = bool(found[1]), bool(_MARKED_AS_WORDS.search(written))
        is_unit = found[2] or _is_unit(trailing, number, is_spaced=is_spaced, is_marked=is_marked)
        if is_unit and not any(_NOT_A_UNIT.fullmatch(word) for word in trailing):
            text, words = number, [*words, *found[2], *trailing]
    return text, _qualifiers(words)


def _is_unit(words: list[str], number: str, *, is_spaced: bool, is_marked: bool) -> bool:
    """Rather than more factors, as in `2 xy`, `3m` or `\\frac12 mv^2`."""
    first = words[0].partition("^")[0] if words else ""
    if len(first) == 1:
        is_measured = is_spaced and re.fullmatch(r"[-\d.,]+(?: ?\* ?10\^\S+)?", number)
        if first == "a":
            return bool(is_measured) and len(words) > 1 and len(words[1]) > 2
        return first in "mgshLNJVWKΩ" and bool(is_marked or is_measured or "per" in words)
    if is_marked or first in _POWERS or _singular(first) in _SYMBOL_OF:
        return True
    return is_spaced and (len(first) > 3 or (len(first) == 3 and sorted(first) != list(first)))


def _qualifiers(words: list[str]) -> Qualifiers:
    """One spelling for each: `square metres per second` is `m^2/s`."""
    units: list[str] = []
    others: list[str] = []
    power, is_rate = "", False
    for position, word in enumerate(words, 1):
        name, mark, exponent = _singular(re.sub("[{}]", "", word)).partition("^")
        is_last = position == len(words)
        if name in _POWERS and not is_last:
            power = _POWERS[name]
        elif name in _RATES:
            is_rate = True
        elif name not in _FILLERS and (name != "in" or is_last or words[position] == "per"):
            symbol = _SYMBOL_OF.get(name, name) + (mark + exponent or power)
            if is_rate and units and units[-1].partition("^")[0] in _MEASURE_OF:
                units[-1] += f"/{symbol}"
            else:
                (units if name in _SYMBOL_OF and not is_rate else others).append(symbol)
            power, is_rate = "", False
    return Qualifiers(frozenset(units), frozenset(others))


def _singular(word: str) -> str:
    return re.sub(r"(?<=\w\w)(?<!celsiu)s\b", "", word.casefold())
