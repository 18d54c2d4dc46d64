"""Working out a formula written in LaTeX or in plain text.

Each variable is given an arbitrary value, so formulas that are equal come to the same number.
Nothing is handed to `eval`, and `arithmetic` bounds every step.
"""

from __future__ import annotations

import hashlib
import re
from fractions import Fraction

from crowdwise.equivalence import arithmetic
from crowdwise.equivalence.arithmetic import NotMaths, Number, combined, power

_FUNCTIONS = "arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|exp|log|ln"
_GREEK = "alpha|beta|gamma|delta|theta|lambda|mu|sigma|phi|omega|rho|tau"
NAMES = f"{_FUNCTIONS}|{_GREEK}|frac|binom|sqrt|infty|pi"
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{{1,3}}(?!\d))?)"
    rf"|(?:\\|(?<![a-zA-Z]))(?P<name>{NAMES})"
    r"|(?P<word>[a-zA-Z]{4,})"
    r"|(?P<variable>[a-zA-Z](?:_(?:\w|\{\w+\}))?)"
    r"|(?P<mark>[-+*/^!_|(){}\[\]°]))"
)
_MIXED = re.compile(r"(?<![\w.^/}])(\d+)(?:\s*\\frac\{(\d+)\}\{(\d+)\}| (\d+)/(\d+))(?![\d.^])")
_REPEATING = re.compile(r"(\d*)\.(\d*)\\overline\{(\d+)\}")
_CLOSING = {"(": ")", "{": "}", "[": "]"}
_DEEPEST = 40

POINTS = (1, -8, 8)
"""Roughly how large the variables are. Far to each side, or |x + 5| would pass for x + 5."""


def evaluate(formula: str, point: int = POINTS[0]) -> tuple[Number, bool]:
    """Its value at one of `POINTS`, and whether it has any variable."""
    formula = _MIXED.sub(lambda m: f"({m[1]}+{m[2] or m[4]}/{m[3] or m[5]})", formula)
    formula = _REPEATING.sub(
        lambda m: f"(0{m[1]}.{m[2]}+{m[3]}/{'9' * len(m[3])}{'0' * len(m[2])})", formula
    )
    parser = _Parser(_tokens(formula), point)
    try:
        value = parser.sum()
    except (ArithmeticError, ValueError, TypeError) as error:
        raise NotMaths from error
    if parser.tokens:
        raise NotMaths
    return value, parser.has_variables


def _tokens(formula: str) -> list[tuple[str, str]]:
    """The last one first, so that the next can be popped."""
    tokens, position, formula = [], 0, formula.strip()
    while position < len(formula):
        found = _TOKEN.match(formula, position)
        if found is None or found.lastgroup in (None, "word"):
            raise NotMaths
        tokens.append((str(found.lastgroup), found[str(found.lastgroup)]))
        position = found.end()
    return tokens[::-1]


class _Parser:
    def __init__(self, tokens: list[tuple[str, str]], point: int) -> None:
        self.tokens, self.point = tokens, point
        self.has_variables = False
        self._depth = self._open_bars = 0

    def sum(self) -> Number:
        value = self._product()
        while sign := self._take("+", "-"):
            value = combined(sign, value, self._product())
        return value

    def _product(self) -> Number:
        value = self._signed()
        while True:
            if operator := self._take("*", "/"):
                value = combined(operator, value, self._signed())
            elif self._factor_follows():
                value = combined("*", value, self._power())
            else:
                return value

    def _factor_follows(self) -> bool:
        sort, text = self._next
        return (
            sort in ("name", "variable")
            or text in _CLOSING
            or (text == "|" and not self._open_bars)
        )

    def _signed(self) -> Number:
        is_negative = False
        while sign := self._take("+", "-"):
            is_negative ^= sign == "-"
        return -self._power() if is_negative else self._power()

    def _power(self) -> Number:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise NotMaths
        value = self._atom()
        if self._take("!"):
            value = arithmetic.factorial(value)
        if self._take("°"):
            value = combined("*", value, arithmetic.context().pi / 180)
        if self._take("^"):
            value = power(value, self._signed())
        self._depth -= 1
        return value

    def _atom(self) -> Number:
        if not self.tokens:
            raise NotMaths
        sort, text = self.tokens.pop()
        if sort == "number":
            return Fraction(text)
        if sort == "variable":
            return self._variable(text)
        if sort == "name":
            return self._named(text)
        if text in _CLOSING:
            return self._closed_by(_CLOSING[text])
        if text != "|":
            raise NotMaths
        self._open_bars += 1
        value = abs(self._closed_by("|"))
        self._open_bars -= 1
        return value

    def _closed_by(self, mark: str) -> Number:
        value = self.sum()
        if not self._take(mark):
            raise NotMaths
        return value

    def _variable(self, name: str) -> Number:
        if name in ("e", "i"):
            return +arithmetic.context().e if name == "e" else arithmetic.context().j
        self.has_variables = True
        digest = hashlib.sha256(f"{self.point}{re.sub('[{}]', '', name)}".encode()).digest()
        return Fraction(2**23 + int.from_bytes(digest[:3]), 9_999_991) * self.point

    def _named(self, name: str) -> Number:
        if name == "pi":
            return +arithmetic.context().pi
        if name == "infty":
            return arithmetic.context().inf
        if name == "frac":
            return combined("/", self._argument(), self._argument())
        if name == "binom":
            n, k = self._argument(), self._argument()
            factorial = arithmetic.factorial
            return factorial(n) / factorial(k) / factorial(n - k)
        if name == "sqrt":
            degree = self._closed_by("]") if self._take("[") else Fraction(2)
            return power(self._argument(whole_number=True), 1 / degree)
        return self._function(name) if re.fullmatch(_FUNCTIONS, name) else self._variable(name)

    def _function(self, name: str) -> Number:
        base = self._argument() if self._take("_") else None
        exponent = self._argument() if self._take("^") else Fraction(1)
        if exponent == -1:  # The inverse function, not the reciprocal.
            name, exponent = f"arc{name}", Fraction(1)
            if not re.fullmatch(_FUNCTIONS, name):
                raise NotMaths
        if self._next[1] in _CLOSING:
            argument = self._atom()
        else:
            argument = self._power()
            while self._next[0] == "variable" or re.fullmatch(f"pi|{_GREEK}", self._next[1]):
                argument = combined("*", argument, self._power())
        value = arithmetic.function(name, argument)
        if base is not None:
            value = combined("/", value, arithmetic.function("ln", base))
        return power(value, exponent)

    def _argument(self, *, whole_number: bool = False) -> Number:
        r"""A group, or else one digit, as in \frac12."""
        sort, text = self._next
        if sort == "number" and len(text) > 1 and not whole_number:
            self.tokens[-1:] = [("number", text[1:]), ("number", text[0])]
        self._depth += 1
        if self._depth > _DEEPEST:
            raise NotMaths
        value = self._atom()
        self._depth -= 1
        return value

    @property
    def _next(self) -> tuple[str, str]:
        return self.tokens[-1] if self.tokens else ("", "")

    def _take(self, *marks: str) -> str:
        sort, text = self._next
        return self.tokens.pop()[1] if sort == "mark" and text in marks else ""
